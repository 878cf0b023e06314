/*
 * Decides where the sampling events are opened. Given tasks get their own. Each new thread starts a
 * period afresh, so it has no sample if it ends sooner, and a setuid exec closes its events. So
 * where such things can happen, and it is permitted, most events are opened on every CPU.
 *
 * For an open-ended target every CPU is sampled if that is permitted; otherwise each process that
 * matches gets events, which its children inherit, and others that come to match are looked for
 * from time to time.
 */
#ifndef PMTOP_SOURCES_SAMPLER_ATTACHMENT_H
#define PMTOP_SOURCES_SAMPLER_ATTACHMENT_H

#include "sources/sampler/processes.h"
#include "sources/sampler/sampling_events.h"

/* Set the first three, and zero the rest. */
struct attachment {
	const struct plan *plan;
	struct sampling_events *events;
	struct processes *processes;

	bool on_cpus;
	bool held;	  /* the command has yet to exec */
	bool has_copies;  /* some task may have inherited its events */
	bool is_lacking;  /* attachment_complete() has work that should not wait */
	bool raced;	  /* some threads may have been missed */
	uint64_t late_ns; /* the CPU time that new processes had used when they were found */

	/* Private. */
	struct profile_task *roots; /* the processes of an open-ended target that have events */
	size_t root_count;
	bool tried_cpus, wants_cpus;
	uint64_t opened_ns; /* since boot */
};

bool attachment_open(struct attachment *self, struct error *error);
void attachment_free(struct attachment *self);

/* Whether a new task lacks some events until attachment_complete() opens them. */
bool attachment_misses_births(const struct attachment *self);

/* Takes each record other than a sample, before the processes do. */
void attachment_follow(struct attachment *self, const struct perf_record *record);

/* Whether the events should move to the CPUs. attachment_update() does that. */
static inline bool attachment_should_move(const struct attachment *self)
{
	return self->wants_cpus && !self->tried_cpus;
}

/* Whether to drop a sample, as its process has both its own events and inherited ones. */
bool attachment_is_duplicate(const struct attachment *self, pid_t pid,
			     const struct open_event *origin);

/*
 * These close events. Read the rings after either, and then call attachment_complete(). The second
 * gives the events their new periods, and returns whether it closed any.
 */
void attachment_close_exited(struct attachment *self);
bool attachment_update(struct attachment *self, bool records_lost);

/*
 * Opens events where they are now lacking. Returns false if the target can't be sampled any more.
 */
bool attachment_complete(struct attachment *self, bool all_closed);

#endif
