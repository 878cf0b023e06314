/*
 * Decides where the sampling events are opened. Given tasks get their own. For an open-ended target
 * every CPU is sampled if that is permitted; otherwise each process that matches gets events, which
 * its children inherit, and others that come to match are looked for from time to time.
 */
#ifndef PMTOP_PROFILE_ATTACHMENT_H
#define PMTOP_PROFILE_ATTACHMENT_H

#include "pmtop/profile/processes.h"
#include "pmtop/profile/sampling_events.h"

/* Set the first three, and zero the rest. */
struct attachment {
	const struct plan *plan;
	struct sampling_events *events;
	struct processes *processes;

	bool on_cpus;
	bool raced;	  /* some threads may have been missed */
	uint64_t late_ns; /* the CPU time that new processes had used when they were found */

	/* Private. */
	struct profile_task *roots; /* the processes of an open-ended target that have events */
	size_t root_count;
	uint64_t opened_ns; /* since boot */
};

bool attachment_open(struct attachment *self, struct error *error);
void attachment_free(struct attachment *self);

/* Whether to drop a sample, as its process has both its own events and inherited ones. */
bool attachment_is_duplicate(const struct attachment *self, struct process *process,
			     const struct sample_origin *origin);

/*
 * These close events. Read the rings after either, and then call attachment_complete(). The second
 * returns whether it closed any.
 */
void attachment_close_exited(struct attachment *self);
bool attachment_set_rate(struct attachment *self, struct profile_rate rate);

/*
 * Opens events where they are now lacking. Returns false if the target can't be sampled any more.
 */
bool attachment_complete(struct attachment *self, bool all_closed);

#endif
