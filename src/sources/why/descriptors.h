/*
 * What a thread waits for in a system call on descriptors, and who is at their other end: sockets,
 * pipes, terminals, files and file locks, alone or in poll, select and epoll. It reads only what
 * the user may read without pmtop's file capabilities.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_H

#include "pmtop/linux/system_calls.h"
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

struct descriptors;

struct descriptors *descriptors_new(void);
void descriptors_free(struct descriptors *self);

/*
 * Returns false if the call is not on descriptors. `function` is the thread's wchan, or "". Of a
 * set, it picks what the thread is held up by, if anything. The caller frees wait->object.
 */
bool descriptors_explain(struct descriptors *self, pid_t pid, pid_t tid, char state,
			 const char *function, const struct system_call *call,
			 struct descriptor_wait *wait);

/* Whether a thread's call is on that end, or on a set that has it. */
bool descriptors_awaits(struct descriptors *self, pid_t pid, pid_t tid,
			const struct system_call *call, uint64_t other_end);

/*
 * Whether the process serves a client that awaits its answer. If so, it is not idle, whatever it
 * sleeps in.
 */
bool descriptors_owes_answer(struct descriptors *self, pid_t pid);

#endif
