/*
 * Reads of other processes' memory. One takes the process's mmap lock and may fault a page in, and
 * either can last for ever, as on a hung network file system. So a helper thread does the reading,
 * and is left behind if it stalls.
 */
#ifndef PMTOP_LINUX_MEMORY_READS_H
#define PMTOP_LINUX_MEMORY_READS_H

#include <sys/types.h>

#include "pmtop/base/util.h"

#define MEMORY_READ_MAX (128 << 10) /* the longest command line that ps shows */

struct memory_read {
	pid_t pid;
	/* The helper calls it with a copy of this struct, and MEMORY_READ_MAX bytes to work in. */
	void *(*read)(const struct memory_read *item, char *buffer);
	pid_t tid; /* these three are only for `read` */
	uint64_t address;
	size_t size;
	void *result; /* what `read` allocated; left as it was if that stalled */
};

/* Waits about a second at most for processes that stall, and skips them until they go on. */
void memory_reads_run(struct memory_read *items, size_t count);

#endif
