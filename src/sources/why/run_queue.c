#include "sources/why/run_queue.h"

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_placement.h"
#include "sources/accounts/quotas.h"
#include "sources/why/busy_threads.h"

/* /proc and the cgroups are read once in a round, for so many threads at most. */
#define ROUND_NS (25 * NS_PER_MS)
#define READS_PER_ROUND 16

/* The kernel adds up throttling at the end of each period, so evidence is kept for this long. */
#define FADE_NS NS_PER_S

/* A thread that has been queued for less is not worth a search, or loading BPF. */
#define SEARCH_AFTER_NS (20 * NS_PER_MS)

/* A cgroup that has been throttled before gets this long, over a usual period, to show it again. */
#define QUOTA_DOUBT_NS (130 * NS_PER_MS)

/* A cause, and the queued time that it is set against. */
struct evidence {
	struct waker_tally neighbours;
	uint64_t queued_ns;
	bool was_enough;
};

struct queued_thread {
	pid_t tid;
	uint64_t round;	    /* in which it was last read */
	uint64_t unread_ns; /* queued since then */
	int only_cpu;
	uint64_t queued_ns, throttled_ns;
	uint64_t in_doubt_until;
	struct task *cgroup; /* that last throttled it; or NULL */
	struct cgroup_quota quota;
	struct evidence seen, sampled; /* by BPF, and in /proc */
	UT_hash_handle hh;
};

struct run_queue {
	struct wakers *wakers;
	struct quotas quotas;
	struct busy_threads *busy;
	struct queued_thread *threads;
	uint64_t round, round_at, faded_at;
	uint64_t busy_round; /* in which `busy` was last read */
	size_t reads;	     /* in this round */
	/* The last reading of this round. It stands in for the process's other threads. */
	pid_t last_pid;
	struct throttle last_throttle;
};

struct run_queue *run_queue_new(struct wakers *wakers)
{
	struct run_queue *self = xcalloc(1, sizeof(*self));

	self->wakers = wakers;
	self->busy = busy_threads_new();
	return self;
}

static void drop(struct run_queue *self, struct queued_thread *thread)
{
	HASH_DEL(self->threads, thread); /* NOLINT(clang-analyzer-*): uthash */
	task_unref(thread->cgroup);
	free(thread);
}

void run_queue_free(struct run_queue *self)
{
	if (!self)
		return;
	while (self->threads)
		drop(self, self->threads);
	quotas_free(&self->quotas);
	busy_threads_free(self->busy);
	free(self);
}

static bool is_in_doubt(const struct queued_thread *thread)
{
	return !thread->cgroup && clock_now() < thread->in_doubt_until;
}

static void fade_evidence(struct evidence *evidence)
{
	waker_tally_fade(&evidence->neighbours);
	evidence->queued_ns /= 2;
}

static void fade(struct run_queue *self)
{
	struct queued_thread *thread, *next;

	HASH_ITER(hh, self->threads, thread, next) {
		thread->queued_ns /= 2;
		thread->throttled_ns /= 2;
		fade_evidence(&thread->seen);
		fade_evidence(&thread->sampled);
		if (thread->queued_ns < NS_PER_MS && !is_in_doubt(thread))
			drop(self, thread);
	}
}

static void advance(struct run_queue *self)
{
	uint64_t now = clock_now();

	if (now >= self->faded_at + FADE_NS) {
		fade(self);
		self->faded_at = now;
	}
	if (now < self->round_at + ROUND_NS)
		return;
	/* After a pause, a round is left out so that what happened in it is not taken for news. */
	if (now >= self->round_at + 2 * FADE_NS)
		quotas_next_interval(&self->quotas);
	quotas_next_interval(&self->quotas);
	self->round++;
	self->round_at = now;
	self->reads = 0;
	self->last_pid = 0;
}

static struct queued_thread *find_thread(struct run_queue *self, pid_t tid)
{
	struct queued_thread *thread;

	HASH_FIND_INT(self->threads, &tid, thread);
	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		thread->only_cpu = -1;
		HASH_ADD_INT(self->threads, tid, thread);
	}
	return thread;
}

static void add_throttle(struct queued_thread *thread, const struct throttle *throttle)
{
	if (throttle->status == STATUS_PENDING && !thread->in_doubt_until)
		thread->in_doubt_until = clock_now() + QUOTA_DOUBT_NS;
	if (!throttle->cgroup)
		return;
	thread->throttled_ns += throttle->ns;
	thread->quota = throttle->quota;
	task_unref(thread->cgroup);
	thread->cgroup = task_ref(throttle->cgroup);
}

