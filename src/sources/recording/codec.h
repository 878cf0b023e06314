/* Frames to and from the JSON of a recording. doc/recording.md gives the format. */
#ifndef PMTOP_SOURCES_RECORDING_CODEC_H
#define PMTOP_SOURCES_RECORDING_CODEC_H

#include <jansson.h>

#include "pmtop/model/frame.h"
#include "pmtop/model/recorded_target.h"
#include "pmtop/model/settings.h"
#include "pmtop/sources/recording/json_split.h"
#include "sources/recording/key_table.h"
#include "sources/recording/listing_codec.h"
#include "sources/recording/sleepers.h"

#define RECORDING_VERSION 1

/* Each thread's row has its process's command line, so a few long ones could fill a frame. */
#define CMDLINES_MAX ((size_t)4 << 20)

/* What a line says about its place in the file. */
struct line_place {
	uint64_t missed_intervals; /* just before it */
	/* The lines in this many bytes before it are in order of time. The first has
	 * `ordered_since_ns`. */
	uint64_t ordered_bytes, ordered_since_ns;
	const struct sleepers_change *sleepers; /* NULL if they are among its rows, or unknown */
	enum target_kind target;		/* of the run that it is part of */
	const struct listings *listings;	/* of its profile; or NULL */
	const struct known_listings *written;	/* in the lines before it */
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
	LIST_FRAMES,
	LIST_LISTINGS,
	LIST_TEXTS,
	LIST_PLACES,
	LIST_NODE_PLACES,
	LIST_CORRECTION_PLACES,
	LIST_INLINED_CORRECTIONS,
	LIST_OBJECTS,
	LIST_COUNT
};

extern const char *const list_keys[LIST_COUNT];

/* A line, parsed except for its long lists. Those point into its text. */
struct parsed_line {
	json_t *head; /* the caller's to free */
	struct json_text lists[LIST_COUNT];
};

/* Returns false for text that is no JSON object, or is too large. */
bool decode_line(struct json_text text, struct parsed_line *line);

/*
 * Returns NULL for JSON that is not what encode_frame() writes, or whose rows would take more than
 * `memory_max` bytes. The frame lacks its sleepers. The caller frees what the line says of them.
 */
struct frame *decode_frame(const struct parsed_line *line, struct layout *layout, size_t memory_max,
			   struct sleepers_change *sleepers, struct error *error);

/* Overrides these settings with the view that was shown when the line was recorded. */
void decode_view(const json_t *line, struct settings *view);

/* A line without its long lists. The second returns the key of a value that is wrong, or NULL. */
json_t *encode_head(const struct frame *frame, const struct settings *view,
		    const struct line_place *place);
const char *decode_head(const json_t *line, struct frame *frame);

/* The key "set" of a line: an event set and its layout. */
json_t *encode_layout(const struct layout *layout);

/*
 * NULL if it is malformed. `metrics` are more NAME=FORMULA to add; events that they name and the
 * recording lacks become unsupported, in slots after the recorded ones.
 */
struct layout *decode_layout(const json_t *json, char *const *metrics, size_t metric_count);

/* How many counts each row of the line has. */
size_t head_slot_count(const json_t *line);

/* The key "target": which tasks were watched. NULL for TARGET_UNKNOWN. */
json_t *encode_target(enum target_kind kind, const struct selection *selection);

/* If `json` is NULL or malformed, the frame says what it can. The caller clears the result. */
struct recorded_target decode_target(const json_t *json, const struct frame *frame);

/* The key "usage". A malformed one gives NULL, and the rest of the interval is still good. */
json_t *encode_usage(const struct machine_usage *usage);
struct machine_usage *decode_usage(const json_t *json);

/* Prints the keys that a profile adds to its frame's line, each after a comma. */
void encode_profile(FILE *file, const struct profile *profile);

/* Gives a frame its profile. Returns the key of a value that is wrong or too large, or NULL. */
const char *decode_profile(const struct parsed_line *line, struct frame *frame, size_t memory_max);

/* The keys that change when a line is copied: of struct line_place, and struct sleepers_change. */
extern const struct key order_keys[], sleepers_keys[];

/* Whether a line that is recorded with this view has the tasks that did not run among its rows. */
static inline bool rows_have_sleepers(const struct settings *view)
{
	return view->idle || !row_by_kinds[view->by].single_task;
}

#endif
