/* Whole files that a user names. */
#ifndef PMTOP_BASE_FILES_H
#define PMTOP_BASE_FILES_H

#include <sys/types.h>

#include "pmtop/base/util.h"

/* Reads at most limit + 1 bytes, so that the caller can tell too many. Returns 0 or -errno. */
int files_load(const char *path, size_t limit, char **text, size_t *length);

/*
 * Replaces a file in one step, keeping its mode and owner. It follows a symbolic link only where
 * the kernel would. A new file gets `mode` less the umask. With `durable` it reaches the disk
 * first. Returns 0 or -errno.
 */
int files_replace(const char *path, const char *text, size_t length, mode_t mode, bool durable);

/* Makes the folders above a path. */
void files_make_parents(const char *path);

/* Writes all of it. Returns 0 or -errno. */
int files_write(int fd, const void *bytes, size_t length);

#endif
