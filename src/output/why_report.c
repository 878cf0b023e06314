#include "pmtop/output/why_report.h"

#include <sys/ioctl.h>

#include "output/json_write.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/output/output.h"
#include "pmtop/view/why/answer.h"
#include "pmtop/view/why/gaps.h"
#include "pmtop/view/why/step_metrics.h"
#include "pmtop/view/why/step_stack.h"
#include "pmtop/view/why/step_text.h"

#define WIDTH_OF_A_FILE 120

/* Breaks it at spaces. A width of 0 leaves it whole, for grep. */
static void print_line(FILE *file, const struct answer_line *line, int width)
{
	AUTO_FREE char *text = xstrdup(line->text);
	int column = fprintf(file, "%-*s", line->indent, line->lead);
	char *rest = text;

	for (const char *word; (word = strsep(&rest, " "));) {
		char shown[CAPTION_MAX];
		int columns = text_fit(shown, sizeof(shown), word, CAPTION_MAX);

		if (width && column > line->indent && column + 1 + columns > width)
			column = fprintf(file, "\n%*s", line->indent, "") - 1;
		else if (word != text)
			column += fprintf(file, " ");
		fputs(shown, file);
		column += columns;
	}
	fputc('\n', file);
}

void why_print_text(FILE *file, const struct frame *frame)
{
	struct winsize size;
	int width = ioctl(fileno(file), TIOCGWINSZ, &size) ? 0 : size.ws_col;
	struct answer answer = answer_make(frame, width ? width : WIDTH_OF_A_FILE);
	char heading[CAPTION_MAX];

	answer_heading(frame->why, heading);
	print_line(file, &(struct answer_line){ .text = heading }, width);
	for (size_t i = 0; i < answer.count; i++)
		print_line(file, &answer.lines[i], width);
	answer_free(&answer);
}

static void put_stack(json_t *object, const struct why_step *step)
{
	const struct named_frame *own = step_own_frame(step);
	json_t *names = json_array(), *inlined = json_array();
	char label[SYMBOL_TEXT];

	if (step->stack->cut)
		json_array_append_new(names, json_string(SYMBOL_CUT));
	for (size_t i = 0; i < step->stack->count; i++) {
		if (step->stack->frames[i].inlined)
			json_array_append_new(inlined,
					      json_integer((json_int_t)json_array_size(names)));
		json_array_append_new(
			names, json_string(step_frame_label(&step->stack->frames[i], label)));
	}
	json_put(object, "stack", names);
	if (json_array_size(inlined))
		json_object_set(object, "inlined_frames", inlined);
	json_decref(inlined);
	if (step->kind == WHY_RUNNING)
		json_put(object, "stack_share", json_real(step->stack_share));
	if (own)
		json_put(object, "function", json_string(step_frame_label(own, label)));
	if (own && own->file) {
		json_put(object, "file", json_string(own->file));
		json_put_count(object, "line", own->line);
	}
}

static void put_metrics(json_t *object, const struct frame *frame, const struct why_step *step)
{
	struct step_metric metrics[STEP_METRICS_MAX];
	size_t count = step_metrics(frame, step, metrics);

	if (count)
		json_put(object, "metrics", json_object());
	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = &metrics[i].cell;
		json_t *metric =
			json_pack("{s:f,s:f}", "value", cell->value, "coverage", cell->coverage);

		if (cell->caveat)
			json_put_marks(metric, cell);
		json_put(json_object_get(object, "metrics"), metrics[i].name, metric);
	}
}

static void put_step(json_t *object, const struct frame *frame, const struct why_step *step)
{
	json_object_update_new(
		object,
		json_pack("{s:i,s:o*,s:s,s:s*,s:s*,s:s*,s:s*,s:s*}", "pid", step->task->pid, "tid",
			  step->task->tid ? json_integer(step->task->tid) : NULL, "command",
			  step->task->command, "thread", step->thread_name, "link",
			  step_link_name(step->link), "on", step_object_name(step->on), "object",
			  step->object, "wchan", *step->function ? step->function : NULL));
	if (step->writes)
		json_put(object, "writes", json_true());
	if (step->remote.known)
		json_put(object, "remote",
			 json_pack("{s:o?,s:I}", "round_trip_seconds",
				   step->remote.round_trip_ns
					   ? json_real(to_seconds(step->remote.round_trip_ns))
					   : NULL,
				   "retransmissions", (json_int_t)step->remote.retransmissions));
	if (step->stack)
		put_stack(object, step);
	put_metrics(object, frame, step);
}

static json_t *finding_json(const struct frame *frame, const struct finding *finding)
{
	char text[CAPTION_MAX];
	json_t *object = json_pack(
		"{s:s,s:o?,s:f,s:I,s:s}", "kind", why_kind_name(finding->step.kind), "share",
		json_real(finding->share), "seconds", to_seconds(finding->ns), "threads",
		(json_int_t)finding->threads, "text", answer_sentence(frame->why, finding, text));

	put_step(object, frame, &finding->step);
	if (!finding->chain_length)
		return object;

	json_t *chain = json_array();

	for (size_t i = 0; i < finding->chain_length; i++) {
		json_t *step = json_pack("{s:s}", "kind", why_kind_name(finding->chain[i].kind));

		put_step(step, frame, &finding->chain[i]);
		json_array_append_new(chain, step);
	}
	json_put(object, "chain", chain);
	json_put(object, "chain_share", json_real(finding->chain_share));
	return object;
}

void why_print_json(FILE *file, const struct frame *frame)
{
	const struct why *why = frame->why;
	json_t *findings = json_array(), *notes = json_array();
	unsigned gaps = 0;

	for (size_t i = 0; i < why->count; i++) {
		json_array_append_new(findings, finding_json(frame, &why->findings[i]));
		gaps |= gaps_of_finding(&why->findings[i]);
	}
	for (const char *note; (note = gaps_take_note(&gaps));)
		json_array_append_new(notes, json_string(note));

	json_t *object =
		json_pack("{s:s,s:i,s:i,s:s,s:f,s:I,s:I,s:b,s:o,s:o}", "type", "why", "schema",
			  JSON_SCHEMA, "pid", why->task->pid, "command", why->task->command,
			  "seconds", to_seconds(why->span_ns), "processes",
			  (json_int_t)why->processes, "threads", (json_int_t)why->threads, "exited",
			  why->exited, "findings", findings, "notes", notes);

	if (why->exit_status >= 0)
		json_put(object, "exit_status", json_integer(why->exit_status));
	json_print(file, object, 0);
	fputc('\n', file);
}
