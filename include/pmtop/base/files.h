/* Reading and writing whole files whose paths come from the user. */
#ifndef PMTOP_BASE_FILES_H
#define PMTOP_BASE_FILES_H

#include <sys/types.h>

#include "pmtop/base/safe_path.h"

/*
 * Reads at most limit + 1 bytes, so that the caller can tell that a file is too long. The caller
 * frees *text. Returns 0 or -errno.
 */
int files_load(const char *path, size_t limit, char **text, size_t *length);

/*
 * Replaces a file atomically, keeping its mode. A new file gets `mode` less the umask. With
 * `durable`, the new contents are synced to disk before they replace the old. Fails as in
 * base/safe_path.h, and leaves a recording alone.
 */
int files_replace(const struct safe_path *path, const char *text, size_t length, mode_t mode,
		  bool durable);

/*
 * Replaces what an open regular file holds, and leaves its offset at the end. If there is no room
 * for that, the file stays as it was. Returns 0 or -errno.
 */
int files_overwrite(int fd, const char *text, size_t length);

/* Writes all the bytes, continuing after a short write. Returns 0 or -errno. */
int files_write(int fd, const void *bytes, size_t length);

/* By name, or through links. Either may be NULL. */
bool files_are_same(const char *a, const char *b);

#endif
