/* A file of zstd frames, any of which may be torn or damaged. It needs no index. */
#ifndef PMTOP_STORE_FRAMES_H
#define PMTOP_STORE_FRAMES_H

#include <sys/types.h>

#include "pmtop/base/util.h"

#define FRAME_TEXT_MAX ((size_t)64 << 20)

struct frame {
	off_t start, end;
	char *text; /* with a NUL after it; the caller frees it */
	size_t length;
};

struct frames;

/* Takes over the descriptor. */
struct frames *frames_new(int fd);
void frames_free(struct frames *frames);

off_t frames_size(const struct frames *frames);

/* The first intact frame that starts in [from, limit). *oversized is set if one was too large. */
bool frames_after(struct frames *frames, off_t from, off_t limit, struct frame *frame,
		  bool *oversized);

/* The last intact frame that starts before an offset. */
bool frames_before(struct frames *frames, off_t offset, struct frame *frame);

#endif
