#include "pmtop/collect/fallback.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

#define FAULT_COUNTERS (1U << PROC_FAULTS | 1U << PROC_MINOR_FAULTS | 1U << PROC_MAJOR_FAULTS)
#define SCHED_COUNTERS (1U << PROC_SWITCHES | 1U << PROC_MIGRATIONS)

struct thread {
	pid_t tid;
	struct proc_sched sched;
};

struct fallback {
	pid_t pid, tid;
	unsigned wanted;
	uint64_t cpu_ns, minor_faults, major_faults;
	struct thread *threads; /* ascending */
	size_t thread_count;
	uint64_t dead_ns; /* no less than the CPU time of the threads that had exited */
};

struct fallback *fallback_new(pid_t pid, pid_t tid, unsigned wanted)
{
	struct fallback *fallback = xcalloc(1, sizeof(*fallback));

	*fallback = (struct fallback){ .pid = pid, .tid = tid, .wanted = wanted };
	return fallback;
}

void fallback_free(struct fallback *fallback)
{
	if (fallback)
		free(fallback->threads);
	free(fallback);
}

/* /proc keeps these for each live thread only, even in the files of the whole process. */
static size_t read_threads(const struct fallback *fallback, struct thread **threads)
{
	struct thread one = { .tid = fallback->tid ? fallback->tid : fallback->pid };
	struct pids tids;
	size_t count = 0;

	if (fallback->thread_count <= 1 && !proc_sched(fallback->pid, fallback->tid, &one.sched) &&
	    (fallback->tid || one.sched.threads == 1)) {
		APPEND(*threads, count, one);
		return count;
	}
	if (fallback->tid || proc_threads(fallback->pid, &tids))
		return 0;
	for (size_t i = 0; i < tids.count; i++) {
		one.tid = tids.items[i];
		if (!proc_sched(fallback->pid, one.tid, &one.sched))
			APPEND(*threads, count, one);
	}
	free(tids.items);
	return count;
}

static bool read_sched(struct fallback *fallback, uint64_t cpu_ns, struct fallback_counts *counts)
{
	struct thread *threads = NULL;
	size_t count = read_threads(fallback, &threads), old = 0, survivors = 0;
	uint64_t live_ns = 0, cpu_after = cpu_ns;

	if (!count)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct proc_sched *now = &threads[i].sched;
		struct proc_sched before = { 0 };

		while (old < fallback->thread_count && fallback->threads[old].tid < threads[i].tid)
			old++;
		if (old < fallback->thread_count && fallback->threads[old].tid == threads[i].tid &&
		    fallback->threads[old].sched.cpu_ns <= now->cpu_ns) {
			before = fallback->threads[old].sched;
			survivors++;
		}
		counts->values[PROC_SWITCHES] += subtract_capped(now->switches, before.switches);
		counts->values[PROC_MIGRATIONS] +=
			subtract_capped(now->migrations, before.migrations);
		live_ns += now->cpu_ns;
	}
	/*
	 * A thread that came and went unseen leaves only its CPU time, as the process's clock less
	 * the live threads'. Reading the clock before and after them brackets that figure.
	 */
	counts->threads_missed =
		survivors < fallback->thread_count ||
		(!fallback->tid && subtract_capped(cpu_ns, live_ns) > fallback->dead_ns);
	if (!fallback->tid && cpu_ns != live_ns)
		proc_cpu_time(fallback->pid, 0, &cpu_after);
	fallback->dead_ns = subtract_capped(cpu_after, live_ns);
	free(fallback->threads);
	fallback->threads = threads;
	fallback->thread_count = count;
	return true;
}

bool fallback_read(struct fallback *fallback, uint64_t cpu_ns, struct fallback_counts *counts)
{
	struct proc_stat stat = { 0 };
	uint64_t *values = counts->values;

	*counts = (struct fallback_counts){ 0 };
	if ((fallback->wanted & FAULT_COUNTERS && proc_stat(fallback->pid, fallback->tid, &stat)) ||
	    (fallback->wanted & SCHED_COUNTERS && !read_sched(fallback, cpu_ns, counts)))
		return false;
	values[PROC_CPU_TIME] = subtract_capped(cpu_ns, fallback->cpu_ns);
	values[PROC_MINOR_FAULTS] = subtract_capped(stat.minor_faults, fallback->minor_faults);
	values[PROC_MAJOR_FAULTS] = subtract_capped(stat.major_faults, fallback->major_faults);
	values[PROC_FAULTS] = values[PROC_MINOR_FAULTS] + values[PROC_MAJOR_FAULTS];
	fallback->cpu_ns = cpu_ns;
	fallback->minor_faults = stat.minor_faults;
	fallback->major_faults = stat.major_faults;
	return true;
}
