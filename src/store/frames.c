#include "pmtop/store/frames.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "pmtop/base/alloc.h"

#define MAGIC "\x28\xb5\x2f\xfd"
#define MAGIC_SIZE 4
#define CHUNK 16384

struct frames {
	int fd;
	ZSTD_DCtx *decoder;
};

struct frames *frames_new(int fd)
{
	struct frames *frames = xcalloc(1, sizeof(*frames));

	*frames = (struct frames){ fd, ZSTD_createDCtx() };
	return frames;
}

void frames_free(struct frames *frames)
{
	if (!frames)
		return;
	ZSTD_freeDCtx(frames->decoder);
	close(frames->fd);
	free(frames);
}

off_t frames_size(const struct frames *frames)
{
	struct stat status;

	return fstat(frames->fd, &status) ? 0 : status.st_size;
}

static bool claims_too_much(const ZSTD_inBuffer *in)
{
	unsigned long long size = ZSTD_getFrameContentSize(in->src, in->size);

	return size < ZSTD_CONTENTSIZE_ERROR && size > FRAME_TEXT_MAX;
}

static bool decode(struct frames *frames, off_t start, struct frame *frame, bool *oversized)
{
	char chunk[CHUNK];
	ZSTD_inBuffer in = { chunk, 0, 0 };
	ZSTD_outBuffer out = { NULL, 0, 0 };
	off_t next = start;
	size_t left = 1;

	ZSTD_DCtx_reset(frames->decoder, ZSTD_reset_session_only);
	while (left && !ZSTD_isError(left)) {
		if (in.pos == in.size && (out.pos < out.size || !out.size)) {
			ssize_t got = pread(frames->fd, chunk, sizeof(chunk), next);

			if (got <= 0)
				break;
			in = (ZSTD_inBuffer){ chunk, (size_t)got, 0 };
			next += got;
		}
		if (out.pos > FRAME_TEXT_MAX || (!out.size && claims_too_much(&in))) {
			*oversized = true;
			break;
		}
		if (out.pos == out.size) {
			out.size = MIN(MAX(out.size * 4, CHUNK), FRAME_TEXT_MAX + 1);
			out.dst = xresize(out.dst, out.size + 1, 1);
		}
		left = ZSTD_decompressStream(frames->decoder, &out, &in);
	}
	if (left) {
		free(out.dst);
		return false;
	}
	*frame = (struct frame){ start, next - (off_t)(in.size - in.pos), out.dst, out.pos };
	frame->text[out.pos] = '\0';
	return true;
}

/* Frames are found by their magic number, and proved by their checksum. */
bool frames_after(struct frames *frames, off_t from, off_t limit, struct frame *frame,
		  bool *oversized)
{
	char chunk[CHUNK];

	for (ssize_t got;
	     from < limit && (got = pread(frames->fd, chunk, sizeof(chunk), from)) >= MAGIC_SIZE;
	     from += got - MAGIC_SIZE + 1)
		for (const char *at = chunk;
		     (at = memmem(at, (size_t)(chunk + got - at), MAGIC, MAGIC_SIZE)); at++)
			if (from + (at - chunk) < limit &&
			    decode(frames, from + (at - chunk), frame, oversized))
				return true;
	return false;
}

bool frames_before(struct frames *frames, off_t offset, struct frame *frame)
{
	char chunk[CHUNK + MAGIC_SIZE - 1];
	bool ignored;

	while (offset > 0) {
		off_t from = MAX(offset - CHUNK, 0);
		ssize_t got = pread(frames->fd, chunk, sizeof(chunk), from);

		for (off_t at = MIN(offset - from - 1, got - MAGIC_SIZE); at >= 0; at--)
			if (memcmp(chunk + at, MAGIC, MAGIC_SIZE) == 0 &&
			    decode(frames, from + at, frame, &ignored))
				return true;
		offset = from;
	}
	return false;
}
