/*
 * A cgroup's usage: the CPU time and memory that its own files give, which include the tasks that
 * pmtop never saw. A frame has it in a ROW_CGROUP, which holds no counts and leaves out the cgroups
 * below. That row is `partial` if some of the time is in no task that was seen. Its CPU time is
 * unknown in its first interval, and is not used with -a, which sees every task.
 */
#ifndef PMTOP_MODEL_CGROUP_ROW_H
#define PMTOP_MODEL_CGROUP_ROW_H

#include "pmtop/model/frame.h"

/*
 * How far a total exceeds the tasks' CPU time. They are read one after the other, and each busy CPU
 * can add a tick in between, so a difference no greater than that gives 0.
 */
uint64_t cpu_time_beyond(uint64_t total_ns, uint64_t tasks_ns, uint64_t span_ns);

/*
 * Corrects the sum of all of a cgroup's tasks by its usage. For a sum of only some of them, `usage`
 * is NULL, and the sum is marked if tasks that belong in it may have gone unseen.
 */
void cgroup_row_apply(const struct frame *frame, const struct row *usage, struct row *sum);

/* The CPU time of the selected cgroups that is in no task's row; 0 if too little to tell. */
uint64_t cgroup_rows_unseen(const struct frame *frame, const struct selection *selection);

/* Adds CPU time in which no event was counted to a sum, and marks its counts as lower bounds. */
void cgroup_row_add_unseen(struct row *sum, uint64_t unseen_ns);

#endif
