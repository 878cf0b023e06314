/* What descriptors.h says of a thread's sleep. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_DESCRIPTOR_WAIT_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_DESCRIPTOR_WAIT_H

#include "pmtop/model/why.h"

#define OTHER_ENDS_MAX 8

/* One thing that a thread waits for. */
struct descriptor_wait {
	/*
	 * WHY_PEER, WHY_LOCK, WHY_DISK, WHY_IDLE, WHY_CHILD (a pidfd), WHY_SLEEP (an empty set or a
	 * timerfd), or WHY_UNKNOWN.
	 */
	enum why_kind kind;
	enum why_object on;
	char *object; /* safe to print; or NULL */
	bool writes;
	/*
	 * Of a WHY_PEER: nothing shows that it has asked for anything, as on a pipe or a Unix
	 * socket. It is held up only if the other end has work.
	 */
	bool may_be_idle;
	/*
	 * A search ran out of its share of time, and goes on at the next call. Ask again, even if
	 * the thread has not moved.
	 */
	bool incomplete;
	struct why_remote remote;
	unsigned gaps;
	/* The processes that hold the lock, or have the other end; it may be the thread's own. */
	pid_t others[OTHER_ENDS_MAX];
	size_t other_count;
	uint64_t other_end; /* for descriptors_awaits(); or 0 */
};

#endif
