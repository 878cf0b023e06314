#include "tui/screens/assembly_view.h"

#include <inttypes.h>
#include <math.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/profile/annotation.h"
#include "pmtop/view/profile/symbol.h"
#include "pmtop/view/table/order.h"
#include "tui/screens/profile_state.h"
#include "tui/widgets/paint.h"

#define HOT_PERCENT 10
#define TEXT_ROOM_MIN 56 /* further events get a column only while this much is left */

struct assembly_screen {
	struct screen screen;
	struct profile_name function;
	struct profile_name inlined; /* the one in it that the view was opened for, if any */
	uint64_t marked;    /* the address that the keys have gone to; 0 before there is one */
	bool follows_mark;  /* it has not been scrolled since */
	uint64_t top;	    /* the address that was at the top */
	size_t rows_before; /* at the last drawing */
};

struct drawing {
	const struct profile *profile;
	const struct profile_function *function;
	struct annotation annotation;
	struct columns columns; /* the shares that there is room for; the chosen event's is first */
	size_t slot;
};

static void choose_columns(struct drawing *drawing, size_t event)
{
	struct columns *columns = &drawing->columns;
	int room = paint_width();
	size_t kept = 0;

	function_list_columns(drawing->profile, event, columns, false);
	for (size_t i = 0; i < columns->count; i++) {
		struct column column = columns->items[i];

		if (column.kind != COLUMN_EVENT || column.inclusive)
			continue;

		size_t slot = drawing->profile->layout->events[column.index].slot;

		if (kept && (room - column.width - 1 < TEXT_ROOM_MIN ||
			     !drawing->function->counts[slot].samples))
			continue;
		room -= column.width + 1;
		columns->items[i] = columns->items[kept];
		columns->items[kept++] = column;
	}
	while (columns->count > kept)
		free(columns->items[--columns->count].slots);
}

/* Returns false, with nothing to free, if the function has no samples of its own. */
static bool drawing_start(struct drawing *drawing, const struct tui *tui,
			  const struct assembly_screen *self)
{
	const struct profile *profile = profile_shown(tui);
	const struct profile_function *function = profile_find_function(profile, &self->function);

	if (!function || !annotation_is_wanted(profile, function))
		return false;
	*drawing = (struct drawing){ profile, function, annotation_of(profile, function),
				     .slot = profile->layout->events[profile_event(tui)].slot };
	choose_columns(drawing, profile_event(tui));
	return true;
}

static void drawing_free(struct drawing *drawing)
{
	annotation_free(&drawing->annotation);
	columns_free(&drawing->columns);
}

static uint64_t weight_of(const struct drawing *drawing, size_t index)
{
	const struct annotated_row *row = &drawing->annotation.rows[index];

	return row->kind == ANNOTATED_INSTRUCTION && row->counts ? row->counts[drawing->slot].weight
								 : 0;
}

static bool is_hotter(const struct drawing *drawing, size_t a, size_t b)
{
	return weight_of(drawing, a) != weight_of(drawing, b)
		       ? weight_of(drawing, a) > weight_of(drawing, b)
		       : a < b;
}

/* The sampled row that comes after another by heat, or before it. NO_INDEX joins the two ends. */
static size_t next_by_heat(const struct drawing *drawing, size_t from, bool cooler)
{
	size_t best = NO_INDEX;

	for (size_t i = 0; i < drawing->annotation.count; i++)
		if (weight_of(drawing, i) && i != from &&
		    (from == NO_INDEX || is_hotter(drawing, from, i) == cooler) &&
		    (best == NO_INDEX || is_hotter(drawing, i, best) == cooler))
			best = i;
	return best == NO_INDEX && from != NO_INDEX ? next_by_heat(drawing, NO_INDEX, cooler)
						    : best;
}

static size_t row_at(const struct annotation *annotation, uint64_t address)
{
	for (size_t i = 0; i < annotation->count; i++)
		if (annotation->rows[i].kind == ANNOTATED_INSTRUCTION &&
		    annotation->rows[i].instruction->address == address)
			return i;
	return NO_INDEX;
}

