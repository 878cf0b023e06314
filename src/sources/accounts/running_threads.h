/*
 * Finds which threads of a row ran, without reading them all. A process's clock is the sum of its
 * threads', so where the threads that ran last time explain it to the nanosecond, no other ran.
 */
#ifndef PMTOP_SOURCES_ACCOUNTS_RUNNING_THREADS_H
#define PMTOP_SOURCES_ACCOUNTS_RUNNING_THREADS_H

#include "pmtop/linux/bpf/thread_states.h"
#include "sources/tasks/task_entry.h"

/*
 * Gives some of the threads their `latest` times. Returns whether the others are known not to have
 * run, and no new thread has either. `states` may be NULL. `has_clock` says that the entry's cpu_ns
 * is the kernel's own clock.
 */
bool running_threads_read(struct task_entry *entry, const struct thread_states *states,
			  bool has_clock);

/* Call it if that failed, once all the threads have been listed and read. */
void running_threads_learn(struct task_entry *entry);

#endif
