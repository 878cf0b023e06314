#include "tui/widgets/paint.h"

#include <curses.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define CHARACTERS_PER_COLUMN 2 /* leaves room for combining marks */

/* A character and its attributes. */
struct character {
	uint32_t code : 24, attributes : 8;
};

/*
 * The text of one whole screen. Calling curses is the most expensive part of a refresh, so each
 * page is compared with the one before, and only the characters that changed are sent.
 */
struct page {
	struct character *characters;
	struct line_length {
		size_t count;
		bool uneven; /* some character is wide, or combining */
	} * lengths;
};

static struct page pages[2], *next = &pages[0], *shown = &pages[1];
static int width, height, at_line, at_column;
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
	paint_forget();
}

void paint_stop(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++) {
		free(pages[i].characters);
		free(pages[i].lengths);
		pages[i] = (struct page){ 0 };
	}
}

static size_t capacity(void)
{
	return (size_t)width * CHARACTERS_PER_COLUMN;
}

void paint_forget(void)
{
	paint_stop();
	getmaxyx(stdscr, height, width);
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
		pages[i] = (struct page){ xcalloc((size_t)height * capacity(),
						  sizeof(struct character)),
					  xcalloc((size_t)height, sizeof(struct line_length)) };
	erase();
}

int paint_width(void)
{
	return width;
}

int paint_height(void)
{
	return height;
}

void paint_begin(void)
{
	memset(next->lengths, 0, (size_t)height * sizeof(*next->lengths));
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

static void send_characters(const struct character *characters, size_t length)
{
	for (size_t i = 0; i < length;) {
		wchar_t run[256];
		int count = 0;
		unsigned attributes = characters[i].attributes;

		while (i < length && characters[i].attributes == attributes &&
		       count < (int)ARRAY_SIZE(run))
			run[count++] = (wchar_t)characters[i++].code;
		set_attributes(attributes);
		addnwstr(run, count);
	}
}

static bool same(const struct character *a, const struct character *b)
{
	return a->code == b->code && a->attributes == b->attributes;
}

static void send_line(int line)
{
	const struct character *now = next->characters + (size_t)line * capacity();
	const struct character *before = shown->characters + (size_t)line * capacity();
	struct line_length length = next->lengths[line], old = shown->lengths[line];
	/* Only where each character takes one column is its index also its place. */
	size_t comparable = length.uneven || old.uneven ? 0 : MIN(length.count, old.count);

	if (length.count == old.count && memcmp(now, before, length.count * sizeof(*now)) == 0)
		return;
	if (comparable < old.count) {
		set_attributes(ATTR_PLAIN);
		move(line, (int)comparable);
		clrtoeol();
	}
	for (size_t start = 0, end = 0; start < length.count; start = ++end) {
		while (end < length.count && (end >= comparable || !same(&now[end], &before[end])))
			end++;
		if (end > start) {
			move(line, (int)start);
			send_characters(now + start, end - start);
		}
	}
}

void paint_end(void)
{
	struct page *older = shown;

	for (int line = 0; line < height; line++)
		send_line(line);
	shown = next;
	next = older;
	refresh();
}

void paint_line(int line)
{
	bool visible = line >= 0 && line < height;

	at_line = visible ? line : 0;
	at_column = visible ? 0 : width + 1;
	if (visible)
		next->lengths[line] = (struct line_length){ 0 };
}

int paint_column(void)
{
	return at_column;
}

static void put(unsigned attributes, uint32_t code, int columns)
{
	size_t *length = &next->lengths[at_line].count;

	next->lengths[at_line].uneven |= columns != 1;
	if (at_column + MAX(columns, 1) <= width && *length < capacity())
		next->characters[(size_t)at_line * capacity() + (*length)++] =
			(struct character){ code & 0xffffff, attributes & 0xff };
	at_column += columns;
}

/* Returns the columns used. */
static int put_text(unsigned attributes, const char *text, int limit)
{
	int used = 0;

	while (*text && at_column < width) {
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
	put_text(attributes, text, width);
}

void paint_format(unsigned attributes, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	paint_text(attributes, text);
}

void paint_spaces(unsigned attributes, int count)
{
	while (count-- > 0)
		put(attributes, ' ', 1);
}

void paint_pad_to(unsigned attributes, int column)
{
	paint_spaces(attributes, MIN(column, width) - at_column);
}

void paint_field(unsigned attributes, const char *text, int field_width)
{
	int room = abs(field_width);
	int before = field_width > 0 ? MAX(room - text_width(text), 0) : 0;

	paint_spaces(attributes, before);
	paint_spaces(attributes, room - before - put_text(attributes, text, room - before));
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
		text = paint_words(attributes, text, width);
	}
	return used;
}

void paint_level(unsigned attributes, int eighths)
{
	eighths = MIN(MAX(eighths, 0), 8);
	put(attributes,
	    graphics && eighths ? 0x2580 + (uint32_t)eighths : (uint32_t) " _.-:=+*#"[eighths], 1);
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
