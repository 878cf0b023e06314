/*
 * Something that counts, and yields frames. Its operations are plain steps that start no thread;
 * call them from one thread at a time. After configure, the order is: prepare until it is done,
 * begin, and then sample and prepare in turn.
 */
#ifndef PMTOP_MODEL_SOURCE_H
#define PMTOP_MODEL_SOURCE_H

#include "pmtop/model/frame.h"
#include "pmtop/model/selection.h"

struct request {
	/* A change to any of these first four takes a new generation, and counting starts over. */
	unsigned generation;
	struct eventset *set;
	bool user_only;
	bool threads;

	struct selection selection;
	bool members; /* a launched tree's single processes need rows */
	bool cmdline, cgroup;
	bool follow_cgroup; /* read it again whenever a process runs */
	bool all_details;   /* no row may be stale */
};

#define FOCUS_MAX 512

/* Tells a source which rows will be seen, so that it reads only their state and memory. */
struct focus {
	/* Stores the indexes of at most FOCUS_MAX rows, and returns how many. */
	size_t (*find)(struct frame *frame, size_t *rows, void *context);
	void *context;
};

struct source {
	bool (*configure)(struct source *source, const struct request *request,
			  struct error *error);

	/* Opens and closes counters until the monotonic deadline. Returns whether work is left. */
	bool (*prepare)(struct source *source, uint64_t deadline);

	/* Starts the first interval. */
	void (*begin)(struct source *source);

	/* Ends an interval and starts the next. Before begin, it only lists tasks. No focus is all.
	 */
	struct frame *(*sample)(struct source *source, const struct focus *focus);

	/* Once a launched command has been reaped: one total for its whole run. */
	struct frame *(*summarize)(struct source *source);

	void (*free)(struct source *source);
};

#endif
