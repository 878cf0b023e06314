/* The source files that have been read, for the view of source lines. Zero-initialize it. */
#ifndef PMTOP_SOURCES_SAMPLER_SOURCE_FILES_H
#define PMTOP_SOURCES_SAMPLER_SOURCE_FILES_H

#include "pmtop/symbols/object.h"

struct source_files {
	struct source_file *items;
	size_t count;
	uint64_t bytes;
};

/* Reads a file that an object names, the first time. This keeps the reference. */
struct source_text *source_files_find(struct source_files *self, struct object *object,
				      const char *path);

/* The struct can then be used again. */
void source_files_clear(struct source_files *self);

#endif
