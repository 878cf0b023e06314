/*
 * Samples what threads sleep in between refreshes, at a bounded cost. It follows only the threads
 * that have been running, and drops one that always sleeps in the same place, unless the user is
 * looking at it. Zero-initialize the struct.
 */
#ifndef PMTOP_SOURCES_ACCOUNTS_SLEEP_POLLER_H
#define PMTOP_SOURCES_ACCOUNTS_SLEEP_POLLER_H

#include "sources/accounts/sleep_samples.h"
#include "sources/tasks/process_table.h"

struct sleep_poller {
	/* Those that were last seen in a stall have half the samples, however many the others are.
	 */
	struct poll_queue {
		struct polled_thread *threads;
		size_t count, next;
	} stalled, others;
	size_t watched; /* how many of them the user is looking at */
	bool crowded;	/* it has dropped those that only wake, and always sleep in one place */
	uint64_t due;
	uint32_t turns;
};

/* Forgets the threads, at a refresh or at the end. */
void sleep_poller_clear(struct sleep_poller *self);

/*
 * Adds the threads of an entry that has an account. With `sleepers`, also those that did not run.
 */
void sleep_poller_add(struct sleep_poller *self, const struct task_entry *entry, bool watched,
		      bool sleepers);

/* Takes samples if they are due. Returns as a source's work() does. */
uint64_t sleep_poller_work(struct sleep_poller *self, const struct process_table *table,
			   struct sleep_sites *sites);

#endif
