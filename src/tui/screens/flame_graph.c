/* The screen with a profile's flame graph. The root is at the top, and callees hang below. */
#include <inttypes.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/profile/flame.h"
#include "pmtop/view/profile/inlined.h"
#include "pmtop/view/profile/symbol.h"
#include "tui/screens/assembly_view.h"
#include "tui/screens/profile_state.h"
#include "tui/screens/screens.h"
#include "tui/widgets/paint.h"

#define FOOTER_LINES 3 /* the selected frame's name, its figures, and the hints */
#define SAMPLES_TO_PLACE 20
#define TRUNK_SHARE 0.85

struct flame_screen {
	struct screen screen;
	struct stack_path zoom, selected;
	bool placed;	  /* a frame has been selected at the start */
	bool moved;	  /* the user has selected one */
	size_t colouring; /* 0 for the kind of code; otherwise which of the metrics, from 1 */
};

/* What one drawing or one key works on. */
struct graph {
	const struct profile *profile;
	const struct profile *baseline; /* NULL unless it is coloured by change */
	size_t slot;
	struct flame flame;
	uint32_t zoom, selected;
	struct columns columns;
	const struct column *ratio; /* that it is coloured by, or NULL */
	struct cell average;	    /* of that ratio */
};

static struct graph graph_make(const struct tui *tui, const struct flame_screen *self)
{
	const struct profile *profile = profile_shown(tui);
	const struct frame *baseline = tui->profile->baseline;
	struct graph graph = { .profile = profile,
			       .slot = profile->layout->events[profile_event(tui)].slot,
			       .zoom = stack_path_find(&self->zoom, profile),
			       .selected = stack_path_find(&self->selected, profile) };

	graph.flame = flame_layout(profile, profile_event(tui), graph.zoom, paint_width());
	function_list_columns(profile, profile_event(tui), &graph.columns, false);
	for (size_t i = 0, metrics = 0; i < graph.columns.count; i++)
		if (graph.columns.items[i].kind == COLUMN_METRIC && ++metrics == self->colouring)
			graph.ratio = &graph.columns.items[i];
	if (baseline && baseline->profile->layout == profile->layout) {
		graph.baseline = baseline->profile;
		graph.ratio = NULL;
	}
	if (graph.ratio)
		graph.average = function_list_cell_of(profile, graph.ratio, profile->totals);
	return graph;
}

static void graph_free(struct graph *graph)
{
	free(graph->flame.boxes);
	columns_free(&graph->columns);
}

static uint64_t weight_of(const struct graph *graph, uint32_t node)
{
	return profile_node_inclusive(graph->profile, node)[graph->slot].weight;
}

/* The node itself if it has no callees. */
static uint32_t widest_callee(const struct graph *graph, uint32_t node)
{
	const struct profile_node *nodes = graph->profile->nodes;
	uint32_t widest = node;

	for (uint32_t child = node + 1; child < nodes[node].end; child = nodes[child].end)
		if (weight_of(graph, child) > (widest == node ? 0 : weight_of(graph, widest)))
			widest = child;
	return widest;
}

static void select_node(struct flame_screen *self, struct graph *graph, uint32_t node)
{
	stack_path_set(&self->selected, graph->profile, node);
	graph->selected = node;
}

/* Most stacks start alike, often for more than a screen, so it starts where they part. */
static void place(struct flame_screen *self, struct graph *graph, size_t height)
{
	uint32_t node = 0, deepest = 0;

	for (uint32_t callee;
	     (callee = widest_callee(graph, node)) != node &&
	     (double)weight_of(graph, callee) >= TRUNK_SHARE * (double)weight_of(graph, 0);)
		node = callee;
	select_node(self, graph, node);
	self->placed = true;
	for (size_t i = 0; i < graph->flame.count; i++)
		deepest = MAX(deepest, graph->profile->nodes[graph->flame.boxes[i].node].depth);
	self->screen.list.first = MIN(subtract_capped(graph->profile->nodes[node].depth, 2),
				      subtract_capped(deepest + 1, height));
}