static bool is_copy_of(const struct profile_name *name, const struct profile_name *inlined)
{
	return name->inlined && text_equal(name->symbol, inlined->symbol) &&
	       text_equal(name->object, inlined->object);
}

/* The hottest sampled row that is in a copy of an inlined function; or NO_INDEX. */
static size_t hottest_in(const struct drawing *drawing, const struct profile_name *inlined)
{
	const struct profile *stacks = profile_stacks(drawing->profile);
	size_t best = NO_INDEX;

	for (size_t i = 0; inlined->symbol && i < stacks->name_count; i++) {
		size_t row = is_copy_of(&stacks->names[i], inlined)
				     ? row_at(&drawing->annotation, stacks->sources[i].address)
				     : NO_INDEX;

		if (row != NO_INDEX && weight_of(drawing, row) &&
		    (best == NO_INDEX || is_hotter(drawing, row, best)))
			best = row;
	}
	return best;
}

static void move_mark(struct assembly_screen *self, const struct drawing *drawing, bool cooler)
{
	size_t row = self->marked ? NO_INDEX : hottest_in(drawing, &self->inlined);

	if (row == NO_INDEX)
		row = next_by_heat(drawing, row_at(&drawing->annotation, self->marked), cooler);
	if (row == NO_INDEX)
		return;
	self->marked = drawing->annotation.rows[row].instruction->address;
	self->follows_mark = true;
}

/* Rows are added when the lines have been read, and the same code stays in sight. */
static void scroll(struct assembly_screen *self, const struct drawing *drawing)
{
	const struct annotation *annotation = &drawing->annotation;
	struct list *list = &self->screen.list;

	if (!self->marked)
		move_mark(self, drawing, true);

	size_t marked = row_at(annotation, self->marked), top = row_at(annotation, self->top);

	if (self->follows_mark && marked != NO_INDEX)
		list->first = subtract_capped(marked, list->height / 2);
	else if (annotation->count != self->rows_before && top != NO_INDEX)
		list->first = top;
	list->count = self->rows_before = annotation->count;
	list->first = MIN(list->first, subtract_capped(list->count, MAX(list->height, 1)));
	if (annotation->rows[list->first].instruction)
		self->top = annotation->rows[list->first].instruction->address;
}

/* Of the function's own samples; NaN if the row has none. */
static struct cell share_of(const struct drawing *drawing, const struct annotated_row *row,
			    size_t slot)
{
	uint64_t whole = drawing->function->counts[slot].weight;

	return cell_of_number(row->counts && row->counts[slot].samples && whole
				      ? 100 * (double)row->counts[slot].weight / (double)whole
				      : NAN);
}

static void draw_source(const struct listed_line *line)
{
	const char *problem = line->source ? line->source->problem : NULL;
	char name[SYMBOL_TEXT];

	if (!line->file) {
		paint_text(ATTR_DIM, "no line");
		return;
	}
	paint_format(ATTR_DIM, "%.100s:%u", symbol_object_name(line->file), line->line);
	if (*annotation_source(line)) {
		paint_spaces(ATTR_PLAIN, 2);
		paint_text(ATTR_ACCENT, annotation_source(line));
	}
	if (problem && line->source->line_count)
		paint_format(ATTR_WARN, "  (%s)", problem);

	int room = paint_width() - paint_column() - (int)strlen("  inlined ");

	if (line->inlined && room >= MIN(text_width(line->inlined), 12)) {
		paint_text(ATTR_DIM, "  inlined ");
		paint_text(ATTR_DIM, symbol_shorten(line->inlined, room, name));
	}
}

