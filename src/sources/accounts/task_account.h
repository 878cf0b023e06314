/* Reads the kernel's accounts of one row's task, which is a thread or a process with all its
 * threads. */
#ifndef PMTOP_SOURCES_ACCOUNTS_TASK_ACCOUNT_H
#define PMTOP_SOURCES_ACCOUNTS_TASK_ACCOUNT_H

#include "sources/accounts/account_context.h"

/* Whether a stale row's details must be read before its accounts. */
bool task_account_needs_details(const struct account_context *context,
				const struct task_entry *entry, const struct row *row);

/* For a row that holds for later intervals: whether each thread is still where it was. */
bool task_account_sleeps_on(const struct task_entry *entry);

/* Whether the last reading found that the thread, or the process's leader, has exited. */
bool task_account_saw_exit(const struct task_entry *entry);

/*
 * Fills in a row's accounts and its waits. The row must not be shared. `entry` is NULL for a task
 * that only the BPF program saw. Returns whether all its threads slept in the ordinary way, so that
 * the row holds for later intervals too.
 */
bool task_account_read(const struct account_context *context, struct task_entry *entry,
		       struct row *row);

#endif
