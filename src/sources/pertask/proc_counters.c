#include "sources/pertask/proc_counters.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

#define FAULT_COUNTERS (1U << PROC_FAULTS | 1U << PROC_MINOR_FAULTS | 1U << PROC_MAJOR_FAULTS)
#define SCHED_COUNTERS (1U << PROC_SWITCHES | 1U << PROC_MIGRATIONS)

struct thread {
	pid_t tid;
	struct proc_sched sched;
};

struct proc_counters {
	pid_t pid, tid;
	unsigned wanted;
	uint64_t cpu_ns, minor_faults, major_faults;
	struct thread *threads; /* sorted by tid */
	size_t thread_count;
	uint64_t dead_ns; /* an upper bound on the CPU time of the threads that had exited */
};

struct proc_counters *proc_counters_new(pid_t pid, pid_t tid, unsigned wanted)
{
	struct proc_counters *proc = xcalloc(1, sizeof(*proc));

	*proc = (struct proc_counters){ .pid = pid, .tid = tid, .wanted = wanted };
	return proc;
}

void proc_counters_free(struct proc_counters *proc)
{
	if (proc)
		free(proc->threads);
	free(proc);
}

/*
 * /proc gives switches and migrations only for each live thread. Even the files of the whole
 * process have no totals.
 */
static size_t read_threads(const struct proc_counters *proc, struct thread **threads)
{
	struct thread one = { .tid = proc->tid ? proc->tid : proc->pid };
	struct pids tids;
	size_t count = 0;

	if (proc->thread_count <= 1 && !proc_sched(proc->pid, proc->tid, &one.sched) &&
	    (proc->tid || one.sched.threads == 1)) {
		APPEND(*threads, count, one);
		return count;
	}
	if (proc->tid || proc_threads(proc->pid, &tids))
		return 0;
	for (size_t i = 0; i < tids.count; i++) {
		one.tid = tids.items[i];
		if (!proc_sched(proc->pid, one.tid, &one.sched))
			APPEND(*threads, count, one);
	}
	free(tids.items);
	return count;
}

static bool read_sched(struct proc_counters *proc, uint64_t cpu_ns, struct proc_counts *counts)
{
	struct thread *threads = NULL;
	size_t count = read_threads(proc, &threads), old = 0, survivors = 0;
	uint64_t live_ns = 0, cpu_after = cpu_ns;

	if (!count)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct proc_sched *now = &threads[i].sched;
		struct proc_sched before = { 0 };

		while (old < proc->thread_count && proc->threads[old].tid < threads[i].tid)
			old++;
		if (old < proc->thread_count && proc->threads[old].tid == threads[i].tid &&
		    proc->threads[old].sched.cpu_ns <= now->cpu_ns) {
			before = proc->threads[old].sched;
			survivors++;
		}
		counts->values[PROC_SWITCHES] += subtract_capped(now->switches, before.switches);
		counts->values[PROC_MIGRATIONS] +=
			subtract_capped(now->migrations, before.migrations);
		live_ns += now->cpu_ns;
	}
	/*
	 * A thread that started and exited between two reads shows only in the CPU time: the
	 * process's minus the live threads'. Reading the process's time before and after the
	 * threads' gives a lower and an upper bound on that difference.
	 */
	counts->threads_missed = survivors < proc->thread_count ||
				 (!proc->tid && subtract_capped(cpu_ns, live_ns) > proc->dead_ns);
	if (!proc->tid && cpu_ns != live_ns)
		proc_cpu_time(proc->pid, 0, &cpu_after);
	proc->dead_ns = subtract_capped(cpu_after, live_ns);
	free(proc->threads);
	proc->threads = threads;
	proc->thread_count = count;
	return true;
}

bool proc_counters_read(struct proc_counters *proc, uint64_t cpu_ns, struct proc_counts *counts)
{
	struct proc_stat stat = { 0 };
	uint64_t *values = counts->values;

	*counts = (struct proc_counts){ 0 };
	if ((proc->wanted & FAULT_COUNTERS && proc_stat(proc->pid, proc->tid, &stat)) ||
	    (proc->wanted & SCHED_COUNTERS && !read_sched(proc, cpu_ns, counts)))
		return false;
	values[PROC_CPU_TIME] = subtract_capped(cpu_ns, proc->cpu_ns);
	values[PROC_MINOR_FAULTS] = subtract_capped(stat.minor_faults, proc->minor_faults);
	values[PROC_MAJOR_FAULTS] = subtract_capped(stat.major_faults, proc->major_faults);
	values[PROC_FAULTS] = values[PROC_MINOR_FAULTS] + values[PROC_MAJOR_FAULTS];
	proc->cpu_ns = cpu_ns;
	proc->minor_faults = stat.minor_faults;
	proc->major_faults = stat.major_faults;
	return true;
}
