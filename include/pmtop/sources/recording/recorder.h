/* Writes a recording: one zstd frame, in one write, for each frame. */
#ifndef PMTOP_SOURCES_RECORDING_RECORDER_H
#define PMTOP_SOURCES_RECORDING_RECORDER_H

#include "pmtop/model/frame.h"
#include "pmtop/model/recorded_target.h"
#include "pmtop/model/settings.h"
#include "pmtop/sources/recording/json_split.h"

struct recorder_options {
	const char *path;
	bool append;	       /* to a recording that is there, instead of refusing */
	uint64_t max_size;     /* of one file; 0 for no limit */
	unsigned keep;	       /* full files, as PATH.1 and on */
	bool repeat_warnings;  /* at each lost frame, for a screen on which they are soon gone */
	const char *cpu_id;    /* NULL for an excerpt, which is not of this machine */
	bool lacks_start;      /* an excerpt that leaves out the first intervals */
	const json_t *machine; /* of an excerpt, from its original's header; may be NULL */
	enum target_kind target;
};

struct recorder;

/* The options' text must outlive it. */
struct recorder *recorder_new(const struct recorder_options *options, struct error *error);

/* A new file that got no frame is removed. */
void recorder_free(struct recorder *self);

/*
 * Writes the rows that the view selects. Returns false if the frame is lost, as on a full disk.
 * The next one that can be written marks the gap.
 */
bool recorder_write(struct recorder *self, const struct frame *frame, const struct settings *view);

/*
 * Writes the line of another recording that holds this frame. Only its place in the file changes,
 * and with `list_sleepers` how they are written, as the line that it builds on may be left out.
 */
bool recorder_copy(struct recorder *self, struct json_text line, const struct frame *frame,
		   bool list_sleepers, struct error *error);

/* Takes news about the file, such as the start or the end of a gap, if there is any. */
bool recorder_take_warning(struct recorder *self, struct error *warning);

/* Fails if any frame was lost. */
bool recorder_check_complete(const struct recorder *self, struct error *error);

#endif
