/*
 * Reads command lines. That takes the process's mmap lock, which a process can hold for ever, as on
 * a hung network file system. So a helper thread does the reading, and is left behind if it stalls.
 */
#ifndef PMTOP_SYS_CMDLINES_H
#define PMTOP_SYS_CMDLINES_H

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
