/*
 * The file that a recording is written to: opening it, rotating it, and noticing when it is gone.
 */
#ifndef PMTOP_SOURCES_RECORDING_RECORD_FILE_H
#define PMTOP_SOURCES_RECORDING_RECORD_FILE_H

#include "pmtop/base/error.h"

struct record_file {
	const char *path;
	int fd; /* -1 while there is no file */
	uint64_t size, size_at_open;
	uint64_t writes; /* since then, by anyone */
};

/* Without `append`, the file must be new. On failure, the file that was open stays open. */
bool record_file_open(struct record_file *self, bool append, struct error *error);
void record_file_close(struct record_file *self);

enum record_file_state {
	RECORD_FILE_INTACT,
	RECORD_FILE_RESIZED, /* by another program. `size` has been brought up to date */
	RECORD_FILE_MOVED,   /* it exists, but the path no longer leads to it */
	RECORD_FILE_GONE,
};

enum record_file_state record_file_check(struct record_file *self);

/* Writes all of the bytes, or none. */
bool record_file_append(struct record_file *self, const char *bytes, size_t length,
			struct error *error);

/* Whether rotation may replace PATH.1 to PATH.keep. Without `append`, none may exist yet. */
bool record_file_may_rotate(const struct record_file *self, unsigned keep, bool append,
			    struct error *error);

/* Renames the file to PATH.1, after PATH.1 to PATH.2 and so on, and closes it. */
bool record_file_rotate(struct record_file *self, unsigned keep, struct error *error);

/* If only a header has been written to the file, leaves it as it was before. */
void record_file_drop_lone_header(struct record_file *self);

/* Removes the file, if the path still leads to it. */
void record_file_remove(struct record_file *self);

#endif
