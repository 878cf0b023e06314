/* The screen with one task's top-down tree. It counts only the nodes that it shows. */
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/view/table/caption.h"
#include "tui/screens/screens.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/paint.h"

#define TITLE_WIDTH 24
#define FOOTER_LINES 5 /* with the hints */
#define FIRST_LINE 3

struct topdown_screen {
	struct screen screen;
	struct topdown_tree tree;
	size_t selected; /* a node; the list has its place among those that are shown */
	size_t open; /* the deepest open node, or NO_INDEX. Its ancestors are open, and no others */
	struct frame *frame; /* the latest; at first it is of the nodes that were shown before */
};

static bool is_open(const struct topdown_screen *self, size_t node)
{
	return self->open != NO_INDEX && node <= self->open &&
	       self->open < self->tree.nodes[node].end;
}

/* The next node that is shown. */
static size_t after(const struct topdown_screen *self, size_t node)
{
	return is_open(self, node) ? node + 1 : self->tree.nodes[node].end;
}

/* How many of the nodes before this one are shown. */
static size_t place_of(const struct topdown_screen *self, size_t node)
{
	size_t place = 0;

	for (size_t shown = 0; shown < node; shown = after(self, shown))
		place++;
	return place;
}

static size_t node_at(const struct topdown_screen *self, size_t place)
{
	size_t node = 0;

	while (place--)
		node = after(self, node);
	return node;
}

static size_t parent_of(const struct topdown_screen *self, size_t node)
{
	for (size_t above = node; above--;)
		if (self->tree.nodes[above].end > node)
			return above;
	return NO_INDEX;
}

static bool count_shown_nodes(struct tui *tui, struct topdown_screen *self)
{
	struct side_request request = { .task = self->screen.subject->task,
					.set = eventset_new("topdown") };
	struct error error;

	for (size_t node = 0; node < self->tree.count; node = after(self, node))
		APPEND(request.metrics, request.metric_count, self->tree.nodes[node].metric);

	bool valid = tui->backend->start_side(tui->backend, SIDE_TOPDOWN, &request, &error);

	if (!valid)
		tui_complain(tui, &error);
	free(request.metrics);
	eventset_unref(request.set);
	return valid;
}

/* *reason says why the cell has no value, or is NULL. */
static struct cell cell_of_node(const struct topdown_screen *self, size_t node, const char **reason)
{
	const struct layout *layout = self->frame ? self->frame->layout : NULL;
	int index = layout ? eventset_find_metric(layout->set, self->tree.nodes[node].metric) : -1;
	size_t slots[EVENTS_MAX];

	*reason = NULL;
	if (index < 0)
		return cell_of_status(STATUS_PENDING);

	const struct metric *metric = &layout->set->metrics[index];
	const struct row *row = self->frame->total;

	layout_choose_slots(layout, formula_events(metric->formula), slots);

	struct cell cell = cell_of_metric(self->frame, row, metric, slots);

	*reason = metric->unsupported ? metric->unsupported
		  : cell.caveat	      ? caveat_reason(cell.caveat)
				      : NULL;
	mask_for_each(event, formula_events(metric->formula))
		if (cell.status != STATUS_OK && row->readings[slots[event]].status == cell.status)
			*reason =
				reading_reason(layout, slots[event], &row->readings[slots[event]]);
	return cell;
}

/* Whether it and each of its ancestors is the largest among its siblings. */
static bool is_on_path(const struct topdown_screen *self, size_t node)
{
	size_t parent = parent_of(self, node);
	size_t end = parent == NO_INDEX ? self->tree.count : self->tree.nodes[parent].end;
	const char *reason;
	struct cell cell = cell_of_node(self, node, &reason);

	for (size_t other = parent == NO_INDEX ? 0 : parent + 1; other < end;
	     other = self->tree.nodes[other].end)
		if (cell_of_node(self, other, &reason).value > cell.value)
			return false;
	return cell.value > 0 && !cell.weak && (parent == NO_INDEX || is_on_path(self, parent));
}

static int bar_width(void)
{
	return MIN(MAX(paint_width() / 7, 4), 30);
}

static void draw_node(const struct topdown_screen *self, size_t index)
{
	const struct topdown_node *node = &self->tree.nodes[index];
	const char *reason;
	struct cell cell = cell_of_node(self, index, &reason);
	bool on_path = is_on_path(self, index);
	unsigned base = index == self->selected ? ATTR_REVERSE : ATTR_PLAIN,
		 weight = on_path ? ATTR_BOLD : ATTR_PLAIN;

	paint_spaces(base, (int)node->depth);
	paint_text(base, node->end == index + 1 ? "  "
			 : is_open(self, index) ? paint_glyph("▾ ", "- ")
						: paint_glyph("▸ ", "+ "));
	paint_field(base | weight, node->title, paint_column() - TITLE_WIDTH);
	paint_cell(weight | (base ? base : paint_attributes_of(&cell)), &cell, STYLE_PERCENT, 7);
	paint_text(base | weight, on_path ? paint_glyph("◀", "<") : " ");
	bar_draw_filled(on_path ? ATTR_WARN : ATTR_ACCENT, cell.value, bar_width());
	paint_coverage(&cell);
	paint_format(on_path ? ATTR_PLAIN : ATTR_DIM, " %s", node->help);
}

