#include "pmtop/sources/counters/perf_counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "sources/counters/deltas.h"
#include "sources/counters/open_threads.h"

/* Reading a group fails with ECHILD while a thread's inherited copy is being created or removed. */
#define RETRIES 60
#define RETRIES_AT_ONCE 10
#define RETRY_PAUSE_NS (300 * NS_PER_US)

/* Two groups of one task start and stop this close together, and no new task runs so briefly. */
#define SAME_TIME_NS (5 * NS_PER_US)

/* With fewer threads, finding out which ones slept costs as much as reading them. */
#define MANY_THREADS 4

/*
 * Often only one thread of a process runs. The process's CPU time is the sum of its threads'. So as
 * long as the process's time minus that thread's stays the same, to the nanosecond, no other thread
 * has run, and their counters need not be read.
 */
struct only_running_thread {
	size_t thread;
	int clock; /* from proc_clock_open(), or -1 if no such thread is known */
	uint64_t others_ns;
};

struct perf_counters {
	pid_t *tids;
	struct only_running_thread only_running;
	const struct plan *plan;
	size_t threads;
	size_t descriptors; /* for each thread; copied here so that closing needs no plan */
	int *fds;
	uint64_t *last; /* each thread's words, as last read */
	bool inherited;
};

struct perf_counters *perf_counters_new(const struct plan *plan)
{
	struct perf_counters *counters = xcalloc(1, sizeof(*counters));

	counters->plan = plan;
	counters->only_running.clock = -1;
	counters->descriptors = plan->descriptors;
	return counters;
}

void perf_counters_free(struct perf_counters *counters)
{
	if (!counters)
		return;
	group_close(counters->fds, counters->threads * counters->descriptors);
	proc_clock_close(counters->only_running.clock);
	free(counters->tids);
	free(counters->fds);
	free(counters->last);
	free(counters);
}

size_t perf_counters_descriptors(const struct perf_counters *counters)
{
	return counters ? counters->threads * counters->descriptors +
				  (counters->threads >= MANY_THREADS)
			: 0;
}

/* Opens the groups that can be inherited, or else the others. */
static int open_groups(const struct plan *plan, bool inheritable, pid_t tid, int cpu,
		       enum group_mode mode, int *fds)
{
	int result = 0;

	for (const struct group *group = plan->groups;
	     !result && group < plan->groups + plan->group_count; fds += group++->count) {
		if (group_can_inherit(group) != inheritable ||
		    (cpu >= 0 && !pmu_counts_on(group->pmu, cpu)))
			continue;
		result = group_open(group, tid, cpu, mode, fds);
		if (result)
			memset(fds, -1, group->count * sizeof(*fds));
	}
	return result;
}

static int add(struct perf_counters *counters, pid_t tid, int cpu, enum group_mode mode)
{
	const struct plan *plan = counters->plan;
	size_t words = deltas_words(plan);

	counters->fds =
		xresize(counters->fds, counters->threads + 1, plan->descriptors * sizeof(int));
	counters->last = xresize(counters->last, counters->threads + 1, words * sizeof(uint64_t));
	memset(counters->last + counters->threads * words, 0, words * sizeof(uint64_t));

	int *fds = counters->fds + counters->threads * plan->descriptors;

	memset(fds, -1, plan->descriptors * sizeof(*fds));

	int result = open_groups(plan, false, tid, cpu, mode, fds);

	result = result ? result : open_groups(plan, true, tid, cpu, mode, fds);
	if (result) {
		group_close(fds, plan->descriptors);
		return result;
	}
	counters->inherited |= mode == GROUP_DESCENDANTS || mode == GROUP_TREE;
	APPEND(counters->tids, counters->threads, tid);
	return 0;
}

int perf_counters_add(struct perf_counters *counters, pid_t tid, enum group_mode mode)
{
	return add(counters, tid, -1, mode);
}

int perf_counters_add_cpu(struct perf_counters *counters, int cpu, int cgroup)
{
	return add(counters, cgroup, cpu, cgroup < 0 ? GROUP_ALONE : GROUP_CGROUP);
}

