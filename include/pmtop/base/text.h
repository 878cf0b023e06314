/* Text that is safe to show. Strings are UTF-8 inside pmtop, whatever the locale. */
#ifndef PMTOP_BASE_TEXT_H
#define PMTOP_BASE_TEXT_H

#include "pmtop/base/util.h"

/*
 * Replaces with '?', in place, anything that a terminal or a parser could act on: control
 * characters, direction overrides and invalid UTF-8. Every name that comes from outside pmtop is
 * cleaned once, when it is read.
 */
char *text_clean(char *text);

/* Whether the locale's terminal takes UTF-8. */
bool text_unicode(void);

/*
 * Decodes the character at *text and advances past it. A character that the terminal can't show is
 * returned as '?'. Sets *columns to the character's width.
 */
uint32_t text_next(const char **text, int *columns);

int text_width(const char *text);

/* Copies as much as fits in `columns`, as the terminal can show it. Returns the width used. */
int text_fit(char *out, size_t size, const char *text, int columns);

/* text_append() is snprintf() onto the end of a string. Both truncate what doesn't fit. */
void text_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_copy(char *out, size_t size, const char *text);

/* Adds to a list of the form "a, b, c". */
void text_append_item(char *out, size_t size, const char *item);

/* Turns ASCII letters to lower case, in place. */
char *text_lower(char *text);

/* The length of the UTF-8 byte order mark that the text starts with, or 0. */
size_t text_byte_order_mark(const char *text);

/* The ending of a regular noun after this number. */
static inline const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Strips white space at both ends, in place. */
char *text_trim(char *text);

bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);

/* Compares two strings, either of which may be NULL. NULL equals only NULL. */
bool text_equal(const char *a, const char *b);

/* Whether a list with commas between its items has this one. */
bool text_lists(const char *list, const char *item);

#endif
