/* Frames on their way from the engine to the history. Zero-initialize the struct. */
#ifndef PMTOP_MODEL_HISTORY_NEWS_H
#define PMTOP_MODEL_HISTORY_NEWS_H

#include "pmtop/model/frame.h"

/* If the screen takes none for this long, as when its terminal is stopped, the oldest are lost. */
#define HISTORY_NEWS_MAX 128

struct history_news {
	struct frame *frames[HISTORY_NEWS_MAX]; /* oldest first */
	size_t count;
	bool restart; /* they don't follow the earlier ones, as a replay has jumped */
};

/* Takes its own reference. */
void history_news_add(struct history_news *self, struct frame *frame);

/* Moves all of `later` to the end of `self`. */
void history_news_join(struct history_news *self, struct history_news *later);

void history_news_clear(struct history_news *self);

#endif
