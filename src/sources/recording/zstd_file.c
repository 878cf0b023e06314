#include "sources/recording/zstd_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "pmtop/base/alloc.h"

#define MAGIC "\x28\xb5\x2f\xfd"
#define MAGIC_SIZE 4
#define CHUNK 16384

struct zstd_file {
	int fd;
	ZSTD_DCtx *decoder;
};

struct zstd_file *zstd_file_new(int fd)
{
	struct zstd_file *file = xcalloc(1, sizeof(*file));

	*file = (struct zstd_file){ fd, ZSTD_createDCtx() };
	return file;
}

struct zstd_file *zstd_file_copy(const struct zstd_file *file)
{
	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? NULL : zstd_file_new(fd);
}

void zstd_file_free(struct zstd_file *file)
{
	if (!file)
		return;
	ZSTD_freeDCtx(file->decoder);
	close(file->fd);
	free(file);
}

off_t zstd_file_size(const struct zstd_file *file)
{
	struct stat status;

	return fstat(file->fd, &status) ? 0 : status.st_size;
}

static bool claims_too_much(const ZSTD_inBuffer *in)
{
	unsigned long long size = ZSTD_getFrameContentSize(in->src, in->size);

	return size < ZSTD_CONTENTSIZE_ERROR && size > ZSTD_FRAME_TEXT_MAX;
}

static bool decode(struct zstd_file *file, off_t start, struct zstd_frame *frame, bool *oversized)
{
	char chunk[CHUNK];
	ZSTD_inBuffer in = { chunk, 0, 0 };
	ZSTD_outBuffer out = { NULL, 0, 0 };
	off_t next = start;
	size_t left = 1;

	ZSTD_DCtx_reset(file->decoder, ZSTD_reset_session_only);
	while (left && !ZSTD_isError(left)) {
		if (in.pos == in.size && (out.pos < out.size || !out.size)) {
			ssize_t got = pread(file->fd, chunk, sizeof(chunk), next);

			if (got <= 0)
				break;
			in = (ZSTD_inBuffer){ chunk, (size_t)got, 0 };
			next += got;
		}
		if (out.pos > ZSTD_FRAME_TEXT_MAX || (!out.size && claims_too_much(&in))) {
			*oversized = true;
			break;
		}
		if (out.pos == out.size) {
			out.size = MIN(MAX(out.size * 4, CHUNK), ZSTD_FRAME_TEXT_MAX + 1);
			out.dst = xresize(out.dst, out.size + 1, 1);
		}
		left = ZSTD_decompressStream(file->decoder, &out, &in);
	}
	if (left) {
		free(out.dst);
		return false;
	}
	*frame = (struct zstd_frame){ start, next - (off_t)(in.size - in.pos), out.dst, out.pos };
	frame->text[out.pos] = '\0';
	return true;
}

/* Frames are found by their magic number, and verified by their checksum. */
bool zstd_file_after(struct zstd_file *file, off_t from, off_t limit, struct zstd_frame *frame,
		     bool *oversized)
{
	char chunk[CHUNK];

	for (ssize_t got;
	     from < limit && (got = pread(file->fd, chunk, sizeof(chunk), from)) >= MAGIC_SIZE;
	     from += got - MAGIC_SIZE + 1)
		for (const char *at = chunk;
		     (at = memmem(at, (size_t)(chunk + got - at), MAGIC, MAGIC_SIZE)); at++)
			if (from + (at - chunk) < limit &&
			    decode(file, from + (at - chunk), frame, oversized))
				return true;
	return false;
}

bool zstd_file_before(struct zstd_file *file, off_t offset, struct zstd_frame *frame)
{
	char chunk[CHUNK + MAGIC_SIZE - 1];
	bool ignored;

	while (offset > 0) {
		off_t from = MAX(offset - CHUNK, 0);
		ssize_t got = pread(file->fd, chunk, sizeof(chunk), from);

		for (off_t at = MIN(offset - from - 1, got - MAGIC_SIZE); at >= 0; at--)
			if (memcmp(chunk + at, MAGIC, MAGIC_SIZE) == 0 &&
			    decode(file, from + at, frame, &ignored))
				return true;
		offset = from;
	}
	return false;
}
