/*
 * A source that counts one process or thread, and reads nothing else. Its frames have only a total.
 */
#ifndef PMTOP_SOURCES_FIXED_ONE_TASK_H
#define PMTOP_SOURCES_FIXED_ONE_TASK_H

#include "pmtop/model/source.h"

struct source *one_task_new(struct task *task);

#endif
