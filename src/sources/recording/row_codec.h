/* Rows in a recording. */
#ifndef PMTOP_SOURCES_RECORDING_ROW_CODEC_H
#define PMTOP_SOURCES_RECORDING_ROW_CODEC_H

#include <jansson.h>

#include "pmtop/model/frame.h"

/* A sleeper is written with no frame, as its row holds for many; see row_reading(). */
json_t *encode_row(const struct frame *frame, const struct row *row, size_t cmdline_max);

struct row_context {
	const struct layout *layout;
	size_t slots; /* in the recording */
	bool sleeper;
	const struct row *before; /* may be NULL. A process's threads share its command line */
};

/* Returns NULL, and the key of the value that is wrong in *wrong, if it is malformed. */
struct row *decode_row(const json_t *json, struct row_context context, const char **wrong);

#endif
