/* Small files and directories of /proc and /sys. Failures are negative errno values. */
#ifndef PMTOP_LINUX_PSEUDOFILE_H
#define PMTOP_LINUX_PSEUDOFILE_H

#include "pmtop/base/util.h"

/* Reads up to size - 1 bytes as a string, without its last newline. It allocates nothing. */
int pseudofile_read(const char *path, char *out, size_t size);

struct names {
	char **items;
	size_t count;
};

/* A directory's entries, sorted, without those that start with a dot. Returns 0 or -errno. */
int pseudofile_list(const char *path, struct names *names);

void names_free(struct names *names);

#endif
