#include "pmtop/tui/paint.h"

#include <curses.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define PIECES_A_COLUMN 2 /* leaves room for combining marks */

/* A character and its ink. */
struct piece {
	uint32_t code : 24, ink : 8;
};

/* Going through curses is the dearest part of a refresh, so lines that stay the same never do. */
struct frame {
	struct piece *pieces;
	size_t *lengths;
};

static struct frame frames[2], *next = &frames[0], *shown = &frames[1];
static int width, height, at_line, at_column;
static bool coloured;

void paint_start(void)
{
	static const short colours[] = { [INK_GOOD] = COLOR_GREEN,
					 [INK_WARN] = COLOR_YELLOW,
					 [INK_FAULT] = COLOR_RED,
					 [INK_ACCENT] = COLOR_CYAN };
	const char *no_colour = getenv("NO_COLOR");

	coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK;

	short background = coloured && use_default_colors() == OK ? -1 : COLOR_BLACK;

	for (short pair = INK_GOOD; coloured && pair <= INK_ACCENT; pair++)
		init_pair(pair, colours[pair], background);
	paint_forget();
}

void paint_stop(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		free(frames[i].pieces);
		free(frames[i].lengths);
		frames[i] = (struct frame){ 0 };
	}
}

static size_t capacity(void)
{
	return (size_t)width * PIECES_A_COLUMN;
}

void paint_forget(void)
{
	paint_stop();
	getmaxyx(stdscr, height, width);
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		frames[i] =
			(struct frame){ xcalloc((size_t)height * capacity(), sizeof(struct piece)),
					xcalloc((size_t)height, sizeof(size_t)) };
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

void paint_begin_frame(void)
{
	memset(next->lengths, 0, (size_t)height * sizeof(size_t));
}

static void set_ink(unsigned ink)
{
	unsigned colour = ink & INK_COLOURS;
	attr_t attributes = (ink & INK_BOLD ? A_BOLD : 0) | (ink & INK_DIM ? A_DIM : 0) |
			    (ink & INK_REVERSE ? A_REVERSE : 0) |
			    (ink & INK_UNDERLINE ? A_UNDERLINE : 0);

	if (!coloured && (colour == INK_WARN || colour == INK_FAULT) && !(ink & INK_DIM))
		attributes |= A_BOLD;
	attr_set(attributes, (short)(coloured ? colour : 0), NULL);
}

static void send_line(int line, const struct piece *pieces, size_t length)
{
	set_ink(INK_PLAIN);
	move(line, 0);
	clrtoeol();
	for (size_t i = 0; i < length;) {
		wchar_t run[256];
		int count = 0;
		unsigned ink = pieces[i].ink;

		while (i < length && pieces[i].ink == ink && count < (int)ARRAY_SIZE(run))
			run[count++] = (wchar_t)pieces[i++].code;
		set_ink(ink);
		addnwstr(run, count);
	}
}

void paint_end_frame(void)
{
	struct frame *older = shown;

	for (int line = 0; line < height; line++) {
		size_t start = (size_t)line * capacity(), length = next->lengths[line];

		if (length != shown->lengths[line] ||
		    memcmp(next->pieces + start, shown->pieces + start,
			   length * sizeof(struct piece)) != 0)
			send_line(line, next->pieces + start, length);
	}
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
		next->lengths[line] = 0;
}

int paint_column(void)
{
	return at_column;
}

static void put(unsigned ink, uint32_t code, int columns)
{
	size_t *length = &next->lengths[at_line];

	if (at_column + MAX(columns, 1) <= width && *length < capacity())
		next->pieces[(size_t)at_line * capacity() + (*length)++] =
			(struct piece){ code & 0xffffff, ink & 0xff };
	at_column += columns;
}

/* Returns the columns used. */
static int put_text(unsigned ink, const char *text, int limit)
{
	int used = 0;

	while (*text && at_column < width) {
		int columns = 1;
		uint32_t code = *text >= ' ' && *text <= '~' ? (uint32_t)*text++
							     : text_next(&text, &columns);

		if (used + columns > limit)
			break;
		put(ink, code, columns);
		used += columns;
	}
	return used;
}

void paint_text(unsigned ink, const char *text)
{
	put_text(ink, text, width);
}

void paint_format(unsigned ink, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	paint_text(ink, text);
}

void paint_spaces(unsigned ink, int count)
{
	while (count-- > 0)
		put(ink, ' ', 1);
}

void paint_field(unsigned ink, const char *text, int field_width)
{
	int room = abs(field_width);
	int before = field_width > 0 ? MAX(room - text_width(text), 0) : 0;

	paint_spaces(ink, before);
	paint_spaces(ink, room - before - put_text(ink, text, room - before));
}

const char *paint_words(unsigned ink, const char *text, int room)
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
	paint_format(ink, "%.*s", (int)(end - text), text);
	return end + (*end == ' ');
}

int paint_wrapped(unsigned ink, const char *text, int line, int lines)
{
	int used = 0;

	for (; *text && used < lines; used++) {
		paint_line(line + used);
		text = paint_words(ink, text, width);
	}
	return used;
}

void paint_sparkline(unsigned ink, const double *values, size_t count)
{
	double top = 0;

	for (size_t i = 0; i < count; i++)
		top = fmax(top, values[i]);
	for (size_t i = 0; i < count; i++) {
		unsigned step =
			top > 0 && values[i] > 0 ? (unsigned)(values[i] / top * 7 + 0.5) : 0;

		put(ink,
		    isnan(values[i]) ? ' '
		    : text_unicode() ? 0x2581 + step
				     : (uint32_t) "_.-:=+*#"[step],
		    1);
	}
}

unsigned paint_ink_of(const struct cell *cell)
{
	if (cell->status == STATUS_OVER_BUDGET || cell->status == STATUS_LOST ||
	    cell->status == STATUS_STARVED)
		return INK_FAULT;
	if (cell->status != STATUS_OK || cell->weak)
		return INK_DIM;
	return cell->level == LEVEL_WARN   ? INK_WARN
	       : cell->level == LEVEL_GOOD ? INK_GOOD
					   : INK_PLAIN;
}

const char *paint_glyph(const char *unicode, const char *ascii)
{
	return text_unicode() ? unicode : ascii;
}
