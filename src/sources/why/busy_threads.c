#include "sources/why/busy_threads.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_placement.h"

#define THREADS_MAX 32
#define CPUS_MAX 8

/* The search takes one part in this many of the time, and at most so long in one round. */
#define SEARCH_SHARE 25
#define SEARCH_MAX_NS (2 * NS_PER_MS)

/* A process's threads are looked at if it used one part in this many of a CPU. */
#define BUSY_SHARE 50

/* A thread that has not been runnable, or a CPU not asked about, for so many rounds is dropped. */
#define ROUNDS_KEPT 8

struct busy_thread {
	pid_t pid, tid;
	struct placement placement;
	uint64_t cpu_ns;
	uint64_t gained_ns; /* in the last round, if it stayed on its CPU */
	uint64_t round;	    /* in which it was last runnable on a wanted CPU */
};

struct process_time {
	pid_t pid;
	uint64_t cpu_ns, read_at;
};

/* One pass over the processes, which may take many rounds. */
struct search {
	struct pids pids, tids; /* the threads are those of the last process that was read */
	size_t next_tid;
	struct process_time *times; /* of the processes so far, by PID */
	size_t count;
};

struct busy_threads {
	struct busy_thread threads[THREADS_MAX];
	size_t count;
	struct wanted_cpu {
		int cpu;
		uint64_t round;
	} cpus[CPUS_MAX];
	struct search search, last_search;
	uint64_t round, round_at;
};

struct busy_threads *busy_threads_new(void)
{
	struct busy_threads *self = xcalloc(1, sizeof(*self));

	self->round = ROUNDS_KEPT;
	return self;
}

static void clear_search(struct search *search)
{
	free(search->pids.items);
	free(search->tids.items);
	free(search->times);
	*search = (struct search){ 0 };
}

void busy_threads_free(struct busy_threads *self)
{
	if (!self)
		return;
	clear_search(&self->search);
	clear_search(&self->last_search);
	free(self);
}

static bool is_recent(const struct busy_threads *self, uint64_t round)
{
	return round + ROUNDS_KEPT > self->round;
}

static struct wanted_cpu *find_cpu(struct busy_threads *self, int cpu)
{
	for (size_t i = 0; i < CPUS_MAX; i++)
		if (self->cpus[i].cpu == cpu && is_recent(self, self->cpus[i].round))
			return &self->cpus[i];
	return NULL;
}

/* Returns false if it has gone. */
static bool read_thread(struct busy_threads *self, struct busy_thread *thread)
{
	struct busy_thread before = *thread;

	if (proc_placement(thread->pid, thread->tid, &thread->placement))
		return false;

	bool contends = thread->placement.runnable && find_cpu(self, thread->placement.cpu);

	thread->gained_ns = 0;
	if (!contends)
		return true;
	if (proc_cpu_time(thread->pid, thread->tid, &thread->cpu_ns))
		return false;
	if (before.round + 1 == self->round && before.placement.cpu == thread->placement.cpu)
		thread->gained_ns = subtract_capped(thread->cpu_ns, before.cpu_ns);
	thread->round = self->round;
	return true;
}

static void consider_thread(struct busy_threads *self, pid_t pid, pid_t tid)
{
	struct busy_thread thread = { .pid = pid, .tid = tid };

	for (size_t i = 0; i < self->count; i++)
		if (self->threads[i].tid == tid)
			return;
	if (read_thread(self, &thread) && thread.round)
		self->threads[self->count++] = thread;
}

static bool is_before(const void *time, const void *pid)
{
	return ((const struct process_time *)time)->pid < *(const pid_t *)pid;
}

static bool is_busy(const struct search *last, const struct process_time *now)
{
	size_t at = bisect(last->times, last->count, sizeof(*last->times), &now->pid, is_before);

	if (at == last->count || last->times[at].pid != now->pid)
		return last->count; /* it is new, unless this is the first pass */
	return subtract_capped(now->cpu_ns, last->times[at].cpu_ns) * BUSY_SHARE >
	       now->read_at - last->times[at].read_at;
}

/* Reads one thread or one process. Returns false at the end of the pass. */
static bool search_on(struct busy_threads *self)
{
	struct search *search = &self->search;

	if (search->next_tid < search->tids.count) {
		consider_thread(self, search->times[search->count - 1].pid,
				search->tids.items[search->next_tid++]);
		return true;
	}
	if (search->count == search->pids.count)
		return false;

	struct process_time time = { search->pids.items[search->count], .read_at = clock_now() };

	free(search->tids.items);
	search->tids = (struct pids){ 0 };
	search->next_tid = 0;
	if (time.pid != getpid() && !proc_cpu_time(time.pid, 0, &time.cpu_ns) &&
	    is_busy(&self->last_search, &time))
		proc_threads(time.pid, &search->tids);
	APPEND(search->times, search->count, time);
	return true;
}

static void search_for(struct busy_threads *self, uint64_t ns)
{
	uint64_t deadline = clock_now() + ns;

	if (!self->search.pids.count)
		proc_processes(&self->search.pids);
	do {
		if (self->count == THREADS_MAX)
			return;
		if (!search_on(self)) {
			clear_search(&self->last_search);
			self->last_search = self->search;
			self->search = (struct search){ 0 };
			return;
		}
	} while (clock_now() < deadline);
}

void busy_threads_next_round(struct busy_threads *self)
{
	uint64_t since = self->round_at;
	size_t kept = 0;

	self->round++;
	self->round_at = clock_now();
	for (size_t i = 0; i < self->count; i++)
		if (read_thread(self, &self->threads[i]) && is_recent(self, self->threads[i].round))
			self->threads[kept++] = self->threads[i];
	self->count = kept;
	search_for(self, MIN((self->round_at - since) / SEARCH_SHARE, SEARCH_MAX_NS));
}

bool busy_threads_on(struct busy_threads *self, int cpu, pid_t tid, struct waker_tally *tally)
{
	struct wanted_cpu *wanted = find_cpu(self, cpu);
	bool found = false;

	for (size_t i = 0; !wanted && i < CPUS_MAX; i++)
		if (!is_recent(self, self->cpus[i].round))
			wanted = &self->cpus[i];
	if (wanted)
		*wanted = (struct wanted_cpu){ cpu, self->round };
	for (size_t i = 0; i < self->count; i++) {
		const struct busy_thread *thread = &self->threads[i];
		struct waker waker = { thread->pid, thread->tid, .ns = thread->gained_ns,
				       .count = 1 };

		if (thread->tid == tid || thread->placement.cpu != cpu || !thread->gained_ns)
			continue;
		text_copy(waker.name, sizeof(waker.name), thread->placement.name);
		waker_tally_add(tally, &waker);
		found = true;
	}
	return found;
}
