#include "pmtop/tui/tui.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "tui/keys.h"
#include "tui/question.h"
#include "tui/screens/screens.h"
#include "tui/subject.h"
#include "tui/widgets/paint.h"
#include "tui/widgets/timeline.h"

/* A replay can read any frame again, so its history need only fill a chart. */
#define LIVE_FRAMES 600
#define LIVE_SPAN_NS (600 * NS_PER_S)
#define REPLAY_FRAMES 120

struct tui *tui_new(struct tui_backend *backend, struct frame *first)
{
	struct tui *tui = xcalloc(1, sizeof(*tui));

	tui->backend = backend;
	tui->replay = backend->replay;
	tui->settings = backend->settings;
	tui->generation = first->generation;
	tui->chose_user_only = backend->settings->user_only;
	tui->history = tui->replay ? history_new(REPLAY_FRAMES, 0)
				   : history_new(LIVE_FRAMES, LIVE_SPAN_NS);
	tasks_open(tui);
	tui_show(tui, first, NULL);
	if (first->profile)
		profile_open_recorded(tui);
	return tui;
}

void tui_free(struct tui *tui)
{
	while (tui->screen)
		screen_pop(tui);
	baseline_free(tui->baseline);
	table_free(tui->table);
	frame_unref(tui->latest);
	history_free(tui->history);
	row_unref(tui->viewport.followed);
	shown_order_unref(tui->viewport.order);
	table_free(tui->range.total.table);
	row_unref(tui->signal_target);
	free(tui);
}

void tui_remember(struct tui *tui, struct frame_queue *queue)
{
	if (queue->restart)
		history_clear(tui->history);
	for (size_t i = 0; i < queue->count; i++)
		history_add(tui->history, queue->frames[i]);
	frame_queue_clear(queue);
}

void tui_show(struct tui *tui, struct frame *frame, struct table *table)
{
	bool current = frame->generation == tui->generation;
	/* A paused replay gets frames only when the user moves in it. */
	bool shown = current && (!tui->paused || tui->replay);

	if (current) {
		frame_unref(tui->latest);
		tui->latest = frame_ref(frame);
	}
	if (shown && table && table->settings_version == tui->viewport.settings_version) {
		tui_set_table(tui, table);
		return;
	}
	table_free(table);
	if (shown)
		tui_present(tui, frame);
}

void tui_pause(struct tui *tui)
{
	tui->paused = true;
	tui_send_orders(tui);
}

void tui_warn(struct tui *tui, const struct error *warning)
{
	tui_complain(tui, warning);
}

/* Pasted text can only be typed into a prompt. */
static void take_pasted(struct tui *tui, const struct input *input)
{
	if (tui->question && !tui->question->yes_or_no)
		question_key(tui, input->key);
	else if (!tui->question && tui->screen->type->takes_text)
		tui->screen->type->key(tui, tui->screen, input);
	else
		tui_say(tui, "Pasted text is ignored here%s.",
			tui->question ? "" : "; to filter or search by it, press / first");
}

bool tui_read_keys(struct tui *tui)
{
	struct input input;
	bool any = false;

	while (keyboard_read(&input)) {
		any = true;
		if (input.key == K_NONE || (input.key == K_RELEASE && !tui->range.pressed))
			continue;
		tui->message[0] = '\0';
		if (input.pasted)
			take_pasted(tui, &input);
		else if (tui->question)
			question_key(tui, input.key);
		else if (!tui->screen->type->key(tui, tui->screen, &input))
			keys_dispatch(tui, input.key);
	}
	return any;
}

bool tui_take_quit(struct tui *tui)
{
	bool asked = tui->quits;

	tui->quits -= asked;
	return asked;
}

bool tui_shows_output(const struct tui *tui)
{
	return screen_is(tui, &output_screen);
}

static void draw_hint(const char *hint)
{
	const char *action = strchrnul(hint, ' ');

	if (text_starts(hint, "←→"))
		paint_text(ATTR_BOLD | ATTR_ACCENT, paint_glyph("←→", "Tab"));
	else
		paint_format(ATTR_BOLD | ATTR_ACCENT, "%.*s", (int)(action - hint), hint);
	paint_format(ATTR_PLAIN, "%s  ", action);
}

static void draw_hints(const struct tui *tui)
{
	char text[HINTS_MAX], *hints[HINTS_MAX / 4] = { text };
	size_t count = 1;

	text_copy(text, sizeof(text), tui->screen->hints);
	for (char *gap; count < ARRAY_SIZE(hints) && (gap = strstr(hints[count - 1], "  "));) {
		*gap = '\0';
		hints[count++] = gap + 2;
	}

	int room = paint_width() - text_width(hints[count - 1]);

	for (size_t i = 0; i + 1 < count && paint_column() + text_width(hints[i]) + 2 <= room; i++)
		draw_hint(hints[i]);
	draw_hint(hints[count - 1]);
}

/* Returns whether that has changed. The help hides a screen, which goes on being counted. */
static bool choose_extra_reads(struct tui *tui)
{
	const struct screen *screen = tui->screen;
	struct extra_reads before = tui->extra;

	while (!screen->subject && screen->below)
		screen = screen->below;

	struct row *row = screen->type->shows_figures ? screen->subject : NULL;
	bool syscalls = row && screen->type->shows_syscalls;

	subject_keep_counted(tui, row);
	tui->extra = (struct extra_reads){
		.syscalls_of = syscalls && (row->kind == ROW_TASK || row->kind == ROW_TREE)
				       ? row->task->pid
				       : 0,
		.syscalls = syscalls && row->kind == ROW_SUM,
		.all_details = subject_is_off_table(tui, row),
	};
	return before.syscalls_of != tui->extra.syscalls_of ||
	       before.syscalls != tui->extra.syscalls ||
	       before.all_details != tui->extra.all_details;
}

void tui_draw(struct tui *tui)
{
	struct viewport before = tui->viewport;
	int last = paint_height() - 1;
	bool pointing = tui->question && tui->prompt.mistaken;
	bool reads_changed = choose_extra_reads(tui);

	tui->viewport.focus = tui->screen->type->shows_waits ? tui->screen->subject->task->pid : 0;
	tui->viewport.topdown_pid = 0;
	for (const struct screen *screen = tui->screen; screen; screen = screen->below)
		if (screen->type->counts_subject)
			tui->viewport.topdown_pid = screen->subject->task->pid;
	shown_order_ref(before.order);
	if (tui->replay)
		timeline_follow_range(tui);
	paint_begin();
	tui->screen->type->draw(tui, tui->screen);
	if (tui->message[0]) {
		int lines = MIN(text_width(tui->message) / MAX(paint_width() - 10, 1) + 1, 4);

		for (int i = 1; i <= lines + pointing; i++)
			paint_line(last - i);
		paint_wrapped(tui->message_is_error ? ATTR_FAULT : ATTR_BOLD, tui->message,
			      last - lines - pointing, lines);
	}
	if (tui->question) {
		paint_line(last);
		int cursor = prompt_draw(&tui->prompt);

		paint_line(pointing ? last - 1 : -1);
		paint_spaces(ATTR_PLAIN, cursor);
		paint_text(ATTR_FAULT | ATTR_BOLD, "v");
	} else if (last > 2) {
		paint_line(last);
		draw_hints(tui);
	}
	paint_end();
	if (reads_changed || before.first != tui->viewport.first ||
	    before.height != tui->viewport.height || before.focus != tui->viewport.focus ||
	    before.topdown_pid != tui->viewport.topdown_pid || before.order != tui->viewport.order)
		tui_send_orders(tui);
	shown_order_unref(before.order);
}
