/*
 * The times of all threads and what they sleep in, from one pass of a BPF iterator. That includes
 * other users' threads, so it is only for root. Zero-initialize the struct.
 */
#ifndef PMTOP_LINUX_BPF_THREAD_STATES_H
#define PMTOP_LINUX_BPF_THREAD_STATES_H

#include <linux/types.h>
#include <sys/types.h>

#include "pmtop/base/util.h"
#include "pmtop/linux/bpf/thread_states_abi.h"

struct thread_states {
	struct program *program;
	bool refused;
	struct thread_state *items; /* by thread id */
	size_t count, capacity;
};

/* The first call loads the program. If the kernel refuses that, all calls return false. */
bool thread_states_read(struct thread_states *self);

/* Unloads the program, until the next reading. */
void thread_states_free(struct thread_states *self);

/* NULL if the last reading had no such thread. */
const struct thread_state *thread_states_find(const struct thread_states *self, pid_t pid,
					      pid_t tid);

#endif
