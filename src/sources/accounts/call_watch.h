/* Makes one list for each row of a target: from BPF where it can, and else from samples. */
#ifndef PMTOP_SOURCES_ACCOUNTS_CALL_WATCH_H
#define PMTOP_SOURCES_ACCOUNTS_CALL_WATCH_H

#include "pmtop/linux/call_report.h"
#include "sources/tasks/process_table.h"

struct call_watch;

/* It takes over the target's PIDs. */
struct call_watch *call_watch_new(struct call_target target, const struct process_table *table);

/* It takes NULL. */
void call_watch_free(struct call_watch *self);

bool call_watch_has_target(const struct call_watch *self, const struct call_target *target);

/* Ends an interval, and gives the frame's rows their lists. */
void call_watch_read(struct call_watch *self, const struct process_table *table,
		     struct frame *frame);

/*
 * Does so for the rows that the frame has gained since. The calls of tasks that have no row go to a
 * tree's remainder and total. Returns the list of the whole target, for the caller to unref.
 */
struct call_list *call_watch_finish(struct call_watch *self, struct frame *frame);

/* Between refreshes. Returns as a source's work() does. */
uint64_t call_watch_work(struct call_watch *self);

#endif
