/* Moves through the lines of a file of zstd frames, in either direction. */
#ifndef PMTOP_SOURCES_RECORDING_LINES_H
#define PMTOP_SOURCES_RECORDING_LINES_H

#include "pmtop/sources/recording/json_split.h"
#include "sources/recording/zstd_file.h"

struct line_address {
	off_t zstd_start; /* where its zstd frame starts */
	size_t offset;	  /* in that frame's text */
};

#define LINES_END ((struct line_address){ INT64_MAX, 0 })

/* Bytes that hold no frame that can be read. */
struct skipped_bytes {
	off_t from, to;
	bool oversized; /* a frame there decodes beyond the limit */
};

/* Only `file` needs to be set at first. */
struct lines {
	struct zstd_file *file;
	struct zstd_frame current;
	size_t start, end;	      /* of the line. They are equal between two lines */
	struct skipped_bytes skipped; /* the last that were passed going forward */
};

void lines_free(struct lines *self);

/* Both return false at an end of the file. */
bool lines_next(struct lines *self);
bool lines_previous(struct lines *self);

struct json_text lines_text(const struct lines *self);
struct line_address lines_address(const struct lines *self);

/* Moves to just before a line. With an offset of 0, `zstd_start` may be any place in the file. */
void lines_seek(struct lines *self, struct line_address address);

bool line_address_before(struct line_address a, struct line_address b);

#endif
