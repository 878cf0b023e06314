/* The text of the source files that a profile's lines are in. Zero-initialize the struct. */
#ifndef PMTOP_VIEW_SOURCE_FILE_H
#define PMTOP_VIEW_SOURCE_FILE_H

#include "pmtop/base/util.h"

struct source_file {
	char *path;
	const char *problem; /* why it has no text, or why that may not match; or NULL */
	char *text;
	const char **lines; /* safe to print; the first is line 1 */
	size_t line_count;
};

struct source_files {
	struct source_file *items;
	size_t count;
};

/* Reads the file, the first time. `object` is what was built from it. Valid until the next call. */
const struct source_file *source_files_find(struct source_files *files, const char *path,
					    const char *object);
void source_files_free(struct source_files *files);

#endif
