/*
 * The source of pmtop why, and of a row's details. Each frame has a `why`, of all the time since
 * the first interval began. The request's set is counted on the processes that it finds running.
 */
#ifndef PMTOP_SOURCES_WHY_WHY_SOURCE_H
#define PMTOP_SOURCES_WHY_WHY_SOURCE_H

#include "pmtop/linux/child.h"
#include "pmtop/model/source.h"

struct why_target {
	/* The threads of several processes are taken together. A tid narrows one to that thread. */
	const struct profile_task *tasks;
	size_t count;
	const struct child *child; /* if it is a launched command, held before its exec */
	uint64_t window_ns;	   /* if not 0, a frame is of only about that much recent time */
	bool no_inline;		   /* inlined functions are no frames */
};

/* It copies the tasks. A frame is due as soon as all have exited. */
struct source *why_source_new(const struct why_target *target);

#endif