static void draw_title(const struct topdown_screen *self, const struct error *failure)
{
	const struct task *task = self->screen.subject->task;
	char number[NUMBER_TEXT];

	paint_line(0);
	paint_format(ATTR_BOLD, "Top-down of %s (%d): ", task->command, task_id(task));
	if (!self->frame) {
		paint_text(ATTR_DIM, failure->kind ? "" : "attaching");
		return;
	}

	const struct frame *frame = self->frame;
	struct cell cpu = cell_of_cpu(frame, frame->total);

	paint_format(ATTR_PLAIN, "CPU%% %s, %s, %zu events%s",
		     cell_format(&cpu, STYLE_PERCENT, number), caption_scope(frame->layout),
		     frame->layout->set->event_count, frame->total->exited ? ", exited" : "");
}

static void draw_footer(const struct topdown_screen *self, const struct error *failure)
{
	const struct topdown_node *node = &self->tree.nodes[self->selected];
	bool last_built_in = node->depth < 2 && node->end == self->selected + 1;
	int line = paint_height() - FOOTER_LINES;
	const char *reason;

	cell_of_node(self, self->selected, &reason);
	reason = failure->kind	 ? failure->text
		 : reason	 ? reason
		 : last_built_in ? self->tree.note
				 : NULL;
	line += paint_wrapped(ATTR_PLAIN, node->help, line, reason ? 1 : 3);
	if (reason) {
		paint_wrapped(ATTR_WARN, reason, line, 3);
	} else {
		paint_line(line);
		paint_format(ATTR_DIM, "-M %s; p samples %s", node->metric,
			     node->sample ? node->sample_name : "cycles");
	}
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct topdown_screen *self = (struct topdown_screen *)screen;
	const struct side_result *result = &tui->backend->sides[SIDE_TOPDOWN];
	struct frame *frame = result->frame;

	if (frame && !(tui->paused && self->frame && frame->layout == self->frame->layout)) {
		frame_ref(frame);
		frame_unref(self->frame);
		self->frame = frame;
	}
	screen->list.selected = place_of(self, self->selected);
	list_show(&screen->list, place_of(self, self->tree.count), FIRST_LINE,
		  MAX(paint_height() - FIRST_LINE - FOOTER_LINES - 1, 1));
	draw_title(self, &result->failure);
	paint_text(ATTR_REVERSE | ATTR_WARN, tui->paused ? " PAUSED " : "");
	paint_line(FIRST_LINE - 1);
	paint_format(ATTR_UNDERLINE | ATTR_BOLD, "%-*s%7s %*s%5s %-*s", TITLE_WIDTH, "NODE",
		     "SHARE%", bar_width(), "", "COV%", paint_width(), "MEANING");
	list_for_each(place, &screen->list)
		draw_node(self, node_at(self, place));
	if (paint_height() > FIRST_LINE + FOOTER_LINES)
		draw_footer(self, &result->failure);
}

static void set_open(struct tui *tui, struct topdown_screen *self, size_t node)
{
	size_t before = self->open;

	self->open = node;
	if (!count_shown_nodes(tui, self))
		self->open = before;
}

static void sample_selected(struct tui *tui, const struct topdown_screen *self)
{
	const struct topdown_node *node = &self->tree.nodes[self->selected];
	struct eventset *set = eventset_new(node->title);
	struct error error;

	if (eventset_add_event(set, node->sample ? node->sample_name : "cycles",
			       node->sample ? node->sample : "cycles", &error) >= 0)
		profile_open_events(tui, set);
	eventset_unref(set);
}

/* Returns false for a key that selects nothing. */
static bool move(struct topdown_screen *self, const struct input *input)
{
	struct list *list = &self->screen.list;

	list->selected = place_of(self, self->selected);

	bool moved = list_select(list, place_of(self, self->tree.count), input);

	self->selected = node_at(self, list->selected);
	return moved;
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	struct topdown_screen *self = (struct topdown_screen *)screen;
	size_t selected = self->selected, parent = parent_of(self, selected);
	bool open = is_open(self, selected),
	     has_children = self->tree.nodes[selected].end > selected + 1;

	if ((input->key == K_ENTER || input->key == K_LEFT) && open)
		set_open(tui, self, parent);
	else if (input->key == K_LEFT)
		self->selected = parent == NO_INDEX ? selected : parent;
	else if ((input->key == K_ENTER || input->key == K_RIGHT) && has_children && !open)
		set_open(tui, self, selected);
	else if (input->key == 'p')
		sample_selected(tui, self);
	else
		return move(self, input) || input->key == K_ENTER || input->key == K_RIGHT;
	return true;
}

static void close_tree(struct tui *tui, struct screen *screen)
{
	struct topdown_screen *self = (struct topdown_screen *)screen;

	tui->backend->stop_side(tui->backend, SIDE_TOPDOWN);
	topdown_tree_free(&self->tree);
	frame_unref(self->frame);
}

static void open_screen(struct tui *tui, struct row *row)
{
	if (!row || row->kind != ROW_TASK) {
		tui_say(tui, "Select a process first.");
		return;
	}

	struct topdown_screen *self =
		(struct topdown_screen *)screen_open(tui, &topdown_screen, row);

	self->tree = tui->backend->topdown_nodes(tui->backend->sets);
	self->open = NO_INDEX;
	if (!self->tree.count)
		tui_say(tui, "%s; w shows what a row waits for.",
			self->tree.note ? self->tree.note
					: "The topdown set has no shares of slots");
	if (!self->tree.count || !count_shown_nodes(tui, self))
		screen_pop(tui);
}

const struct screen_type topdown_screen = {
	.size = sizeof(struct topdown_screen),
	.open = open_screen,
	.draw = draw,
	.key = key,
	.close = close_tree,
	.counts_subject = true,
	.hints = "Esc back  Up/Down select  Enter open or close  p sample the cause  q quit",
};
