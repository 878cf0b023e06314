/* Puts counters on a running task so that each of its threads is counted exactly once. */
#ifndef PMTOP_SOURCES_COUNTERS_ATTACH_H
#define PMTOP_SOURCES_COUNTERS_ATTACH_H

#include "pmtop/linux/proc.h"
#include "pmtop/sources/counters/perf_counters.h"

struct attach_result {
	struct perf_counters *perf; /* NULL unless the status is ok */
	enum status status;
	enum caveat caveat;
	size_t threads; /* how many threads the process had, if they were listed */
};

struct attach_target {
	pid_t pid;
	pid_t tid;	    /* 0 for the whole process */
	bool busy;	    /* it may be starting a thread right now */
	size_t descriptors; /* the most descriptors that its counters may use */
};

struct attach_result attach_task(const struct plan *plan, const struct attach_target *target);

#endif
