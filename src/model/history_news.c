#include "pmtop/model/history_news.h"

#include <string.h>

void history_news_add(struct history_news *self, struct frame *frame)
{
	if (self->count == HISTORY_NEWS_MAX) {
		frame_unref(self->frames[0]);
		memmove(self->frames, self->frames + 1, --self->count * sizeof(*self->frames));
	}
	self->frames[self->count++] = frame_ref(frame);
}

void history_news_join(struct history_news *self, struct history_news *later)
{
	if (later->restart) {
		history_news_clear(self);
		self->restart = true;
	}
	for (size_t i = 0; i < later->count; i++)
		history_news_add(self, later->frames[i]);
	history_news_clear(later);
}

void history_news_clear(struct history_news *self)
{
	while (self->count)
		frame_unref(self->frames[--self->count]);
	self->restart = false;
}