/* The name of a target is made to fit, and left out if it is the function's own, as in gdb. */
static void draw_instruction(unsigned attributes, const struct annotated_row *row)
{
	AUTO_FREE char *text = xstrdup(row->instruction->text);
	char *name = text_ends(text, ">") ? strchr(text, '<') : NULL, shortened[SYMBOL_TEXT];
	size_t own = strlen(row->listing->symbol);

	if (name) {
		*name++ = '\0';
		name[strlen(name) - 1] = '\0';
	}
	paint_spaces(attributes, 2);
	paint_text(attributes, text);
	if (!name)
		return;
	name += text_starts(name, row->listing->symbol) && name[own] == '+' ? own : 0;
	attributes = attributes || *name != '+' ? attributes : ATTR_DIM;
	paint_text(attributes, "<");
	paint_text(attributes,
		   symbol_shorten(name, MAX(paint_width() - paint_column() - 1, 8), shortened));
	paint_text(attributes, ">");
}

static void draw_row(const struct drawing *drawing, const struct annotated_row *row, bool is_marked)
{
	const struct annotation *annotation = &drawing->annotation;
	struct cell share = share_of(drawing, row, drawing->slot);
	unsigned attributes = is_marked			    ? ATTR_REVERSE
			      : row->kind == ANNOTATED_LOOP ? ATTR_PLAIN
			      : share.value >= HOT_PERCENT  ? ATTR_WARN | ATTR_BOLD
							    : ATTR_PLAIN;
	char gutter[GUTTER_TEXT], text[NUMBER_TEXT] = "";

	for (size_t i = 0; i < drawing->columns.count; i++) {
		const struct column *column = &drawing->columns.items[i];
		struct cell cell = share_of(drawing, row,
					    drawing->profile->layout->events[column->index].slot);

		if (isnan(cell.value) || row->kind == ANNOTATED_LOOP)
			paint_spaces(attributes, column->width);
		else
			paint_cell(attributes, &cell, STYLE_PERCENT, column->width);
		paint_spaces(attributes, 1);
	}
	if (row->kind == ANNOTATED_INSTRUCTION)
		snprintf(text, sizeof(text), "%" PRIx64, row->instruction->address);
	paint_field(attributes ? attributes : ATTR_DIM, text, annotation->address_width + 1);
	paint_format(is_marked ? attributes : ATTR_GOOD, " %s ",
		     annotation_gutter(annotation, row, gutter));
	if (row->kind == ANNOTATED_INSTRUCTION)
		draw_instruction(attributes, row);
	else if (row->kind == ANNOTATED_LINE)
		draw_source(annotated_line(row));
	else if (row->kind == ANNOTATED_LOOP && isnan(share.value))
		paint_text(ATTR_GOOD, "loop");
	else if (row->kind == ANNOTATED_LOOP)
		paint_format(ATTR_GOOD, "loop: %s%%", cell_format(&share, STYLE_PERCENT, text));
	else
		paint_text(ATTR_DIM, row->listing ? "another function of this name"
						  : "at no known instruction");
	paint_pad_to(is_marked ? attributes : ATTR_PLAIN, paint_width());
}