static unsigned colour_of(const struct tui *tui, const struct graph *graph, uint32_t node)
{
	static const unsigned levels[] = { [RATIO_UNKNOWN] = ATTR_DIM,
					   [RATIO_BETTER] = ATTR_GOOD,
					   [RATIO_AVERAGE] = ATTR_WARN,
					   [RATIO_WORSE] = ATTR_FAULT };
	const struct profile_name *name = profile_node_name(graph->profile, node);

	if (profile_name_matches(tui, name))
		return ATTR_MATCH | ATTR_UNDERLINE;
	if (graph->baseline)
		return levels[flame_compare_baseline(graph->profile, node, graph->slot,
						     graph->baseline, !tui->replay)];
	if (!graph->ratio)
		return !*name->object				      ? ATTR_ACCENT
		       : text_equal(name->object, OBJECT_KERNEL_NAME) ? ATTR_FAULT
		       : text_equal(name->object, OBJECT_JIT_NAME)    ? ATTR_GOOD
								      : ATTR_WARN;

	struct cell cell = function_list_cell_of(graph->profile, graph->ratio,
						 profile_node_inclusive(graph->profile, node));

	return levels[flame_compare_ratio(
		&graph->profile->layout->set->metrics[graph->ratio->index], &cell,
		&graph->average)];
}

static void draw_box(const struct tui *tui, const struct graph *graph, const struct flame_box *box)
{
	unsigned attributes =
		colour_of(tui, graph, box->node) |
		(box->node == graph->selected ? ATTR_BOLD | ATTR_UNDERLINE : ATTR_REVERSE);
	const struct profile_name *name = profile_node_name(graph->profile, box->node);
	char label[SYMBOL_TEXT], text[SYMBOL_TEXT], marked[SYMBOL_TEXT];

	text_copy(marked, sizeof(marked),
		  symbol_shorten(symbol_label(name, label), box->width - 1, text));
	/* The name has the first claim to the room. */
	if (name->inlined && text_width(marked) + text_width(INLINED_MARK) < box->width)
		text_append(marked, sizeof(marked), INLINED_MARK);
	paint_spaces(ATTR_PLAIN, box->left - paint_column());
	paint_text(attributes, box->node == graph->selected ? paint_glyph("▶", ">")
			       : name->inlined		    ? paint_glyph("┆", ":")
							    : paint_glyph("▏", "|"));
	paint_field(attributes, marked, 1 - box->width);
}

static double matching_percent(const struct tui *tui, const struct graph *graph)
{
	uint64_t weight = 0;

	for (uint32_t node = 1; node < graph->profile->node_count;) {
		bool matches = profile_name_matches(tui, profile_node_name(graph->profile, node));

		weight = add_capped(weight, matches ? weight_of(graph, node) : 0);
		node = matches ? graph->profile->nodes[node].end : node + 1;
	}
	return profile_percent(tui, weight);
}

static void draw_legend(const struct tui *tui, const struct graph *graph)
{
	static const unsigned colours[] = { ATTR_FAULT, ATTR_WARN, ATTR_GOOD };
	static const char *const kinds[] = { "kernel", "user", "JIT" },
				 *const levels[] = { "worse", "alike", "better" },
				 *const changes[] = { "more", "alike", "less" };
	char number[NUMBER_TEXT];

	paint_format(ATTR_PLAIN, "Width: %s  Colour: ",
		     graph->profile->layout->set->events[profile_event(tui)].name);
	if (graph->baseline)
		paint_text(ATTR_PLAIN, "change from the baseline ");
	if (graph->ratio)
		paint_format(ATTR_PLAIN, "%s against %s ", graph->ratio->name,
			     cell_format(&graph->average, graph->ratio->style, number));
	for (size_t i = 0; i < ARRAY_SIZE(colours); i++) {
		paint_text(colours[i] | ATTR_REVERSE, (graph->baseline ? changes
						       : graph->ratio  ? levels
								       : kinds)[i]);
		paint_spaces(ATTR_PLAIN, 1);
	}
	if (*tui->profile->search)
		paint_format(ATTR_MATCH, " [/%s] %.1f%%", tui->profile->search,
			     matching_percent(tui, graph));
}

/* As in the list of functions, that includes what was inlined into it. */
static uint64_t own_weight(const struct graph *graph)
{
	AUTO_FREE struct sample_sum *sums = inlined_own_sums(graph->profile);
	size_t length = profile_counts_length(graph->profile->layout);

	return sample_sum_finish(sums[graph->selected * length + graph->slot]).weight;
}

