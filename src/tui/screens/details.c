/* The screen with all that is known about one row. Those of the tasks behind it open over it. */
#include <stdio.h>

#include "tui/screens/live_answer.h"
#include "tui/screens/screens.h"
#include "tui/widgets/header.h"
#include "tui/widgets/paint.h"
#include "tui/widgets/row_figures.h"

struct details_screen {
	struct screen screen;
	struct row_figures figures;
	struct live_answer answer;
	bool lists_threads; /* the side engine for that is this screen's */
	char hints[HINTS_MAX];
};

static void choose_hints(struct details_screen *self)
{
	const struct answer_list *answer = &self->answer.list;
	bool is_task = self->screen.subject->kind == ROW_TASK;

	snprintf(self->hints, sizeof(self->hints),
		 "Esc back  Up/Down %s  %s←→ set  w waits  y syscalls  p profile  %sq quit",
		 answer->count ? "select" : "scroll",
		 answer_list_selected(answer) ? "Enter go to it  " : "",
		 is_task ? "a all threads  T top-down  k signal  " : "");
	self->screen.hints = self->hints;
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct details_screen *self = (struct details_screen *)screen;
	struct subject subject = subject_find(tui, screen->subject);

	if (!self->lists_threads && !tui->replay && screen->subject->kind == ROW_TASK)
		self->lists_threads = tui->backend->start_side(
			tui->backend, SIDE_THREADS,
			&(struct side_request){ .task = screen->subject->task }, NULL);
	list_begin(&screen->list, header_draw(tui, true));
	live_answer_draw(&self->answer, tui, &screen->list, screen->subject, &subject);
	if (subject.row && screen->subject->task->tid && !subject.row->task->tid)
		list_add_paragraph(
			&screen->list, 0, ATTR_DIM,
			tui->counted_apart
				? "The figures are of its whole process."
				: "The figures are of its whole process; H gives the thread's.");
	if (subject.row)
		row_figures_draw(&self->figures, tui, &screen->list, &subject);
	else
		list_add_paragraph(&screen->list, 4, ATTR_WARN, subject.absence);
	if (!tui->replay)
		choose_hints(self);
	subject_release(&subject);
}

/* They start again when it is next drawn. */
static void stop_sides(struct details_screen *self, struct tui *tui)
{
	live_answer_stop(&self->answer, tui);
	tui->backend->stop_side(tui->backend, SIDE_THREADS);
	self->lists_threads = false;
}

static void go_to_selected(struct details_screen *self, struct tui *tui)
{
	const struct answer_item *item = answer_list_selected(&self->answer.list);
	struct row *row =
		item ? live_answer_row_of(&self->answer, item->step, self->screen.subject) : NULL;

	if (row) {
		stop_sides(self, tui);
		screen_push(tui, &details_screen)->subject = row;
	} else if (item) {
		tui_say(tui, "These are its details already.");
	} else {
		tui_say(tui, "What was selected is not in the answer any more.");
		self->answer.list.selection.id = 0;
	}
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	struct details_screen *self = (struct details_screen *)screen;
	struct answer_list *answer = &self->answer.list;

	self->figures.lists_all ^= input->key == 'a';
	if ((input->key == K_ENTER && answer->count && answer->selection.id) ||
	    answer_list_clicked_again(answer, &screen->list, input)) {
		go_to_selected(self, tui);
		return true;
	}
	return header_mouse(tui, input) || answer_list_move(answer, &screen->list, input);
}

static void close_details(struct tui *tui, struct screen *screen)
{
	struct details_screen *self = (struct details_screen *)screen;

	stop_sides(self, tui);
	live_answer_free(&self->answer);
	trends_free(&self->figures.charts.trends);
}

static void open_screen(struct tui *tui, struct row *row)
{
	if (row)
		screen_open(tui, &details_screen, row);
}

const struct screen_type details_screen = {
	.size = sizeof(struct details_screen),
	.open = open_screen,
	.draw = draw,
	.key = key,
	.close = close_details,
	.shows_waits = true,
	.shows_figures = true,
	.replay_hints = "Esc back  Up/Down scroll  [] step  n spike  w waits  a all threads  y "
			"syscalls  q quit",
};
