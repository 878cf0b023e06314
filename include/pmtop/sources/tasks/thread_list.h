/* A source that lists one process's threads, with their state and CPU time. It counts no event. */
#ifndef PMTOP_SOURCES_TASKS_THREAD_LIST_H
#define PMTOP_SOURCES_TASKS_THREAD_LIST_H

#include "pmtop/model/source.h"

struct source *thread_list_new(struct task *process);

#endif
