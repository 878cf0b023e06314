/* Frames on their way from the engine to the history. Zero-initialize the struct. */
#ifndef PMTOP_MODEL_FRAME_QUEUE_H
#define PMTOP_MODEL_FRAME_QUEUE_H

#include "pmtop/model/frame.h"

/* If the screen takes none for this long, as when its terminal is stopped, the oldest are lost. */
#define FRAME_QUEUE_MAX 128

struct frame_queue {
	struct frame *frames[FRAME_QUEUE_MAX]; /* oldest first */
	size_t count;
	bool restart; /* they don't follow the earlier ones, as a replay has jumped */
};

/* Takes its own reference. */
void frame_queue_add(struct frame_queue *self, struct frame *frame);

/* Moves all of `later` to the end of `self`. */
void frame_queue_join(struct frame_queue *self, struct frame_queue *later);

void frame_queue_clear(struct frame_queue *self);

#endif
