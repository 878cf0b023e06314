/*
 * Finds which threads of a row ran, without reading them all. A process's clock is the sum of its
 * threads', so where the threads that ran last time explain it to the nanosecond, no other ran.
 */
#ifndef PMTOP_SOURCES_ACCOUNTS_RUNNING_THREADS_H
#define PMTOP_SOURCES_ACCOUNTS_RUNNING_THREADS_H

#include "sources/accounts/task_account.h"

/*
 * Gives some of the threads their `latest` times. Returns whether the others are known not to have
 * run, and no new thread has either.
 */
bool running_threads_read(const struct account_context *context, struct task_entry *entry);

/* Call it if that failed, once all the threads have been listed and read. */
void running_threads_learn(struct task_entry *entry);

#endif
