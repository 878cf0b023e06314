/* Follows which threads a row has, as they come and go, and has each of them read. */
#ifndef PMTOP_SOURCES_ACCOUNTS_ROW_THREADS_H
#define PMTOP_SOURCES_ACCOUNTS_ROW_THREADS_H

#include "sources/accounts/row_account.h"

/* NULL if the entry has no such thread. */
struct thread_account *row_threads_find(const struct task_entry *entry, pid_t tid);

/* The exits of this task's threads. They point into `all`. */
struct thread_exits row_threads_find_exits(const struct thread_exits *all, const struct task *task);

/* These add to the row the threads that exited, and then the others. The second needs an entry. */
void row_threads_add_exits(struct row_account *self, const struct thread_exits *exits);
void row_threads_read(struct row_account *self, const struct thread_exits *exits);

#endif
