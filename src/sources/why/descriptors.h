/*
 * What a thread waits for in a system call on descriptors, and who is at their other end: sockets,
 * pipes, terminals, files and file locks, alone or in poll, select and epoll. It reads only what
 * the user may read without pmtop's file capabilities.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_H

#include "pmtop/linux/system_calls.h"
#include "sources/why/descriptors/descriptor_wait.h"

struct descriptors;

struct descriptors *descriptors_new(void);
void descriptors_free(struct descriptors *self);

/*
 * Returns false if the call is not on descriptors. `function` is the thread's wchan, or "". Of a
 * set, it picks what the thread is held up by, if anything; and unless `client_asked_ns` is 0, what
 * holds up the client that asked then. The caller frees wait->object.
 */
bool descriptors_explain(struct descriptors *self, pid_t pid, pid_t tid, char state,
			 const char *function, const struct system_call *call,
			 uint64_t client_asked_ns, struct descriptor_wait *wait);

/* Whether a thread's call is on that end, or on a set that has it. */
bool descriptors_awaits(struct descriptors *self, pid_t pid, pid_t tid,
			const struct system_call *call, uint64_t other_end);

/* Whether a server is as likely to be at work for another process as for the client at that end. */
bool descriptors_has_rival(struct descriptors *self, pid_t server, pid_t client,
			   uint64_t other_end);

/*
 * Whether the process serves a client that awaits its answer. If so, it is not idle, whatever it
 * sleeps in.
 */
bool descriptors_owes_answer(struct descriptors *self, pid_t pid);

#endif
