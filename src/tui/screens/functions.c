/* The screen with the hottest functions of one row, live. */
#include <stdio.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/profile/inlined.h"
#include "tui/screens/assembly_view.h"
#include "tui/screens/profile_state.h"
#include "tui/screens/screens.h"
#include "tui/widgets/paint.h"

#define NAME_WIDTH_MIN 24

struct profile_screen {
	struct screen screen;
	struct profile_state state;
	bool inclusive;		      /* sort by that share */
	struct profile_name followed; /* the selected function, once the user has moved */
};

/* The functions that the search leaves, in order. */
struct functions {
	struct filled_profile filled;
	const struct profile_function **items;
	size_t count;
};

static struct functions find_functions(const struct tui *tui, const struct profile_screen *self)
{
	const struct profile *profile = profile_shown(tui);

	if (!profile)
		return (struct functions){ 0 };

	struct functions functions = { .filled = inlined_fill_in(profile) };

	functions.items = function_list_sort(
		&functions.filled.profile,
		&(struct function_order){
			.column = profile->layout->set->events[profile_event(tui)].name,
			.inclusive = self->inclusive });
	for (size_t i = 0; i < profile->count; i++)
		if (!*self->state.search ||
		    profile_name_matches(tui, &profile->names[functions.items[i]->name]))
			functions.items[functions.count++] = functions.items[i];
	return functions;
}

static void functions_free(struct functions *functions)
{
	filled_profile_free(&functions->filled);
	free(functions->items);
}

/* The names get over half the width. Without a function, it draws the headings. */
static void draw_function(const struct profile_screen *self, const struct columns *columns,
			  const struct profile_function *function, unsigned base)
{
	const struct profile *profile = self->state.frame->profile;
	int limit = paint_width() - MAX(NAME_WIDTH_MIN, paint_width() * 3 / 5);

	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = &columns->items[i];
		int width = column->width + 1;

		if (i && paint_column() + width > limit)
			break;
		if (function) {
			struct cell cell = function_list_cell(profile, column, function);
			unsigned attributes = base ? base : paint_attributes_of(&cell);
			char number[NUMBER_TEXT];

			if (function->inlined && column->kind == COLUMN_EVENT)
				paint_field(attributes,
					    function_list_format(&cell, column, function, number),
					    width);
			else
				paint_cell(attributes, &cell, column->style, width);
		} else {
			paint_field(
				base | (i == (size_t)self->inclusive ? ATTR_ACCENT : ATTR_PLAIN),
				column->label, width);
		}
	}
	profile_draw_name(base, function ? &profile->names[function->name] : NULL);
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct profile_screen *self = (struct profile_screen *)screen;
	int line = profile_draw_header(tui);
	const struct profile *profile = profile_shown(tui);
	struct columns columns;

	if (!profile)
		return;

	struct functions functions = find_functions(tui, self);
	const struct profile_function *followed =
		profile_find_function(&functions.filled.profile, &self->followed);

	function_list_columns(profile, profile_event(tui), &columns, false);
	paint_line(line++);
	if (*self->state.search)
		paint_format(ATTR_ACCENT, "[/%s]", self->state.search);
	paint_line(line++);
	draw_function(self, &columns, NULL, ATTR_UNDERLINE | ATTR_BOLD);
	for (size_t i = 0; i < functions.count; i++)
		if (functions.items[i] == followed)
			screen->list.selected = i;
	list_show(&screen->list, functions.count, line, paint_height() - 1 - line);
	list_for_each(i, &screen->list)
		draw_function(self, &columns, functions.items[i], list_highlight(&screen->list, i));
	if (!functions.count)
		paint_wrapped(ATTR_DIM,
			      profile->count ? "No function matches."
					     : "No samples yet: the task has not run.",
			      line, 1);
	columns_free(&columns);
	functions_free(&functions);
}

static bool choose_function(struct tui *tui, struct profile_screen *self, const struct input *input)
{
	struct functions functions = find_functions(tui, self);
	bool opens = input->key == K_ENTER || input->key == 'a' || input->key == 'A';
	struct list *list = &self->screen.list;
	bool handled = opens || list_select(list, functions.count, input);

	if (handled && list->selected < functions.count) {
		profile_name_set(&self->followed,
				 &profile_shown(tui)->names[functions.items[list->selected]->name]);
		if (opens)
			(input->key == 'a'   ? source_view_open
			 : input->key == 'A' ? assembly_view_open
					     : callers_open)(tui, &self->followed);
	}
	functions_free(&functions);
	return handled;
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	struct profile_screen *self = (struct profile_screen *)screen;

	if (input->key == 'i' || input->key == '<' || input->key == '>' || input->key == '/' ||
	    input->key == K_F3 || input->key == K_F4) {
		profile_name_free(&self->followed);
		self->screen.list.selected = 0;
	}
	if (input->key == 'f')
		flame_graph_open(tui);
	else if (input->key == 'i')
		self->inclusive = !self->inclusive;
	else if (input->key == K_ESCAPE && (*self->state.search || tui->replay))
		self->state.search[0] = '\0';
	else
		return choose_function(tui, self, input) || profile_key(tui, input);
	return true;
}

