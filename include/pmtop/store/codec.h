/* Frames to and from the JSON of a recording. doc/recording.md gives the format. */
#ifndef PMTOP_STORE_CODEC_H
#define PMTOP_STORE_CODEC_H

#include <jansson.h>

#include "pmtop/model/frame.h"
#include "pmtop/model/settings.h"

#define RECORDING_VERSION 1

/* What a line says about its place in the file. */
struct line_place {
	uint64_t missed_intervals; /* just before it */
	/* The lines in this many bytes before it are in order of time. The first has
	 * `ordered_since_ns`. */
	uint64_t ordered_bytes, ordered_since_ns;
};

/*
 * Prints a frame as one line, with the rows that the view selects. Sleeping tasks are written only
 * if the view shows them or adds them up.
 */
void encode_frame(FILE *file, const struct frame *frame, const struct settings *view,
		  const struct line_place *place);

/*
 * Both return NULL for JSON that is not what encode_frame() writes. `metrics` are more
 * NAME=FORMULA to add; events that they name and the recording lacks become unsupported.
 */
struct layout *decode_layout(const json_t *json, char *const *metrics, size_t metric_count);
struct frame *decode_frame(const json_t *line, struct layout *layout);

/* Overrides these settings with the view that was shown when the line was recorded. */
void decode_view(const json_t *line, struct settings *view);

#endif
