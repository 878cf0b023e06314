/*
 * Drawing text. A frame is built line by line, left to right, and whatever falls outside the
 * terminal is dropped, so callers need not check its size.
 */
#ifndef PMTOP_TUI_PAINT_H
#define PMTOP_TUI_PAINT_H

#include "pmtop/view/cell.h"

/* What a piece of text means. At most one colour, with any of the flags. */
enum attributes {
	ATTR_PLAIN,
	ATTR_GOOD,
	ATTR_WARN,
	ATTR_FAULT,
	ATTR_ACCENT,
	ATTR_COLOURS = 7,
	ATTR_BOLD = 8,
	ATTR_DIM = 16,
	ATTR_REVERSE = 32,
	ATTR_UNDERLINE = 64,
};

void paint_start(void);
void paint_stop(void);

/* After the terminal has changed behind our back. */
void paint_forget(void);

int paint_width(void);
int paint_height(void);

void paint_begin(void);
void paint_end(void);

/* Moves to the start of a line, and blanks it. */
void paint_line(int line);
int paint_column(void);

void paint_text(unsigned attributes, const char *text);
void paint_format(unsigned attributes, const char *format, ...) PRINTF_LIKE(2);

/* Exactly `width` columns, cut or padded. A negative width aligns left. */
void paint_field(unsigned attributes, const char *text, int width);

void paint_spaces(unsigned attributes, int count);

/* As many whole words as fit in `room` columns. Returns the rest. */
const char *paint_words(unsigned attributes, const char *text, int room);

/* Breaks at spaces, over at most `lines` lines. Returns how many it used. */
int paint_wrapped(unsigned attributes, const char *text, int line, int lines);

/* Oldest first, scaled from 0 to the largest. NaN leaves a gap. */
void paint_sparkline(unsigned attributes, const double *values, size_t count);

unsigned paint_attributes_of(const struct cell *cell);

/* The first where the terminal takes UTF-8. */
const char *paint_glyph(const char *unicode, const char *ascii);

#endif
