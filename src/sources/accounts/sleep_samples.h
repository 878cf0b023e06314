/*
 * Samples of what one thread sleeps in. The kernel says only what that is right now, so a thread's
 * blocked time is divided in proportion to its samples.
 */
#ifndef PMTOP_SOURCES_ACCOUNTS_SLEEP_SAMPLES_H
#define PMTOP_SOURCES_ACCOUNTS_SLEEP_SAMPLES_H

#include <sys/types.h>

#include "sources/accounts/sleep_site.h"

#define SLEEP_SITES_MAX 4
#define SLEEP_CHANGES_MAX 4

/* Zero-initialize it. */
struct sleep_samples {
	struct sleep_count {
		const struct sleep_site *site;
		float now,
			earlier; /* samples in this interval, and the weight of those before it */
	} counts[SLEEP_SITES_MAX];
	const struct sleep_site *last;
	unsigned unchanged; /* samples since the site last changed */
	uint8_t changes;    /* how often it has, up to SLEEP_CHANGES_MAX, which a stall counts as */
	bool launched;	    /* the thread descends from pmtop; for the caller to set */
	struct async_io io;
};

/* Takes a sample. `state` is the thread's if that has just been read, and otherwise 0. */
void sleep_samples_take(struct sleep_samples *self, struct sleep_sites *sites, pid_t pid, pid_t tid,
			char state);

/*
 * Takes a sample of a thread whose state has not been read, and returns that state if the sample
 * shows an idle sleep. Otherwise it returns 0, and *taken says if there was a sample. `function` is
 * as in a struct thread_state, or NULL.
 */
char sleep_samples_take_idle(struct sleep_samples *self, struct sleep_sites *sites, pid_t pid,
			     pid_t tid, const char *function, bool *taken);

/*
 * Ends an interval, and adds to `waits` the thread's blocked time. `thread` has all but the site.
 * Adds that time to `ns` too, by whether it was a stall.
 */
void sleep_samples_divide(struct sleep_samples *self, const struct wait *thread,
			  struct waits *waits, uint64_t ns[STALL_COUNT]);

/* Whether the thread is known to sleep where it did at the last sample. */
bool sleep_samples_still_hold(const struct sleep_samples *self, pid_t pid, pid_t tid);

#endif
