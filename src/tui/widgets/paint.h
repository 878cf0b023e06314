/*
 * Draws text. The screen is built line by line, from left to right. Whatever falls outside the
 * terminal is dropped, so callers need not check its size.
 */
#ifndef PMTOP_TUI_WIDGETS_PAINT_H
#define PMTOP_TUI_WIDGETS_PAINT_H

#include "pmtop/view/table/cell.h"

/* How text is shown: at most one colour, named for its meaning, with any of the flags. */
enum attributes {
	ATTR_PLAIN,
	ATTR_GOOD,
	ATTR_WARN,
	ATTR_FAULT,
	ATTR_ACCENT,
	ATTR_MATCH,
	ATTR_COLOURS = 7,
	ATTR_BOLD = 8,
	ATTR_DIM = 16,
	ATTR_REVERSE = 32,
	ATTR_UNDERLINE = 64,
};

void paint_start(void);

int paint_width(void);
int paint_height(void);

void paint_begin(void);
void paint_end(void);

/* Moves to the start of a line, and blanks it. */
void paint_line(int line);
int paint_column(void);

void paint_text(unsigned attributes, const char *text);
void paint_format(unsigned attributes, const char *format, ...) PRINTF_LIKE(2);

/* Draws exactly `width` columns, truncated or padded. A negative width aligns left. */
void paint_field(unsigned attributes, const char *text, int width);
void paint_cell(unsigned attributes, const struct cell *cell, enum cell_style style, int width);

/* A cell's coverage, for a column of COV%. */
void paint_coverage(const struct cell *cell);

void paint_spaces(unsigned attributes, int count);
void paint_pad_to(unsigned attributes, int column);

/* Draws as many whole words as fit in `room` columns. Returns the rest of the text. */
const char *paint_words(unsigned attributes, const char *text, int room);

/* Draws text wrapped at spaces, on at most `lines` lines. Returns how many it used. */
int paint_wrapped(unsigned attributes, const char *text, int line, int lines);

/* Draws one column, filled from below to so many eighths of its height. */
void paint_level(unsigned attributes, int eighths);

unsigned paint_attributes_of(const struct cell *cell);

/* Returns `unicode` if the terminal can show it, and `ascii` otherwise. */
const char *paint_glyph(const char *unicode, const char *ascii);

bool paint_can_dim(void);

#endif
