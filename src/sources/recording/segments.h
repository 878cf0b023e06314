/*
 * Divides a recording into segments whose frames are in order of time, without reading all of it.
 * A new one starts at each header, and wherever the clock was set back. Files that were joined are
 * put in order of time, unless they overlap. Those of one file stay in the order they were written.
 */
#ifndef PMTOP_SOURCES_RECORDING_SEGMENTS_H
#define PMTOP_SOURCES_RECORDING_SEGMENTS_H

#include "pmtop/base/timespan.h"
#include "sources/recording/lines.h"

enum line_type {
	LINE_OTHER,
	LINE_HEADER,
	LINE_FRAME
};

/* From the value of a line's key "type". */
enum line_type line_type_of(const json_t *type);

struct segment_extent {
	struct line_address start, end; /* the end is not part of it */
};

/* There is at least one, even in a file without frames. Both arrays are in the order of playing. */
struct segments {
	struct timespan span;
	struct time_segment *times;
	struct segment_extent *extents;
};

/* Both leave `lines` at any place. */
void segments_find(struct segments *self, struct lines *lines);

/* The address of the segment's first frame at or after a time, or else of the segment's end. */
struct line_address segments_search(const struct segment_extent *extent, struct lines *lines,
				    uint64_t time_ns);

void segments_free(struct segments *self);

#endif
