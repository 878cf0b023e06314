/*
 * Where printed output goes: a stream, or a file that each piece replaces. What a file held
 * before stays until there is a piece to take its place, so a run that fails early loses nothing.
 */
#ifndef PMTOP_OUTPUT_DESTINATION_H
#define PMTOP_OUTPUT_DESTINATION_H

#include <stdio.h>
#include <sys/types.h>

#include "pmtop/base/error.h"

struct destination {
	const char *path; /* NULL for a descriptor, such as standard output */
	bool replaces;	  /* each piece is a whole file */
	char heading[64]; /* the caller's text to go before the next piece */
	/* Private. */
	FILE *stream;
	struct writer *writer; /* NULL unless the stream is written in the background */
	off_t size;	       /* of a regular file, before the piece; or -1 */
	bool removed, holds_earlier;
	ino_t inode; /* of the file that was last put in place */
	char *text;  /* the piece that is being printed to memory */
	size_t length;
};

struct destination_options {
	bool replaces;	 /* a regular file, that is; anything else is written to as a stream */
	bool never_wait; /* for the reader of a pipe or a terminal */
	bool appends;
	int descriptor; /* where no path is given, and not standard output; or 0 */
};

bool destination_open(struct destination *self, const char *path,
		      const struct destination_options *options, struct error *error);

/* Whether the reader is so far behind that the next piece should be left out. */
bool destination_is_behind(const struct destination *self);

/* Returns a stream to print one piece to. */
FILE *destination_begin(struct destination *self);

/*
 * Ends the piece, and writes it unless `discard`. Fails as in base/safe_path.h, and a later piece
 * may then succeed. Sets *taken if the file that it last wrote has been removed or replaced.
 */
int destination_end(struct destination *self, FILE *piece, bool discard, bool *taken);

/* For a run that succeeded, perhaps with no piece. Returns 0 or -errno. */
int destination_drop_earlier(struct destination *self);

/* Waits until all is written. Returns 0 or -errno. */
int destination_close(struct destination *self);

#endif