static void draw_footer(const struct tui *tui, const struct graph *graph)
{
	const struct profile *profile = graph->profile;
	const struct profile_name *name = profile_node_name(profile, graph->selected);
	const struct profile_count *counts = profile_node_inclusive(profile, graph->selected);
	char text[SYMBOL_TEXT], number[NUMBER_TEXT];

	paint_line(paint_height() - FOOTER_LINES);
	paint_text(ATTR_BOLD, symbol_shorten(name->symbol, paint_width(), text));
	paint_format(ATTR_DIM, "%s  %s", name->inlined ? INLINED_MARK : "",
		     symbol_object_name(name->object));
	paint_line(paint_height() - FOOTER_LINES + 1);
	if (!counts[graph->slot].samples) {
		paint_text(ATTR_DIM, "No samples yet.");
		return;
	}
	paint_format(ATTR_PLAIN, "%.1f%% inclusive, %.1f%% self, %s sampled, depth %" PRIu32,
		     profile_percent(tui, counts[graph->slot].weight),
		     profile_percent(tui, own_weight(graph)),
		     number_grouped(number, counts[graph->slot].samples),
		     profile->nodes[graph->selected].depth);
	for (const struct column *column = graph->columns.items;
	     column < graph->columns.items + graph->columns.count; column++) {
		if (column->kind != COLUMN_METRIC || (graph->ratio && column != graph->ratio))
			continue;

		struct cell cell = function_list_cell_of(profile, column, counts);

		paint_format(paint_attributes_of(&cell), "  %s %s", column->label,
			     cell_format(&cell, column->style, number));
	}
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct flame_screen *self = (struct flame_screen *)screen;
	struct list *list = &screen->list;
	int line = profile_draw_header(tui);

	if (!profile_shown(tui))
		return;

	struct graph graph = graph_make(tui, self);
	size_t height = (size_t)MAX(paint_height() - FOOTER_LINES - line - 1, 1);

	/* In a replay, another interval may lack the frame that it started on. */
	self->placed &= graph.profile->nodes[graph.selected].depth == self->selected.count;
	if (!self->placed && !self->moved &&
	    graph.profile->totals[graph.slot].samples >= SAMPLES_TO_PLACE)
		place(self, &graph, height);
	/* Each line is a depth. Some of the selected frame's callees stay in sight. */
	list->selected = graph.profile->nodes[graph.selected].depth;
	list->first = MAX(list->first, subtract_capped(list->selected + 1 + height / 4, height));
	list_show(list, UINT32_MAX, line + 1, (int)height);
	paint_line(line);
	draw_legend(tui, &graph);
	list_for_each(depth, list)
		for (size_t i = 0; i < graph.flame.count; i++)
			if (graph.profile->nodes[graph.flame.boxes[i].node].depth == depth)
				draw_box(tui, &graph, &graph.flame.boxes[i]);
	draw_footer(tui, &graph);
	graph_free(&graph);
}

/* The next box to the left or right at the selected depth, or else the selected node. */
static uint32_t neighbour(const struct graph *graph, bool right)
{
	const struct profile_node *nodes = graph->profile->nodes;
	uint32_t found = graph->selected;

	for (size_t i = 0; i < graph->flame.count; i++) {
		uint32_t node = graph->flame.boxes[right ? graph->flame.count - 1 - i : i].node;

		if (nodes[node].depth == nodes[graph->selected].depth &&
		    (right ? node > graph->selected : node < graph->selected))
			found = node;
	}
	return found;
}

static uint32_t node_at(const struct flame_screen *self, const struct graph *graph,
			const struct input *click)
{
	for (const struct flame_box *box = graph->flame.boxes;
	     box < graph->flame.boxes + graph->flame.count; box++)
		if (graph->profile->nodes[box->node].depth ==
			    list_clicked(&self->screen.list, click) &&
		    click->column >= box->left && click->column < box->left + box->width)
			return box->node;
	return UINT32_MAX;
}

/* Goes round the frames that match, from the widest to the narrowest. */
static uint32_t next_match(const struct tui *tui, const struct graph *graph)
{
	uint32_t selected = graph->selected, next = 0, widest = 0;
	bool goes_on = profile_name_matches(tui, profile_node_name(graph->profile, selected));

	for (uint32_t node = 1; node < graph->profile->node_count; node++) {
		uint64_t weight = weight_of(graph, node);

		if (!weight || !profile_name_matches(tui, profile_node_name(graph->profile, node)))
			continue;
		if (!widest || weight > weight_of(graph, widest))
			widest = node;
		if (goes_on &&
		    (weight < weight_of(graph, selected) ||
		     (weight == weight_of(graph, selected) && node > selected)) &&
		    (!next || weight > weight_of(graph, next)))
			next = node;
	}
	return next ? next : widest ? widest : selected;
}