static void stop(struct tui *tui, struct screen *screen)
{
	struct profile_screen *self = (struct profile_screen *)screen;

	profile_export_finish(tui, true);
	tui->backend->stop_side(tui->backend, SIDE_PROFILE);
	tui->rate_steps = 0;
	tui->debuginfod = false;
	frame_unref(self->state.frame);
	frame_unref(self->state.recorded);
	profile_name_free(&self->followed);
	frame_unref(tui->profile->baseline);
	tui->profile = NULL;
}

static const struct screen_type profile_screen = {
	.size = sizeof(struct profile_screen),
	.draw = draw,
	.key = key,
	.close = stop,
	.hints = "? help  f flame  Enter callers  a source  / search  <> event  x export  "
		 "A assembly  Esc back",
	.replay_hints =
		"? help  f flame  Enter callers  [] step  n spike  r range  j jump  Space play  "
		"G graph  a source  / search  x export  A assembly  q quit",
};

/* With `on_top`, the subject is that of the screen below, which stays open. */
static void open_screen(struct tui *tui, struct row *subject, bool on_top)
{
	struct profile_screen *self =
		(struct profile_screen *)(on_top ? screen_push(tui, &profile_screen)
						 : screen_open(tui, &profile_screen, subject));

	self->state.event = SIZE_MAX;
	tui->profile = &self->state;
}

void profile_open_recorded(struct tui *tui)
{
	open_screen(tui, NULL, false);
	text_copy(tui->profile->title, sizeof(tui->profile->title), "Profile");
}

/* An aggregate stands for whichever processes are part of it, now or later. */
static struct profile_target target_of(const struct tui *tui, struct row *row)
{
	struct profile_target target = { .descendants = row->kind == ROW_TREE };
	struct selection selection = settings_selection(&tui->table->settings);

	if (row->task->pid) {
		APPEND(target.tasks, target.count,
		       (struct profile_task){ row->task->pid, row->task->tid,
					      row->task->start_ns });
		return target;
	}
	if (selection_matches_row_name(&selection, row->task))
		selection.text[0] = '\0';
	selection.row_name = NAMED_BY_TASK;
	target = (struct profile_target){ .selection = selection,
					  .aggregate = task_ref(row->task),
					  .by = tui->table->settings.by };
	/* The rows of a launched command hold only its own processes. */
	if (tui->latest->total->kind == ROW_TREE && !tui->latest->whole_machine) {
		const struct task *command = tui->latest->total->task;

		APPEND(target.tasks, target.count,
		       (struct profile_task){ command->pid, 0, command->start_ns });
		target.descendants = true;
	}
	return target;
}

static void start(struct tui *tui, struct eventset *set, bool off_cpu)
{
	struct row *row = screen_subject(tui);

	if (!row || (!row->task->pid &&
		     (row->kind != ROW_SUM || !row_by_kinds[tui->table->settings.by].aggregate))) {
		tui_say(tui, "Select a process first.");
		return;
	}

	struct side_request request = { .target = target_of(tui, row),
					.set = set,
					.off_cpu = off_cpu };
	const struct task *task = row->task;

	open_screen(tui, row, set);

	struct profile_state *state = tui->profile;

	snprintf(state->title, sizeof(state->title), "%s of %.200s",
		 off_cpu ? "Off-CPU time" : "Profile", task->command);
	if (task->pid)
		text_append(state->title, sizeof(state->title), " (%d)", task_id(task));
	state->off_cpu = off_cpu;
	tui->backend->start_side(tui->backend, SIDE_PROFILE, &request, NULL);
}

void profile_open(struct tui *tui, UNUSED int unused)
{
	start(tui, NULL, false);
}

void profile_open_events(struct tui *tui, struct eventset *set)
{
	start(tui, set, false);
	text_append(tui->profile->title, sizeof(tui->profile->title), ", for %s", set->name);
}

void profile_off_cpu(struct tui *tui, UNUSED int unused)
{
	start(tui, NULL, !tui->profile || !tui->profile->off_cpu);
	if (tui->profile && tui->profile->off_cpu)
		flame_graph_open(tui);
}
