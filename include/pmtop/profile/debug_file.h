/* Finds an ELF file's separate debug file, by build id or by debug link; never on the network. */
#ifndef PMTOP_PROFILE_DEBUG_FILE_H
#define PMTOP_PROFILE_DEBUG_FILE_H

#include "pmtop/base/util.h"

/* Opens for reading, if it is a regular file; else returns -1. Never blocks on a pipe. */
int open_regular_file(const char *path);

/* For the file `fd`, which is at `path` below `root`. Looks below `root` and then below /. Returns
 * a descriptor, or -1. */
int debug_file_open(int fd, const char *root, const char *path);

#endif