static bool has_box(const struct graph *graph, uint32_t node)
{
	for (size_t i = 0; i < graph->flame.count; i++)
		if (graph->flame.boxes[i].node == node)
			return true;
	return false;
}

/* The node that a key selects, or UINT32_MAX if it is no such key. */
static uint32_t destination(const struct tui *tui, const struct flame_screen *self,
			    const struct graph *graph, const struct input *input)
{
	int key = input->key, steps = list_steps(&self->screen.list, key);
	uint32_t node = graph->selected;

	if (key == K_LEFT || key == K_RIGHT)
		return neighbour(graph, key == K_RIGHT);
	if (key == K_CLICK)
		return node_at(self, graph, input);
	if (key == 'n' && *tui->profile->search)
		return next_match(tui, graph);
	if (!steps)
		return UINT32_MAX;
	for (int left = MIN(abs(steps), INT16_MAX); left; left--) {
		/*
		 * Above the zoomed frame, the only callee with a box is the one that leads to it.
		 */
		uint32_t callee =
			node < graph->zoom
				? graph->flame
					  .boxes[MIN(graph->profile->nodes[node].depth + 1,
						     graph->flame.count - 1)]
					  .node
				: widest_callee(graph, node);

		node = steps < 0		? graph->profile->nodes[node].parent
		       : has_box(graph, callee) ? callee
						: node;
	}
	return node;
}

static void step_colouring(struct tui *tui, struct flame_screen *self, const struct graph *graph)
{
	size_t metrics = 0;

	for (size_t i = 0; i < graph->columns.count; i++)
		metrics += graph->columns.items[i].kind == COLUMN_METRIC;
	self->colouring = (self->colouring + 1) % (metrics + 1);
	if (!metrics)
		tui_say(tui, "These events give no ratio; choose a set that has one, or add a "
			     "formula with m, before p.");
}

static bool graph_key(struct tui *tui, struct flame_screen *self, struct graph *graph,
		      const struct input *input)
{
	const struct profile_name *name = profile_node_name(graph->profile, graph->selected);
	uint32_t node = destination(tui, self, graph, input);
	int key = input->key;

	if (node != UINT32_MAX) {
		/* A second click zooms, and so does going to a match that is too narrow to see. */
		if ((key == K_CLICK && node == graph->selected) || !has_box(graph, node))
			stack_path_set(&self->zoom, graph->profile, node);
		select_node(self, graph, node);
		self->moved = true;
	} else if (key == 'z') {
		stack_path_set(&self->zoom, graph->profile, graph->selected);
		self->screen.list.first =
			subtract_capped(graph->profile->nodes[graph->selected].depth, 2);
	} else if (key == 'Z' || (key == K_ESCAPE && self->zoom.count)) {
		stack_path_free(&self->zoom);
	} else if (key == 'c') {
		step_colouring(tui, self, graph);
	} else if ((key == K_ENTER || key == 'a' || key == 'A') && *name->object) {
		(key == 'a'   ? source_view_open
		 : key == 'A' ? assembly_view_open
			      : callers_open)(tui, name);
	} else {
		return false;
	}
	return true;
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	bool handled = true;

	if (input->key == 'f') {
		screen_pop(tui);
	} else if (input->key == K_ESCAPE && *tui->profile->search) {
		tui->profile->search[0] = '\0';
	} else if (profile_shown(tui)) {
		struct graph graph = graph_make(tui, (struct flame_screen *)screen);

		handled = graph_key(tui, (struct flame_screen *)screen, &graph, input);
		graph_free(&graph);
	} else {
		handled = false;
	}
	return handled || profile_key(tui, input);
}

static void close_graph(UNUSED struct tui *tui, struct screen *screen)
{
	stack_path_free(&((struct flame_screen *)screen)->zoom);
	stack_path_free(&((struct flame_screen *)screen)->selected);
}

static const struct screen_type flame_screen = {
	.size = sizeof(struct flame_screen),
	.draw = draw,
	.key = key,
	.close = close_graph,
	.hints = "? help  z zoom  / search  c colour  Enter callers  a source  x export  "
		 "A assembly  Esc back",
};

void flame_graph_open(struct tui *tui)
{
	screen_push(tui, &flame_screen);
}