static bool is_throttled(const struct queued_thread *thread)
{
	return thread->cgroup && thread->throttled_ns * 2 >= thread->queued_ns;
}

static bool needs_neighbour(const struct queued_thread *thread)
{
	return thread->queued_ns >= SEARCH_AFTER_NS && !is_throttled(thread) &&
	       !is_in_doubt(thread);
}

/*
 * Tasks that can't be seen may have had the CPU too, so those that can must explain most of it.
 * Evidence comes in lumps, so less will do to keep an answer than to give it.
 */
static bool is_enough(struct evidence *evidence)
{
	uint64_t needed_ns = evidence->queued_ns / (evidence->was_enough ? 3 : 2);

	evidence->was_enough = evidence->neighbours.count && evidence->neighbours.ns >= needed_ns;
	return evidence->was_enough;
}

/* A runnable thread is in the queue of the CPU that /proc gives for it. */
static void sample_neighbours(struct run_queue *self, pid_t pid, struct queued_thread *thread)
{
	struct placement placement;

	if (self->busy_round != self->round)
		busy_threads_next_round(self->busy);
	self->busy_round = self->round;
	if (proc_placement(pid, thread->tid, &placement) || !placement.runnable)
		return;
	if (busy_threads_on(self->busy, placement.cpu, thread->tid, &thread->sampled.neighbours) ||
	    thread->sampled.neighbours.count)
		thread->sampled.queued_ns += thread->unread_ns;
}

static void read_thread(struct run_queue *self, pid_t pid, struct queued_thread *thread)
{
	bool affordable = self->reads++ < READS_PER_ROUND;

	if (affordable) {
		self->last_pid = pid;
		self->last_throttle = quotas_read(&self->quotas, pid, thread->tid);
	}
	if (self->last_pid == pid)
		add_throttle(thread, &self->last_throttle);
	thread->only_cpu = proc_placement_only_cpu(thread->tid);
	if (affordable && needs_neighbour(thread) && !is_enough(&thread->seen))
		sample_neighbours(self, pid, thread);
	thread->round = self->round;
	thread->unread_ns = 0;
}

static struct waker find_neighbour(struct run_queue *self, pid_t pid, struct queued_thread *thread,
				   uint64_t queued_ns, unsigned *gaps)
{
	struct evidence *seen = &thread->seen, *sampled = &thread->sampled;
	bool refused = needs_neighbour(thread) && !wakers_watch_queues(self->wakers, pid);

	wakers_take_neighbours(self->wakers, thread->tid, &seen->neighbours);
	if (seen->neighbours.count)
		seen->queued_ns += queued_ns;

	/* BPF sees a wait when it ends, and so nothing of a thread that never gets the CPU. */
	const struct evidence *best = is_enough(seen) ? seen : is_enough(sampled) ? sampled : NULL;

	if (!best) {
		*gaps |= refused ? WHY_GAP_NEIGHBOURS : 0;
		return (struct waker){ 0 };
	}
	if (!best->neighbours.items[0].pid)
		*gaps |= best->neighbours.items[0].hidden ? WHY_GAP_OTHER_USER : WHY_GAP_OUTSIDE;
	return best->neighbours.items[0];
}

bool run_queue_is_ready(struct run_queue *self, pid_t pid, pid_t tid)
{
	advance(self);

	struct queued_thread *thread = find_thread(self, tid);

	if (thread->round != self->round && (!thread->round || is_in_doubt(thread)))
		read_thread(self, pid, thread);
	return !is_in_doubt(thread);
}

struct waker run_queue_explain(struct run_queue *self, pid_t pid, pid_t tid, uint64_t queued_ns,
			       struct why_step *step)
{
	advance(self);

	struct queued_thread *thread = find_thread(self, tid);

	thread->queued_ns += queued_ns;
	thread->unread_ns += queued_ns;
	if (thread->round != self->round)
		read_thread(self, pid, thread);
	free(step->object);
	if (is_throttled(thread)) {
		step->kind = WHY_THROTTLED;
		step->on = WHY_ON_CGROUP;
		step->object = text_clean(xstrdup(thread->cgroup->cgroup));
		step->quota_us = thread->quota.quota_us;
		step->period_us = thread->quota.period_us;
		return (struct waker){ 0 };
	}
	step->kind = WHY_QUEUED;
	step->on = thread->only_cpu < 0 ? WHY_ON_NOTHING : WHY_ON_CPU;
	step->object = thread->only_cpu < 0 ? NULL : xasprintf("%d", thread->only_cpu);
	return find_neighbour(self, pid, thread, queued_ns, &step->gaps);
}
