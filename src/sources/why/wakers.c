#include "sources/why/wakers.h"

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/bpf/wakeups.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/self.h"

/* The threads of one sample share a reading of the kernel's sums, if it has them. */
#define DRAIN_NS (2 * NS_PER_MS)

/* How often processes and threads that have gone are forgotten. */
#define SWEEP_NS (2 * NS_PER_S)

/* One that was asked to be watched. It is not followed if that was refused. */
struct asked_process {
	struct wakeups_watch key;
	uint64_t start_ns;
	bool followed;
	UT_hash_handle hh;
};

/* What has not been taken yet. */
struct waiter {
	struct waiter_key {
		pid_t tid;
		enum wakeups_kind kind;
	} key;
	struct waker_tally tally;
	bool swept; /* it has been here since before the last sweep */
	UT_hash_handle hh;
};

struct wakers {
	struct wakeups *program;
	bool tried;
	uid_t uid;
	struct asked_process *processes;
	struct waiter *waiters;
	uint64_t drained_at, swept_at;
};

struct wakers *wakers_new(void)
{
	struct wakers *self = xcalloc(1, sizeof(*self));

	self->uid = self_uid();
	return self;
}

void wakers_free(struct wakers *self)
{
	if (!self)
		return;
	wakeups_free(self->program);
	HASH_FREE(self->processes);
	HASH_FREE(self->waiters);
	free(self);
}

/* A task's files in /proc become root's when it runs a setuid program. */
static bool may_watch(const struct wakers *self, pid_t pid, pid_t tid, struct proc_stat *stat)
{
	return !proc_stat(pid, tid, stat) && (!self->uid || stat->owner == self->uid);
}

static void sweep(struct wakers *self)
{
	struct asked_process *process, *next_process;
	struct waiter *waiter, *next_waiter;
	struct proc_stat stat;

	if (clock_now() < self->swept_at + SWEEP_NS)
		return;
	self->swept_at = clock_now();
	HASH_ITER(hh, self->processes, process, next_process) {
		if (may_watch(self, (pid_t)process->key.pid, 0, &stat) &&
		    stat.start_ns == process->start_ns)
			continue;
		if (process->followed)
			wakeups_forget(self->program, process->key);
		HASH_DEL(self->processes, process); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
		free(process);
	}
	HASH_ITER(hh, self->waiters, waiter, next_waiter) {
		if (!waiter->swept || proc_is_running(waiter->key.tid, waiter->key.tid, 0)) {
			waiter->swept = true;
			continue;
		}
		HASH_DEL(self->waiters, waiter); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
		free(waiter);
	}
}

static bool watch(struct wakers *self, pid_t pid, enum wakeups_kind kind)
{
	struct wakeups_watch key = { (uint32_t)pid, kind };
	struct asked_process *process;
	struct proc_stat stat;

	if (self->tried && !self->program)
		return false;
	sweep(self);
	/* NOLINTNEXTLINE(clang-analyzer-*): uthash */
	HASH_FIND(hh, self->processes, &key, sizeof(key), process);
	if (process)
		return process->followed;
	process = xcalloc(1, sizeof(*process));
	process->key = key;
	HASH_ADD(hh, self->processes, key, sizeof(key), process);
	if (!may_watch(self, pid, 0, &stat))
		return false;
	if (!self->tried)
		self->program = wakeups_new();
	self->tried = true;
	process->start_ns = stat.start_ns;
	process->followed = self->program && wakeups_watch(self->program, key);
	return process->followed;
}

bool wakers_watch(struct wakers *self, pid_t pid)
{
	return watch(self, pid, WAKEUPS_BLOCKED);
}

bool wakers_watch_queues(struct wakers *self, pid_t pid)
{
	return watch(self, pid, WAKEUPS_QUEUED);
}

/* Another user's task is named only as /proc names it, which hidepid may forbid. */
static struct waker waker_of(const struct wakers *self, const struct wakeups_sum *sum)
{
	struct waker waker = { sum->pid, sum->tid, .ns = sum->ns, .count = sum->count };
	struct proc_stat stat;

	if (waker.tid <= 0)
		return waker;
	if (!self->uid || sum->uid == self->uid)
		memcpy(waker.name, sum->name, TASK_NAME_MAX);
	else if (!proc_stat(waker.pid, waker.tid, &stat))
		text_copy(waker.name, sizeof(waker.name), stat.name);
	else
		return (struct waker){ .hidden = true, .ns = sum->ns, .count = sum->count };
	text_clean(waker.name);
	return waker;
}

static struct waiter *find_waiter(const struct wakers *self, struct waiter_key key)
{
	struct waiter *waiter;

	/* NOLINTNEXTLINE(clang-analyzer-*): uthash */
	HASH_FIND(hh, self->waiters, &key, sizeof(key), waiter);
	return waiter;
}

static void keep_sum(const struct wakeups_key *key, const struct wakeups_sum *sum, void *context)
{
	struct wakers *self = context;
	struct waiter_key waiter_key = { (pid_t)key->tid, key->kind };
	struct waiter *waiter = find_waiter(self, waiter_key);
	struct waker waker = waker_of(self, sum);

	/* pmtop is there only because of the question, so it is no answer to it. */
	if (waker.pid == getpid())
		return;
	if (!waiter) {
		waiter = xcalloc(1, sizeof(*waiter));
		waiter->key = waiter_key;
		HASH_ADD(hh, self->waiters, key, sizeof(waiter_key), waiter);
	}
	waker_tally_add(&waiter->tally, &waker);
}

static void take(struct wakers *self, struct waiter_key key, struct waker_tally *tally)
{
	struct proc_stat stat;
	/* A single wake-up that came just after the last reading must not be put off. */
	bool is_missing = key.kind == WAKEUPS_BLOCKED && !find_waiter(self, key);

	if (self->program && (is_missing || clock_now() >= self->drained_at + DRAIN_NS)) {
		wakeups_drain(self->program, keep_sum, self);
		sweep(self);
		self->drained_at = clock_now();
	}

	struct waiter *waiter = find_waiter(self, key);

	if (!waiter)
		return;
	if (!self->uid || may_watch(self, key.tid, key.tid, &stat))
		waker_tally_merge(tally, &waiter->tally);
	HASH_DEL(self->waiters, waiter);
	free(waiter);
}

struct waker wakers_take(struct wakers *self, pid_t tid)
{
	struct waker_tally tally = { 0 };

	take(self, (struct waiter_key){ tid, WAKEUPS_BLOCKED }, &tally);
	return tally.items[0];
}

void wakers_take_neighbours(struct wakers *self, pid_t tid, struct waker_tally *tally)
{
	take(self, (struct waiter_key){ tid, WAKEUPS_QUEUED }, tally);
}
