/* Reads command lines, which are in their processes' memory. See memory_reads.c. */
#ifndef PMTOP_LINUX_CMDLINES_H
#define PMTOP_LINUX_CMDLINES_H

#include <sys/types.h>

#include "pmtop/base/util.h"

struct cmdline {
	pid_t pid; /* or the id of one of its threads */
	/*
	 * The result, which the caller frees: the arguments, joined by spaces. It is "" for a
	 * kernel thread or a zombie, and NULL if it could not be read. It has not been through
	 * text_clean().
	 */
	char *text;
};

/* Waits about a second at most for processes that stall. */
void cmdlines_read(struct cmdline *items, size_t count);

#endif
