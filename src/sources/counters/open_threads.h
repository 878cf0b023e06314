/* Opens events on a running process so that each of its threads has them exactly once. */
#ifndef PMTOP_SOURCES_COUNTERS_OPEN_THREADS_H
#define PMTOP_SOURCES_COUNTERS_OPEN_THREADS_H

#include "pmtop/linux/proc.h"

/* What to do to each thread of a process. Each returns 0 or -errno. */
struct thread_visitor {
	int (*start)(size_t threads, void *context); /* It must also undo any earlier attempt. */
	int (*open)(pid_t tid, void *context);
	void *context;
};

/*
 * Opens inherited events on every thread of a process. A thread that starts meanwhile may or may
 * not have inherited them, and there is no way to tell, so the work is started again. *raced is set
 * if new threads were still appearing at the last attempt.
 */
int threads_open(pid_t pid, bool busy, const struct thread_visitor *visitor, bool *raced);

#endif
