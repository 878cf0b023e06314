#include "pmtop/view/why/answer.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/why/gaps.h"
#include "pmtop/view/why/step_metrics.h"
#include "pmtop/view/why/step_stack.h"
#include "pmtop/view/why/step_text.h"

#define FINDINGS_MAX 5
#define SHARE_MIN 0.03	     /* of any finding but the first, or a deadlock */
#define STEPS_MAX 12	     /* of a longer chain, the middle is left out */
#define SENTENCE_STEPS_MAX 3 /* of a longer chain, a sentence has only the ends */

#define FINDING_INDENT 6
#define STEP_INDENT 9
#define STEP_LEAD "      ->"

#define APPEND_TEXT(...) text_append(out, CAPTION_MAX, __VA_ARGS__)

/*
 * Whether a step of the chain is a task that came before it. As a neighbour, that one only shares
 * a CPU with the task that it waits for.
 */
static bool closes_cycle(const struct finding *finding, size_t index)
{
	pid_t tid = finding->chain[index].task->tid;
	bool closes = finding->step.task->tid == tid;

	for (size_t i = 0; i < index; i++)
		closes |= finding->chain[i].task->tid == tid;
	return tid && closes && finding->chain[index].link != WHY_LINK_NEIGHBOUR;
}

static void describe_finding(const struct why *why, const struct finding *finding,
			     char out[CAPTION_MAX])
{
	const struct why_step *step = &finding->step;
	bool other_process = why->processes > 1 || step->task->pid != why->task->pid;

	*out = '\0';
	if (step->kind == WHY_IDLE && why->threads > 1) {
		APPEND_TEXT("idle: its %zu threads wait for work", why->threads);
		return;
	}
	if (other_process || why->threads > 1) {
		step_text_task(step, other_process, out);
		if (finding->threads > 1 && step->task->tid)
			APPEND_TEXT(", like %zu more,", finding->threads - 1);
		APPEND_TEXT(" ");
	}
	step_text_action(step, out);
}

/* Its process is named unless that is clear from the step before, which may have been left out. */
static void describe_step(const struct finding *finding, size_t index, bool follows_cut,
			  char out[CAPTION_MAX])
{
	const struct why_step *step = &finding->chain[index];
	const struct why_step *before = index ? step - 1 : &finding->step;

	snprintf(out, CAPTION_MAX, "%s ", step_link_phrase(step->link));
	step_text_task(step, follows_cut || step->task->pid != before->task->pid, out);
	if (closes_cycle(finding, index)) {
		APPEND_TEXT(", which closes the cycle");
		return;
	}
	/* No more is known of a waker that has exited, or a process with several busy threads. */
	if (step->kind == WHY_UNKNOWN && !step->on && !*step->function && !step->stack &&
	    (step->link == WHY_LINK_WAKER || !step->task->tid)) {
		APPEND_TEXT("%s", step->task->tid ? "" : ", in a thread that can't be told");
		return;
	}
	APPEND_TEXT(", which ");
	if (index + 1 == finding->chain_length && finding->chain_share < 0.9)
		APPEND_TEXT("for %.0f%% of that time ", MAX(100 * finding->chain_share, 1));
	step_text_action(step, out);
}

static void add_line(struct answer *answer, struct answer_line line, const char *text)
{
	line.text = xstrdup(text);
	APPEND(answer->lines, answer->count, line);
}

/* Only the ends of a chain have their stacks shown, and each step of a deadlock. */
static void add_details(struct answer *answer, const struct frame *frame, struct answer_line line,
			int width)
{
	char text[CAPTION_MAX];

	line.role = ANSWER_DETAIL;
	*line.lead = '\0';
	if (step_stack_describe(line.step, width - line.indent, text))
		add_line(answer, line, text);
	if (step_metrics_describe(frame, line.step, text))
		add_line(answer, line, text);
}

static void add_chain(struct answer *answer, const struct frame *frame,
		      const struct finding *finding, int width)
{
	size_t left_out = subtract_capped(finding->chain_length, STEPS_MAX);
	char text[CAPTION_MAX];

	for (size_t i = 0; i < finding->chain_length; i++) {
		struct answer_line line = { ANSWER_STEP, STEP_LEAD, STEP_INDENT,
					    .step = &finding->chain[i],
					    .is_cause = i + 1 == finding->chain_length };

		if (left_out && i == STEPS_MAX / 2) {
			snprintf(text, sizeof(text), "and so on, through %zu more", left_out + 1);
			add_line(answer, line, text);
			i += left_out;
			continue;
		}
		describe_step(finding, i, left_out && i == STEPS_MAX / 2 + left_out + 1, text);
		add_line(answer, line, text);
		if ((line.is_cause || finding->step.kind == WHY_DEADLOCK) &&
		    !closes_cycle(finding, i))
			add_details(answer, frame, line, width);
	}
}

