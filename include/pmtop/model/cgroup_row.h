/*
 * A cgroup's own account of its CPU time and memory, which includes the tasks that pmtop never saw.
 * A frame has it in a ROW_CGROUP, which holds no counts and leaves out the cgroups below. Its CPU
 * time is unknown in its first interval, and is not used with -a, which sees every task.
 */
#ifndef PMTOP_MODEL_CGROUP_ROW_H
#define PMTOP_MODEL_CGROUP_ROW_H

#include "pmtop/model/frame.h"

/* Corrects the sum of a cgroup's tasks by its account. */
void cgroup_row_apply(const struct frame *frame, const struct row *account, struct row *sum);

/* The CPU time of the selected cgroups that is in no task's row; 0 if too little to tell. */
uint64_t cgroup_rows_unseen(const struct frame *frame, const struct selection *selection);

/* Adds CPU time in which no event was counted to a sum, and marks its counts as lower bounds. */
void cgroup_row_add_unseen(struct row *sum, uint64_t unseen_ns);

#endif
