/* The text of a source file that a profile's lines are in. Immutable, and shared by profiles. */
#ifndef PMTOP_MODEL_SOURCE_TEXT_H
#define PMTOP_MODEL_SOURCE_TEXT_H

#include "pmtop/base/util.h"

struct source_text {
	_Atomic size_t references;
	char *problem; /* why it has no lines, or why they may not match; or NULL */
	char *text;
	const char **lines; /* safe to print; the first is line 1 */
	size_t line_count;
};

/* `bytes` ends in a NUL after `length`. */
struct source_text *source_text_new(const char *bytes, size_t length, const char *problem);

/* Both take NULL. */
struct source_text *source_text_ref(struct source_text *self);
void source_text_unref(struct source_text *self);

/* Whether a source file is the system's or a package manager's, and so not the user's own. */
bool source_is_library(const char *path);

#endif
