/* The source of a fixed target, for one process or thread. Its counts are each frame's total. */
#ifndef PMTOP_SOURCES_FIXED_ONE_TASK_H
#define PMTOP_SOURCES_FIXED_ONE_TASK_H

#include "pmtop/model/source.h"

struct plan;

struct source *one_task_new(struct task *task);

/* The same with a plan that it borrows, in place of one for the request's set. */
struct source *one_task_new_planned(struct task *task, struct plan *plan);

#endif
