#include "pmtop/model/frame_queue.h"

#include <string.h>

void frame_queue_add(struct frame_queue *self, struct frame *frame)
{
	if (self->count == FRAME_QUEUE_MAX) {
		frame_unref(self->frames[0]);
		memmove(self->frames, self->frames + 1, --self->count * sizeof(*self->frames));
	}
	self->frames[self->count++] = frame_ref(frame);
}

void frame_queue_join(struct frame_queue *self, struct frame_queue *later)
{
	if (later->restart) {
		frame_queue_clear(self);
		self->restart = true;
	}
	for (size_t i = 0; i < later->count; i++)
		frame_queue_add(self, later->frames[i]);
	frame_queue_clear(later);
}

void frame_queue_clear(struct frame_queue *self)
{
	while (self->count)
		frame_unref(self->frames[--self->count]);
	self->restart = false;
}
