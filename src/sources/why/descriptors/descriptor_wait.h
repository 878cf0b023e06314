/* What descriptors.h says of a thread's sleep. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_DESCRIPTOR_WAIT_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_DESCRIPTOR_WAIT_H

#include "pmtop/model/why.h"

#define OTHER_ENDS_MAX 8

/* The time of a request on a socket that keeps none. */
#define ASKED_SOMETIME 1

/* What an event loop's wait has to do with the client for whom it was explained. */
enum upstream {
	UPSTREAM_OWN,	 /* it is for that client, or there is no client or no loop */
	UPSTREAM_NONE,	 /* all its requests are for others */
	UPSTREAM_SEVERAL /* nothing shows which of its servers has that client's request */
};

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
	/* It reads a connection that shows no request, so its server may be at work for others. */
	bool shows_no_request;
	/* That is a Unix socket, and all that it waits on, as it would for an answer. */
	bool may_have_asked;
	/*
	 * A search ran out of its share of time, and goes on at the next call. Ask again, even if
	 * the thread has not moved.
	 */
	bool incomplete;
	uint64_t asked_ns;  /* if it reads a socket: when it last spoke, by clock_now(); or 0 */
	bool serves_others; /* it waits in a set that has clients too */
	bool is_to_client;  /* and for room to write to one of those */
	enum upstream upstream;
	struct why_remote remote;
	unsigned gaps;
	/* The processes that hold the lock, or have the other end; it may be the thread's own. */
	pid_t others[OTHER_ENDS_MAX];
	size_t other_count;
	uint64_t other_end; /* for descriptors_awaits(); or 0 */
};

static inline uint64_t time_apart(uint64_t a_ns, uint64_t b_ns)
{
	return MAX(a_ns, b_ns) - MIN(a_ns, b_ns);
}

#endif
