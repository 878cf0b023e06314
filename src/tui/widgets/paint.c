#include "tui/widgets/paint.h"

#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>

#include "pmtop/base/text.h"
#include "tui/widgets/page.h"

#define TEXT_MAX 2048 /* of one call */

static int at_line, at_column;
static bool coloured, graphics;

void paint_start(void)
{
	/*
	 * The first eight colours are made for a dark background. The others suit a light one too.
	 */
	static const struct {
		short pair, of_8, of_256;
	} colours[] = {
		{ ATTR_GOOD, COLOR_GREEN, 64 },	    { ATTR_WARN, COLOR_YELLOW, 136 },
		{ ATTR_FAULT, COLOR_RED, 167 },	    { ATTR_ACCENT, COLOR_CYAN, 32 },
		{ ATTR_MATCH, COLOR_MAGENTA, 133 },
	};
	const char *no_colour = getenv("NO_COLOR");

	coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK;

	short background = coloured && use_default_colors() == OK ? -1 : COLOR_BLACK;

	for (size_t i = 0; coloured && i < ARRAY_SIZE(colours); i++)
		init_pair(colours[i].pair, COLORS >= 256 ? colours[i].of_256 : colours[i].of_8,
			  background);
	/* The fonts of the Linux console lack most of the block characters. */
	graphics = text_unicode() && !text_starts(termname(), "linux");
}

int paint_width(void)
{
	return COLS;
}

int paint_height(void)
{
	return LINES;
}

void paint_begin(void)
{
	page_begin();
}

static void set_attributes(unsigned attributes)
{
	unsigned colour = attributes & ATTR_COLOURS;
	attr_t curses = (attributes & ATTR_BOLD ? A_BOLD : 0) |
			(attributes & ATTR_DIM ? A_DIM : 0) |
			(attributes & ATTR_REVERSE ? A_REVERSE : 0) |
			(attributes & ATTR_UNDERLINE ? A_UNDERLINE : 0);

	if (!coloured && (colour == ATTR_WARN || colour == ATTR_FAULT || colour == ATTR_MATCH) &&
	    !(attributes & ATTR_DIM))
		curses |= A_BOLD;
	attr_set(curses, (short)(coloured ? colour : 0), NULL);
}

void paint_end(void)
{
	page_show(set_attributes);
}

void paint_line(int line)
{
	bool visible = line >= 0 && line < LINES;

	at_line = visible ? line : 0;
	at_column = visible ? 0 : COLS + 1;
	if (visible)
		page_clear_line(line);
}

int paint_column(void)
{
	return at_column;
}

static void put(unsigned attributes, uint32_t code, int columns)
{
	if (at_column + MAX(columns, 1) <= COLS)
		page_add(at_line, attributes, code, columns);
	at_column += columns;
}

/* Returns the columns used. */
static int put_text(unsigned attributes, const char *text, int limit)
{
	int used = 0;

	while (*text && at_column < COLS) {
		int columns = 1;
		uint32_t code = *text >= ' ' && *text <= '~' ? (uint32_t)*text++
							     : text_next(&text, &columns);

		if (used + columns > limit)
			break;
		put(attributes, code, columns);
		used += columns;
	}
	return used;
}

void paint_text(unsigned attributes, const char *text)
{
	put_text(attributes, text, COLS);
}

void paint_format(unsigned attributes, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	paint_text(attributes, text);
}

void paint_spaces(unsigned attributes, int count)
{
	for (int i = 0; i < count; i++)
		put(attributes, ' ', 1);
}

void paint_pad_to(unsigned attributes, int column)
{
	paint_spaces(attributes, MIN(column, COLS) - at_column);
}

void paint_field(unsigned attributes, const char *text, int field_width)
{
	int room = abs(field_width);
	int before = field_width > 0 ? MAX(room - text_width(text), 0) : 0;

	paint_spaces(attributes, before);
	paint_spaces(attributes, room - before - put_text(attributes, text, room - before));
}

void paint_cell(unsigned attributes, const struct cell *cell, enum cell_style style, int width)
{
	char number[NUMBER_TEXT];

	paint_field(attributes, cell_format(cell, style, number), width);
}

void paint_coverage(const struct cell *cell)
{
	if (status_has_coverage(cell->status))
		paint_format(ATTR_PLAIN, "%5.0f", cell_percent(cell->coverage));
	else
		paint_spaces(ATTR_PLAIN, 5);
}

const char *paint_words(unsigned attributes, const char *text, int room)
{
	const char *end = text, *space = NULL;

	for (int used = 0, columns; *end; used += columns) {
		const char *after = end;

		if (*end == ' ' && end != text)
			space = end;
		text_next(&after, &columns);
		if (used + columns > room && end != text)
			break;
		end = after;
	}
	if (*end && space)
		end = space;
	paint_format(attributes, "%.*s", (int)(end - text), text);
	return end + (*end == ' ');
}

int paint_wrapped(unsigned attributes, const char *text, int line, int lines)
{
	int used = 0;

	for (; *text && used < lines; used++) {
		paint_line(line + used);
		text = paint_words(attributes, text, COLS);
	}
	return used;
}

void paint_level(unsigned attributes, int eighths)
{
	eighths = MIN(MAX(eighths, 0), 8);
	put(attributes, (uint32_t)(graphics && eighths ? 0x2580 + eighths : " _.-:=+*#"[eighths]),
	    1);
}

unsigned paint_attributes_of(const struct cell *cell)
{
	if (cell->status == STATUS_OVER_BUDGET || cell->status == STATUS_LOST ||
	    cell->status == STATUS_STARVED)
		return ATTR_FAULT;
	if (cell->status != STATUS_OK || cell->weak)
		return ATTR_DIM;
	return cell->level == LEVEL_WARN   ? ATTR_WARN
	       : cell->level == LEVEL_GOOD ? ATTR_GOOD
					   : ATTR_PLAIN;
}

const char *paint_glyph(const char *unicode, const char *ascii)
{
	return graphics ? unicode : ascii;
}

bool paint_can_dim(void)
{
	return termattrs() & A_DIM;
}
