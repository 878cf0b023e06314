#include "sources/counters/attach.h"

#include <errno.h>

#include "sources/counters/open_threads.h"

struct job {
	const struct plan *plan;
	const struct attach_target *target;
	struct attach_result result;
};

static int start(size_t threads, void *context)
{
	struct job *job = context;

	perf_counters_free(job->result.perf);
	job->result.perf = perf_counters_new(job->plan);
	job->result.threads = threads;
	return threads * job->plan->descriptors > job->target->descriptors ? -EMFILE : 0;
}

static int open_thread(pid_t tid, void *context)
{
	struct job *job = context;
	bool inherited = !job->target->tid && job->plan->inherit_thread;

	return perf_counters_add(job->result.perf, tid, inherited ? GROUP_THREADS : GROUP_ALONE);
}

struct attach_result attach_task(const struct plan *plan, const struct attach_target *target)
{
	struct job job = { .plan = plan, .target = target };
	struct thread_visitor visitor = { start, open_thread, &job };
	bool raced = false;
	int result = target->tid ? start(1, &job)
				 : threads_open(target->pid, target->busy, &visitor, &raced);

	if (target->tid && !result)
		result = open_thread(target->tid, &job);
	if (result) {
		perf_counters_free(job.result.perf);
		job.result.perf = NULL;
	}
	job.result.status = perf_counters_status(result);
	job.result.caveat = raced ? CAVEAT_RACE : CAVEAT_NONE;
	return job.result;
}
