/* Frames to and from the JSON of a recording. doc/recording.md gives the format. */
#ifndef PMTOP_SOURCES_RECORDING_CODEC_H
#define PMTOP_SOURCES_RECORDING_CODEC_H

#include <jansson.h>

#include "pmtop/model/frame.h"
#include "pmtop/model/recorded_target.h"
#include "pmtop/model/settings.h"
#include "pmtop/sources/recording/json_split.h"
#include "sources/recording/sleepers.h"

#define RECORDING_VERSION 1

/* What a line says about its place in the file. */
struct line_place {
	uint64_t missed_intervals; /* just before it */
	/* The lines in this many bytes before it are in order of time. The first has
	 * `ordered_since_ns`. */
	uint64_t ordered_bytes, ordered_since_ns;
	const struct sleepers_change *sleepers; /* NULL if they are among its rows, or unknown */
	enum target_kind target;		/* of the run that it is part of */
};

/* Prints a frame as one line, with the rows that the view selects. */
void encode_frame(FILE *file, const struct frame *frame, const struct settings *view,
		  const struct line_place *place);

/* Prints a line of another recording, with its new place. */
void encode_copy(FILE *file, struct json_text line, const struct line_place *place);

enum line_list {
	LIST_ROWS,
	LIST_CPUS,
	LIST_CGROUPS,
	LIST_AGGREGATE_TOTALS,
	LIST_NAMES,
	LIST_NODES,
	LIST_SLEEPERS,
	LIST_CORRECTIONS,
	LIST_COUNT
};

/* A line, parsed except for its long lists. Those point into its text. */
struct parsed_line {
	json_t *head; /* the caller's to free */
	struct json_text lists[LIST_COUNT];
};

/* Returns false for text that is no JSON object, or is too large. */
bool decode_line(struct json_text text, struct parsed_line *line);

/*
 * Both return NULL for JSON that is not what encode_frame() writes. `metrics` are more
 * NAME=FORMULA to add; events that they name and the recording lacks become unsupported. A frame is
 * also refused if its rows would take more than `memory_max` bytes. It lacks its sleepers, of which
 * the caller gets the line's account to free.
 */
struct layout *decode_layout(const json_t *json, char *const *metrics, size_t metric_count);
struct frame *decode_frame(const struct parsed_line *line, struct layout *layout, size_t memory_max,
			   struct sleepers_change *sleepers, struct error *error);

/* Overrides these settings with the view that was shown when the line was recorded. */
void decode_view(const json_t *line, struct settings *view);

/* Whether a line that is recorded with this view has the tasks that did not run among its rows. */
static inline bool rows_have_sleepers(const struct settings *view)
{
	return view->idle || !row_by_kinds[view->by].single_task;
}

#endif