static void add_finding(struct answer *answer, const struct frame *frame,
			const struct finding *finding, int width)
{
	struct answer_line line = { ANSWER_FINDING, .indent = FINDING_INDENT,
				    .step = &finding->step, .is_cause = !finding->chain_length };
	char text[CAPTION_MAX];

	if (finding->share < 0.005)
		text_copy(line.lead, sizeof(line.lead), " <1%");
	else
		snprintf(line.lead, sizeof(line.lead), "%3.0f%%", 100 * finding->share);
	describe_finding(frame->why, finding, text);
	add_line(answer, line, text);
	if (finding->step.kind != WHY_IDLE || frame->why->threads == 1)
		add_details(answer, frame, line, width);
	add_chain(answer, frame, finding, width);
}

struct answer answer_make(const struct frame *frame, int width)
{
	const struct why *why = frame->why;
	struct answer answer = { 0 };
	unsigned gaps = 0;
	size_t shown = 0;
	double rest = 0;
	char text[CAPTION_MAX];

	for (size_t i = 0; i < why->count; i++) {
		const struct finding *finding = &why->findings[i];

		if (shown == FINDINGS_MAX ||
		    (i && finding->share < SHARE_MIN && finding->step.kind != WHY_DEADLOCK)) {
			rest += finding->share;
			continue;
		}
		add_finding(&answer, frame, finding, width);
		gaps |= gaps_of_finding(finding);
		shown++;
	}
	if (rest >= SHARE_MIN) {
		struct answer_line line = { ANSWER_NOTE, .indent = FINDING_INDENT };

		snprintf(line.lead, sizeof(line.lead), "%3.0f%%", 100 * rest);
		snprintf(text, sizeof(text), "is in %zu more finding%s", why->count - shown,
			 text_plural(why->count - shown));
		add_line(&answer, line, text);
	}
	for (const char *note; (note = gaps_take_note(&gaps));)
		add_line(&answer, (struct answer_line){ .role = ANSWER_NOTE }, note);
	return answer;
}

void answer_free(struct answer *answer)
{
	for (size_t i = 0; i < answer->count; i++)
		free(answer->lines[i].text);
	free(answer->lines);
	*answer = (struct answer){ 0 };
}

void answer_heading(const struct why *why, char out[CAPTION_MAX])
{
	struct cell span = cell_of_number((double)why->span_ns);
	double busy = (double)why->busy_ns / (double)MAX(why->busy_ns + why->idle_ns, 1);
	char time[NUMBER_TEXT];

	snprintf(out, CAPTION_MAX, "%s (%d)", why->task->command, why->task->pid);
	if (why->processes > 1)
		APPEND_TEXT(" and %zu more", why->processes - 1);
	APPEND_TEXT(" over %s", cell_time(&span, time));
	if (why->exited)
		APPEND_TEXT(", until it exited");
	if (why->exit_status > 0)
		APPEND_TEXT(" with status %d", why->exit_status);
	if (why->threads > 1)
		APPEND_TEXT(", %zu threads", why->threads);
	if (why->busy_ns && busy < 0.95)
		APPEND_TEXT(", idle %.0f%% of the time. Of the rest", MIN(100 * (1 - busy), 99));
	APPEND_TEXT(":");
}

const char *answer_sentence(const struct why *why, const struct finding *finding,
			    char out[CAPTION_MAX])
{
	char step[CAPTION_MAX];
	unsigned gaps = gaps_of_finding(finding);
	const char *note = gaps_take_note(&gaps);

	describe_finding(why, finding, out);
	for (size_t i = 0; i < finding->chain_length; i++) {
		bool is_cut = i && finding->chain_length > SENTENCE_STEPS_MAX;

		if (is_cut && i + 1 < finding->chain_length)
			continue;
		describe_step(finding, i, is_cut, step);
		APPEND_TEXT("; %s%s", is_cut ? "and in the end, " : "", step);
	}
	if (note)
		APPEND_TEXT(". %s", note);
	/* It may have been cut within a character. */
	return text_clean(out);
}
