/* Reads a file of zstd frames, any of which may be truncated or damaged. It needs no index. */
#ifndef PMTOP_SOURCES_RECORDING_ZSTD_FILE_H
#define PMTOP_SOURCES_RECORDING_ZSTD_FILE_H

#include <sys/types.h>

#include "pmtop/base/util.h"

#define ZSTD_FRAME_TEXT_MAX ((size_t)64 << 20)

struct zstd_frame {
	off_t start, end;
	char *text; /* NUL-terminated; the caller frees it */
	size_t length;
};

struct zstd_file;

/* Takes over the descriptor. */
struct zstd_file *zstd_file_new(int fd);
void zstd_file_free(struct zstd_file *file);

off_t zstd_file_size(const struct zstd_file *file);

/*
 * Finds the first intact frame that starts in [from, limit). Sets *oversized if it skipped a frame
 * for being too large.
 */
bool zstd_file_after(struct zstd_file *file, off_t from, off_t limit, struct zstd_frame *frame,
		     bool *oversized);

/* Finds the last intact frame that starts before an offset. */
bool zstd_file_before(struct zstd_file *file, off_t offset, struct zstd_frame *frame);

/* The same file, for another thread. NULL if no descriptor is free. */
struct zstd_file *zstd_file_copy(const struct zstd_file *file);

#endif
