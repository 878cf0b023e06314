#include "pmtop/symbols/source_frames.h"

#include <stdlib.h>

void source_frames_free(struct source_frames *frames)
{
	for (size_t i = 0; i < frames->count; i++) {
		free(frames->items[i].function);
		free(frames->items[i].file);
	}
	free(frames->items);
	*frames = (struct source_frames){ 0 };
}