struct opening {
	struct attach_result *result;
	enum group_mode mode;
	size_t descriptors_max;
	size_t threads_before; /* those of other processes */
};

static int start_over(size_t threads, void *context)
{
	const struct opening *job = context;
	struct perf_counters *counters = job->result->perf;

	while (counters->threads > job->threads_before)
		group_close(counters->fds + --counters->threads * counters->descriptors,
			    counters->descriptors);
	job->result->threads = threads;
	return threads * counters->descriptors > job->descriptors_max ? -EMFILE : 0;
}

static int open_thread(pid_t tid, void *context)
{
	const struct opening *job = context;

	return add(job->result->perf, tid, -1, job->mode);
}

static int open_process(struct opening *job, pid_t pid, bool busy)
{
	bool raced;
	int failure = threads_open(
		pid, busy, &(struct thread_visitor){ start_over, open_thread, job }, &raced);

	if (raced)
		job->result->caveat = CAVEAT_RACE;
	return failure;
}

int perf_counters_add_process(struct attach_result *result, pid_t pid, enum group_mode mode)
{
	return open_process(&(struct opening){ result, mode, SIZE_MAX, result->perf->threads }, pid,
			    true);
}

struct attach_result perf_counters_attach(const struct plan *plan, const struct task *task,
					  bool busy, size_t descriptors)
{
	struct attach_result result = { .perf = perf_counters_new(plan) };
	struct opening job = { &result,
			       !task->tid && plan->inherit_thread ? GROUP_THREADS : GROUP_ALONE,
			       .descriptors_max = descriptors };
	int failure = task->tid ? start_over(1, &job) : open_process(&job, task->pid, busy);

	if (task->tid && !failure)
		failure = open_thread(task->tid, &job);
	if (failure) {
		perf_counters_free(result.perf);
		result.perf = NULL;
	}
	result.status = perf_counters_status(failure);
	return result;
}

void perf_counters_enable(const struct perf_counters *counters, bool enable)
{
	const struct plan *plan = counters->plan;
	const int *leader = counters->fds;

	for (size_t thread = 0; thread < counters->threads; thread++)
		for (size_t g = 0; g < plan->group_count; leader += plan->groups[g++].count)
			(enable ? perf_enable : perf_disable)(*leader);
}

enum status perf_counters_status(int result)
{
	switch (-result) {
	case 0:
		return STATUS_OK;
	case EACCES:
	case EPERM:
		return STATUS_DENIED;
	case EMFILE:
	case ENFILE:
		return STATUS_OVER_BUDGET;
	case ESRCH:
		return STATUS_PENDING;
	default:
		return STATUS_LOST;
	}
}

static bool read_group(int leader, uint64_t *words, size_t count)
{
	int got = perf_read(leader, words, count);

	for (int retry = 0; got == -ECHILD && retry < RETRIES; retry++) {
		if (retry >= RETRIES_AT_ONCE)
			clock_pause(RETRY_PAUSE_NS);
		got = perf_read(leader, words, count);
	}
	return got == (int)count;
}

static bool read_threads(const struct perf_counters *counters, size_t first, size_t count,
			 uint64_t *words)
{
	const int *leader = counters->fds + first * counters->descriptors;

	for (size_t thread = 0; thread < count; thread++) {
		for (size_t g = 0; g < counters->plan->group_count; g++) {
			size_t members = counters->plan->groups[g].count;

			if (*leader < 0)
				memset(words, 0, (GROUP_WORDS + members) * sizeof(*words));
			else if (!read_group(*leader, words, GROUP_WORDS + members))
				return false;
			leader += members;
			words += GROUP_WORDS + members;
		}
	}
	return true;
}

bool perf_counters_have_run(const struct perf_counters *counters)
{
	size_t words = deltas_words(counters->plan);
	AUTO_FREE uint64_t *now = xresize(NULL, words, sizeof(*now));

	for (size_t thread = 0; thread < counters->threads; thread++)
		if (!read_threads(counters, thread, 1, now) || now[GROUP_WORD_ENABLED])
			return true;
	return false;
}

