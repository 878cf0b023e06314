/* The latest frames, in bounded memory. */
#ifndef PMTOP_MODEL_HISTORY_H
#define PMTOP_MODEL_HISTORY_H

#include "pmtop/model/frame.h"

#define HISTORY_MAX 600

struct history {
	struct frame *frames[HISTORY_MAX]; /* a ring */
	size_t bytes[HISTORY_MAX];
	size_t oldest, count, total_bytes;
};

struct history *history_new(void);
void history_free(struct history *history);

/* The copy shares the frames. NULL gives NULL. */
struct history *history_copy(const struct history *history);

void history_add(struct history *history, struct frame *frame);
void history_clear(struct history *history);

/* 0 is the newest. NULL past the oldest. */
struct frame *history_at(const struct history *history, size_t age);

#endif
