/* Reads a recording in either direction, in memory that doesn't grow with its length. */
#ifndef PMTOP_SOURCES_RECORDING_READER_H
#define PMTOP_SOURCES_RECORDING_READER_H

#include "pmtop/base/timespan.h"
#include "pmtop/model/frame.h"
#include "pmtop/model/settings.h"
#include "pmtop/sources/recording/json_split.h"

struct reader;

/* The reader starts before the first frame. The path must outlive it. */
struct reader *reader_new(const char *path, struct error *error);
void reader_free(struct reader *self);

/*
 * A new reader of the same file, whatever has become of its name. Any thread may call it. Returns
 * NULL if no descriptor is free.
 */
struct reader *reader_open_again(const struct reader *self);

/* "host, Linux 6.1.0, GenuineIntel-6-55-4", or "" if the header is lost. */
const char *reader_machine(const struct reader *self);

/* The recording's first header, or NULL if that is lost. */
const json_t *reader_header(const struct reader *self);

/* What the last frame's line says was watched, for sources/recording/target_codec.h; or NULL. */
const json_t *reader_target(const struct reader *self);

/* The text of the frame that was just read. It lasts until the reader moves. */
struct json_text reader_line(const struct reader *self);

/* Whether that frame has all its sleepers, and they are not among the rows of its text. */
bool reader_listed_sleepers(const struct reader *self);

/* Adds NAME=FORMULA to each frame read from now on. */
void reader_add_metric(struct reader *self, const char *definition);

/* From now on, frames have a total but no rows and no stacks. That is several times faster. */
void reader_skip_rows(struct reader *self);

/* Moves on or back, and returns the frame there. At either end it stays, and returns NULL. */
struct frame *reader_step(struct reader *self, bool forward);

/* The recording's times when it was first asked. They belong to the reader, and never change. */
const struct timespan *reader_span(struct reader *self);

/* Moves to just before the first frame at or after a position; or to the end. */
void reader_seek(struct reader *self, uint64_t position);

/* Overrides these settings with the view that was recorded with the last frame read. */
void reader_view(const struct reader *self, struct settings *view);

/* Takes a warning about data that was skipped while reading forward since the last call, if any. */
bool reader_warning(struct reader *self, struct error *warning);

#endif