static bool only_one_thread_ran(struct only_running_thread *only_running,
				const struct process_clock *clock)
{
	uint64_t before = only_running->others_ns, own_ns;

	only_running->others_ns = UINT64_MAX;
	if (!clock || only_running->clock < 0 || proc_clock_read(only_running->clock, &own_ns))
		return false;
	only_running->others_ns = clock->ns - own_ns;
	return before != UINT64_MAX && only_running->others_ns == before;
}

/* The other threads are skipped only after one more full read, which sets the baseline. */
static void note_only_running_thread(struct perf_counters *counters, pid_t pid, size_t thread)
{
	struct only_running_thread *only_running = &counters->only_running;

	if (counters->threads < MANY_THREADS ||
	    (only_running->clock >= 0 && only_running->thread == thread))
		return;
	proc_clock_close(only_running->clock);
	*only_running =
		(struct only_running_thread){ thread, proc_clock_open(pid, counters->tids[thread]),
					      UINT64_MAX };
}

/*
 * A uprobe is opened before the first group, which is inherited, and read after it. So if that one
 * has been enabled for longer, other tasks have run.
 */
static void mark_uninherited(const struct perf_counters *counters, struct row *row)
{
	const struct plan *plan = counters->plan;
	const uint64_t *words = counters->last;

	for (size_t thread = 0; thread < counters->threads; thread++) {
		const uint64_t *first = words;

		for (const struct group *group = plan->groups;
		     group < plan->groups + plan->group_count;
		     words += GROUP_WORDS + group++->count) {
			if (group_can_inherit(group) ||
			    first[GROUP_WORD_ENABLED] <= words[GROUP_WORD_ENABLED] + SAME_TIME_NS)
				continue;

			struct reading *reading = &row->readings[group->outputs[0].slot];

			reading->status = STATUS_OK;
			reading->caveat = CAVEAT_NOT_INHERITED;
		}
	}
}

bool perf_counters_read(struct perf_counters *counters, const struct process_clock *clock,
			struct row *row, uint64_t *cpu_ns)
{
	const struct plan *plan = counters->plan;
	bool only_one = only_one_thread_ran(&counters->only_running, clock);
	size_t first = only_one ? counters->only_running.thread : 0,
	       count = only_one ? 1 : counters->threads;
	size_t words = deltas_words(plan), runners = 0, runner = 0;
	AUTO_FREE uint64_t *now = xresize(NULL, count * words, sizeof(*now));
	uint64_t *last = counters->last + first * words;

	if (!read_threads(counters, first, count, now)) {
		counters->only_running.others_ns = UINT64_MAX;
		return false;
	}

	/* A thread that calls exec takes over the leader's clock, but not its counters. */
	if (only_one && memcmp(now, last, words * sizeof(*now)) == 0)
		return perf_counters_read(counters, NULL, row, cpu_ns);

	AUTO_FREE struct accumulator *accumulators =
		xcalloc(row->slot_count, sizeof(*accumulators));

	/* Subtract, as PERF_EVENT_IOC_RESET clears neither the times nor exited threads' counts. */
	for (size_t i = 0; i < count * words; i++) {
		now[i] = subtract_capped(now[i], last[i]);
		last[i] += now[i];
	}
	*cpu_ns = 0;
	for (size_t thread = 0; thread < count; thread++) {
		uint64_t ran_ns =
			deltas_accumulate(plan, now + thread * words, NULL, accumulators, row);

		*cpu_ns += ran_ns;
		runners += ran_ns > 0;
		runner = ran_ns ? first + thread : runner;
	}
	if (clock && runners == 1)
		note_only_running_thread(counters, clock->pid, runner);
	deltas_store(plan, accumulators, row);
	if (counters->inherited && !plan->inherit_thread && *cpu_ns)
		mark_uninherited(counters, row);
	return true;
}
