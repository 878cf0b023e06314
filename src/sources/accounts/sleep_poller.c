#include "sources/accounts/sleep_poller.h"

#include <stdlib.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "sources/accounts/row_threads.h"

#define WATCHED_PERIOD_NS (10 * NS_PER_MS)
#define PERIOD_NS (40 * NS_PER_MS)
#define SAMPLES_AT_ONCE 8

/*
 * After this many equal samples, a thread is sampled only at refreshes, until one differs. It
 * doubles with each of the thread's changes of place.
 */
#define UNCHANGED_MAX 16

/* With more threads than this each gets hardly a sample, so they go to those that need them. */
#define THREADS_MAX 128

struct polled_thread {
	pid_t pid, tid;
	bool own_row, watched;
	bool needs_samples;
};

void sleep_poller_clear(struct sleep_poller *self)
{
	free(self->stalled.threads);
	free(self->others.threads);
	self->stalled = (struct poll_queue){ .next = self->stalled.next };
	self->others = (struct poll_queue){ .next = self->others.next };
	self->watched = 0;
	self->crowded = false;
}

static bool is_steady(const struct sleep_samples *samples)
{
	return samples->unchanged >= (unsigned)UNCHANGED_MAX << samples->changes;
}

static void make_room(struct poll_queue *queue)
{
	size_t kept = 0;

	for (size_t i = 0; i < queue->count; i++)
		if (queue->threads[i].needs_samples)
			queue->threads[kept++] = queue->threads[i];
	queue->count = kept;
}

static void add_thread(struct sleep_poller *self, const struct task_entry *entry,
		       const struct thread_account *thread, bool watched)
{
	const struct sleep_site *last = thread->samples.last;
	bool stalled = last && last->stall == STALL_YES;
	bool needed = watched || stalled || thread->worked || thread->samples.changes || !last;
	struct poll_queue *queue = stalled ? &self->stalled : &self->others;

	if (self->others.count == THREADS_MAX && !self->crowded) {
		make_room(&self->others);
		self->crowded = true;
	}
	if (needed || !self->crowded)
		APPEND(queue->threads, queue->count,
		       (struct polled_thread){ entry->pid, thread->tid, entry->tid, watched,
					       needed });
	self->watched += watched;
}

void sleep_poller_add(struct sleep_poller *self, const struct task_entry *entry, bool watched,
		      bool sleepers)
{
	static _Thread_local pid_t own_pid, own_tid; /* the second can never find itself asleep */

	if (!own_tid) {
		own_pid = getpid();
		own_tid = gettid();
	}
	if (entry->pid == own_pid && !watched)
		return;
	for (size_t i = 0; i < entry->account->count; i++) {
		const struct thread_account *thread = &entry->account->threads[i];

		if (!thread->exited && thread->tid != own_tid && (thread->ran || sleepers) &&
		    (watched || !is_steady(&thread->samples)))
			add_thread(self, entry, thread, watched);
	}
}

static struct thread_account *find_thread(const struct process_table *table,
					  const struct polled_thread *wanted)
{
	const struct task_entry *process = process_table_find(table, wanted->pid);
	const struct task_entry *thread =
		wanted->own_row ? task_entry_find_thread(process, wanted->tid) : NULL;

	return row_threads_find(thread ? thread : process, wanted->tid);
}

static size_t count_of(const struct sleep_poller *self)
{
	return self->stalled.count + self->others.count;
}

static void sample_next(struct sleep_poller *self, struct poll_queue *queue,
			const struct process_table *table, struct sleep_sites *sites)
{
	struct polled_thread *next = &queue->threads[queue->next %= queue->count];
	struct thread_account *thread = find_thread(table, next);

	if (thread)
		sleep_samples_take(&thread->samples, sites, next->pid, next->tid, 0);
	/* A watched thread gives up its place only when there are too many to sample at once. */
	if (thread && (!is_steady(&thread->samples) ||
		       (next->watched && count_of(self) <= SAMPLES_AT_ONCE))) {
		queue->next++;
		return;
	}
	self->watched -= next->watched;
	*next = queue->threads[--queue->count];
}

uint64_t sleep_poller_work(struct sleep_poller *self, const struct process_table *table,
			   struct sleep_sites *sites)
{
	uint64_t now = count_of(self) ? clock_now() : 0;

	if (!count_of(self) || now < self->due)
		return count_of(self) ? self->due : WORK_DONE;

	size_t stalled = MIN(self->stalled.count,
			     SAMPLES_AT_ONCE - MIN(self->others.count, SAMPLES_AT_ONCE / 2));

	for (size_t left = MIN(self->others.count, SAMPLES_AT_ONCE - stalled); left; left--)
		sample_next(self, &self->others, table, sites);
	for (; stalled; stalled--)
		sample_next(self, &self->stalled, table, sites);

	uint64_t period_ns = self->watched ? WATCHED_PERIOD_NS : PERIOD_NS;

	/*
	 * Steps of the golden ratio keep the samples out of step with any timer of the program's.
	 */
	self->turns += UINT32_C(0x9e3779b9);
	self->due = now + period_ns / 2 + (period_ns * self->turns >> 32);
	return count_of(self) ? self->due : WORK_DONE;
}