static void draw_rows(const struct tui *tui, struct assembly_screen *self,
		      const struct drawing *drawing, int line)
{
	const struct annotation *annotation = &drawing->annotation;
	const unsigned heading = ATTR_UNDERLINE | ATTR_BOLD;
	uint64_t samples = drawing->function->counts[drawing->slot].samples;
	char number[NUMBER_TEXT];
	struct list *list = &self->screen.list;

	line += paint_wrapped(ATTR_DIM, annotation_skid(drawing->profile, profile_event(tui)), line,
			      2);
	paint_line(line);
	for (size_t i = 0; i < drawing->columns.count; i++) {
		paint_field(heading, drawing->columns.items[i].label,
			    drawing->columns.items[i].width);
		paint_spaces(heading, 1);
	}
	paint_field(heading, "AT", annotation->address_width + 1);
	paint_spaces(heading, annotation->gutter_width + 4);
	paint_format(heading, "INSTRUCTION (of the function's %s sample%s)",
		     number_grouped(number, samples), text_plural(samples));
	paint_pad_to(ATTR_UNDERLINE, paint_width());
	list_begin(list, line + 1);
	scroll(self, drawing);
	list_for_each(i, list) {
		const struct annotated_row *row = &annotation->rows[i];

		draw_row(drawing, row,
			 row->kind == ANNOTATED_INSTRUCTION &&
				 row->instruction->address == self->marked);
	}
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct assembly_screen *self = (struct assembly_screen *)screen;
	int line = profile_draw_header(tui);
	struct drawing drawing;

	line += profile_draw_subject(&self->function, line);
	paint_line(line);
	if (!drawing_start(&drawing, tui, self)) {
		paint_text(ATTR_DIM, profile_find_function(profile_shown(tui), &self->function)
					     ? "It has no samples of its own, only in its callees."
					     : "It has no samples in this time.");
		return;
	}
	if (drawing.annotation.is_absent && !tui->replay) {
		paint_text(ATTR_DIM, "Reading the instructions");
	} else if (drawing.annotation.problem) {
		AUTO_FREE char *text =
			xasprintf("No instructions: %s.", drawing.annotation.problem);

		paint_wrapped(ATTR_PLAIN, text, line, 4);
	} else {
		draw_rows(tui, self, &drawing, line);
	}
	drawing_free(&drawing);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	struct assembly_screen *self = (struct assembly_screen *)screen;
	struct drawing drawing;

	if (input->key == 'A') {
		screen_pop(tui);
	} else if (input->key == 'n' || input->key == 'N') {
		if (!drawing_start(&drawing, tui, self))
			return true;
		move_mark(self, &drawing, input->key == 'n');
		drawing_free(&drawing);
	} else if (list_scroll(&screen->list, input)) {
		self->follows_mark = false;
	} else {
		self->marked = input->key == '<' || input->key == '>' ? 0 : self->marked;
		return profile_key(tui, input);
	}
	return true;
}

static void close_assembly(struct tui *tui, struct screen *screen)
{
	if (!tui->replay) {
		tui->lines_of = tui->assembly_of = NULL;
		tui_send_orders(tui);
	}
	profile_name_free(&((struct assembly_screen *)screen)->function);
	profile_name_free(&((struct assembly_screen *)screen)->inlined);
}

static const struct screen_type assembly_screen = {
	.size = sizeof(struct assembly_screen),
	.draw = draw,
	.key = key,
	.close = close_assembly,
	.hints = "? help  n next hottest  N previous  Up/Down scroll  <> event  Esc back",
};

/* The function into which the hottest copy of an inlined one was put; or NULL. */
static const struct profile_name *find_host(const struct tui *tui, const struct profile_name *name)
{
	const struct profile *profile = profile_shown(tui);
	size_t slot = profile->layout->events[profile_event(tui)].slot, best = 0;

	for (size_t node = 1; node < profile->node_count; node++) {
		if (is_copy_of(profile_node_name(profile, node), name) &&
		    (!best || profile_node_inclusive(profile, node)[slot].weight >
				      profile_node_inclusive(profile, best)[slot].weight))
			best = node;
	}
	while (best && profile_node_name(profile, best)->inlined)
		best = profile->nodes[best].parent;
	return best ? profile_node_name(profile, best) : NULL;
}

void assembly_view_open(struct tui *tui, const struct profile_name *function)
{
	const struct profile_name *host =
		function->inlined && profile_shown(tui) ? find_host(tui, function) : NULL;
	struct assembly_screen *self = (struct assembly_screen *)screen_push(tui, &assembly_screen);

	profile_name_set(&self->function, host ? host : function);
	if (host) {
		profile_name_set(&self->inlined, function);
		tui_say(tui, "It is inlined; this is the function that has its hottest copy.");
	}
	if (tui->replay)
		return;
	/* The instructions come with the next profile. */
	tui->profile->paused = false;
	tui->lines_of = self->function.object;
	tui->assembly_of = self->function.symbol;
	tui_send_orders(tui);
}
