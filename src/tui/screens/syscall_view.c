/* The screen with one row's system calls. */
#include "tui/screens/screens.h"
#include "tui/subject.h"
#include "tui/widgets/call_table.h"
#include "tui/widgets/header.h"
#include "tui/widgets/paint.h"

static const char *why_no_calls(const struct tui *tui, const struct subject *subject)
{
	if (!subject->row)
		return subject->absence;
	if (row_is_pseudo(subject->row) || subject->row->kind == ROW_CPU)
		return "Only tasks make system calls, and this row stands for none.";
	if (tui->replay)
		return "This interval has no system calls for the row; record with --syscalls.";
	return subject->row->exited ? "It exited before its system calls could be read."
	       : tui->paused	    ? "System calls were not read in this interval; Space goes on."
				    : "Its system calls come with the next full interval.";
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct subject subject = subject_find(tui, screen->subject);
	struct cell span = cell_of_number((double)subject.table->frame->span_ns);
	struct list *list = &screen->list;
	char time[NUMBER_TEXT];

	list_begin(list, header_draw(tui, true));
	list_add_line(list);
	subject_draw_title("System calls", (subject.row ? subject.row : screen->subject)->task);
	if (subject.row && subject.row->syscalls) {
		paint_format(ATTR_BOLD, " over %s", cell_time(&span, time));
		list_add_line(list);
		call_table_draw(list, subject.row, DETAIL_SYSCALLS, SIZE_MAX);
	} else {
		list_add_paragraph(list, 4, ATTR_WARN, why_no_calls(tui, &subject));
	}
	subject_release(&subject);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	return header_mouse(tui, input) || list_scroll(&screen->list, input);
}

static void open_screen(struct tui *tui, struct row *row)
{
	if (row)
		screen_open(tui, &syscalls_screen, row);
}

const struct screen_type syscalls_screen = {
	.open = open_screen,
	.draw = draw,
	.key = key,
	.shows_figures = true,
	.shows_syscalls = true,
	.hints = "Esc back  Up/Down scroll  Enter details  w waits  Space pause  p profile  q quit",
	.replay_hints = "Esc back  Up/Down scroll  [] step  r range  Enter details  q quit",
};
