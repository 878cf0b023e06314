/* Follows the wait that a sample found from thread to thread, to its root cause. */
#ifndef PMTOP_SOURCES_WHY_CHAIN_H
#define PMTOP_SOURCES_WHY_CHAIN_H

#include "sources/why/chain_link.h"
#include "sources/why/choose.h"

/* Zero-initialize it, and free `links` after the last use. */
struct chain {
	struct chain_link *links; /* the first is the thread that was sampled */
	size_t length;
	enum chain_end {
		CHAIN_WHOLE,
		CHAIN_PARTIAL, /* it ends before the root, which other samples may have found */
		CHAIN_JOINED,  /* the thread only waits for another one of the target */
		CHAIN_PENDING, /* only the next samples will show what it is, such as a deadlock */
	} end;
	pid_t cycle;	  /* of a deadlock: the lowest id of a thread in it; or 0 */
	bool may_be_idle; /* it is no wait if the root hardly ever runs */
	bool is_owed;	  /* the first thread has work that others wait for */
};

/* `likeliest` is what choose_in_resting() says of the thread's process. */
void chain_follow(struct watch *watch, struct watched_thread *thread,
		  const struct choice *likeliest, struct chain *chain);

/* Takes the wakers of threads that have left the chains, as their waits and the target's ended. */
void chain_end_round(struct watch *watch);

#endif
