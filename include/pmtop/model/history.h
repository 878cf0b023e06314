/*
 * The latest frames. Only the newest is kept whole. Each of the others is kept as its difference
 * from the one after it, so a task costs nothing for as long as it sleeps. An age counts frames
 * back from the newest, which is 0.
 */
#ifndef PMTOP_MODEL_HISTORY_H
#define PMTOP_MODEL_HISTORY_H

#include "pmtop/model/frame.h"

struct history;

/* It keeps at least that many frames and at least that much time, within HISTORY_BYTES_MAX. */
struct history *history_new(size_t frames, uint64_t span_ns);
void history_free(struct history *self);

#define HISTORY_BYTES_MAX ((size_t)128 << 20)

/* Takes its own reference. */
void history_add(struct history *self, struct frame *frame);
void history_clear(struct history *self);

size_t history_count(const struct history *self);
size_t history_bytes(const struct history *self);

/* A frame that may lack its lists of rows, and lasts until the next is added; or NULL. */
const struct frame *history_head(const struct history *self, size_t age);

/* The age of a frame, or of a copy of it; or history_count() if it is not there. */
size_t history_age_of(const struct history *self, const struct frame *frame);

/* The whole frame, which the caller must unref; or NULL past the oldest. */
struct frame *history_frame(const struct history *self, size_t age);

/* For reading several frames, from newer to older. The history must not change meanwhile. */
struct history_reader;

struct history_reader *history_reader_new(const struct history *history);
void history_reader_free(struct history_reader *self);

/*
 * As history_frame(), with ages that never fall. Unless `pids` is NULL, the frame may lack all rows
 * but those of these processes, which makes it much cheaper.
 */
struct frame *history_read(struct history_reader *self, size_t age, const pid_t *pids,
			   size_t pid_count);

#endif
