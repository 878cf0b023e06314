/* A file of zstd frames, any of which may be torn or damaged. It needs no index. */
#ifndef PMTOP_STORE_ZSTD_FILE_H
#define PMTOP_STORE_ZSTD_FILE_H

#include <sys/types.h>

#include "pmtop/base/util.h"

#define ZSTD_FRAME_TEXT_MAX ((size_t)64 << 20)

struct zstd_frame {
	off_t start, end;
	char *text; /* with a NUL after it; the caller frees it */
	size_t length;
};

struct zstd_file;

/* Takes over the descriptor. */
struct zstd_file *zstd_file_new(int fd);
void zstd_file_free(struct zstd_file *zstd_file);

off_t zstd_file_size(const struct zstd_file *zstd_file);

/* The first intact frame that starts in [from, limit). *oversized is set if one was too large. */
bool zstd_file_after(struct zstd_file *zstd_file, off_t from, off_t limit,
		     struct zstd_frame *zstd_frame, bool *oversized);

/* The last intact frame that starts before an offset. */
bool zstd_file_before(struct zstd_file *zstd_file, off_t offset, struct zstd_frame *zstd_frame);

#endif
