#include "sources/why/time_parts.h"

#include "sources/why/runnable.h"

/* A process whose threads wait for work is idle if all else is less than this part of the span. */
#define IDLE_BUSY_SHARE 0.05

/* Less blocked time than this, without a sample, may be only a lag of the kernel's accounts. */
#define UNSAMPLED_MIN_NS (20 * NS_PER_MS)

/* A server can look idle for less than this while it hands a request on. */
#define SEEN_IDLE_MIN_NS (5 * NS_PER_MS)

struct split {
	struct watch *watch;
	struct time_parts parts;
	bool has_ended;
	bool awaits_work; /* some thread of the process that is being split does */
	uint64_t idle_entry_ns;
};

static void add_part(struct split *self, struct time_part part)
{
	if (!part.ns)
		return;
	if (part.kind != WHY_IDLE) {
		APPEND(self->parts.items, self->parts.count, part);
		self->parts.busy_ns += part.ns;
		return;
	}
	self->parts.idle_ns += part.ns;
	if (!part.entry || part.entry->kind != WHY_IDLE)
		return;

	/* A socket says more of a server than a futex does. */
	enum why_object on = examples_commonest(&part.entry->examples)->steps->step.on;
	uint64_t ns = part.ns * (on && on != WHY_ON_FUTEX ? 4 : 1);

	if (ns > self->idle_entry_ns) {
		self->idle_entry_ns = ns;
		self->parts.idle = part.entry;
	}
}

/* Whether it has slept throughout, and for a while of that nobody had work for it. */
static bool has_asked_nothing(const struct watched_thread *thread)
{
	uint64_t idle_ns = 0;

	for (size_t i = 0; i < thread->share_count; i++)
		if (thread->shares[i].entry->kind == WHY_IDLE)
			idle_ns += recent_sum(&thread->shares[i].time);
	return !recent_sum(&thread->times.running) && idle_ns > SEEN_IDLE_MIN_NS;
}

/* A server that goes back to waiting for work, without an answer, was at work for others. */
static bool is_for_others(const struct watched_thread *thread, const struct tally_entry *entry)
{
	return examples_commonest(&entry->examples)->steps->step.gaps & WHY_GAP_SHARED_SERVER &&
	       has_asked_nothing(thread);
}

/* A wait for input is idle if the other end was only ever caught at its housekeeping. */
static enum why_kind kind_of(const struct split *self, const struct tally_entry *entry)
{
	const struct example *example = examples_commonest(&entry->examples);
	const struct why_step *root = &example->steps[example->length - 1].step;

	if (!entry->may_be_idle || root->kind != WHY_RUNNING)
		return entry->kind;

	const struct watched_thread *thread = watched_find(self->watch, root->task);

	return thread && runnable_is_housekeeping(thread) ? WHY_IDLE : entry->kind;
}

/* A thread that only sleeps on a timer, beside others that wait for work, is idle too. */
static bool has_idle_sleeps(const struct split *self, const struct watched_thread *thread)
{
	uint64_t running = recent_sum(&thread->times.running);

	if (!self->awaits_work || (self->has_ended && thread->tid == thread->process->pid) ||
	    running > recent_sum(&thread->times.watched) / 50)
		return false;
	for (size_t i = 0; i < thread->share_count; i++)
		if (thread->shares[i].entry->is_owed)
			return false;
	return true;
}

/* It has had no turn, or only one that could not yet tell a lock from a deadlock. */
static bool is_unseen(const struct watched_thread *thread)
{
	return !thread->gone && (!thread->tallied_at ||
				 (!thread->share_count && thread->wait.what.kind == WHY_LOCK));
}

/* A hypervisor's time is in no account, and must not pass for a wait. */
static bool has_slept_unseen(const struct watched_thread *thread, uint64_t blocked)
{
	struct thread_totals now;

	if (thread->gone || is_unseen(thread) ||
	    blocked < MAX(UNSAMPLED_MIN_NS, recent_sum(&thread->times.watched) / 4))
		return false;
	return !thread->was_runnable ||
	       (!proc_thread_switches(thread->process->pid, thread->tid, &now) &&
		now.voluntary > thread->first_voluntary);
}

static void split_thread(struct split *self, struct watched_thread *thread)
{
	const struct thread_times *times = &thread->times;
	uint64_t running = recent_sum(&times->running), queued = recent_sum(&times->queued);
	uint64_t throttled = MIN(recent_sum(&times->throttled), queued);
	uint64_t blocked = subtract_capped(recent_sum(&times->watched), running + queued);
	uint64_t sampled = 0, idle_before = self->parts.idle_ns;
	struct time_part part = { .process = thread->process, .thread = thread };
	bool sleeps_idly = has_idle_sleeps(self, thread), joins = false;

	for (size_t i = 0; i < thread->share_count; i++)
		sampled += recent_sum(&thread->shares[i].time);
	for (size_t i = 0; sampled && i < thread->share_count; i++) {
		part.entry = thread->shares[i].entry;
		part.kind = kind_of(self, part.entry);
		part.merged = recent_sum(&thread->shares[i].merged);
		part.ns = (uint64_t)((double)blocked * (double)recent_sum(&thread->shares[i].time) /
				     (double)sampled);
		if ((part.kind == WHY_SLEEP && sleeps_idly) || is_for_others(thread, part.entry))
			part.kind = WHY_IDLE;
		if (part.entry->end == CHAIN_JOINED)
			joins = true;
		else
			add_part(self, part);
	}
	part.entry = NULL;
	part.merged = recent_sum(&thread->merged);
	if (!sampled && has_slept_unseen(thread, blocked))
		add_part(self, (struct time_part){ part.process, thread, .ns = blocked });
	else if (!sampled && thread->state == 'R' && !running)
		queued += blocked; /* it has had no CPU at all */

	bool is_idle = (joins || self->parts.idle_ns - idle_before > blocked / 2) &&
		       runnable_is_housekeeping(thread);
	const struct {
		enum why_kind kind;
		uint64_t ns;
	} runnable[] = { { WHY_RUNNING, running },
			 { WHY_QUEUED, queued - throttled },
			 { WHY_THROTTLED, throttled } };

	for (size_t i = 0; i < ARRAY_SIZE(runnable); i++) {
		part.kind = is_idle ? WHY_IDLE : runnable[i].kind;
		part.ns = runnable[i].ns;
		add_part(self, part);
	}
}

static void split_process(struct split *self, struct watched_process *process)
{
	uint64_t running = recent_sum(&process->running), unseen = running;

	for (size_t i = 0; i < process->count; i++) {
		struct watched_thread *thread = process->threads[i];

		if (!thread->is_target || (thread->gone && !recent_sum(&thread->times.watched)))
			continue;
		self->parts.threads += MAX(recent_sum(&thread->merged), 1);
		self->parts.unseen += is_unseen(thread);
		unseen = subtract_capped(unseen, recent_sum(&thread->times.running));
		split_thread(self, thread);
	}
	/* The clock is a little ahead of the threads' accounts, which move at ticks. */
	if (process->is_whole_target && unseen > running / 10 &&
	    unseen > recent_sum(&process->watched) / 50)
		add_part(self, (struct time_part){ process, .kind = WHY_RUNNING, .ns = unseen });
}

static bool awaits_work(const struct watched_process *process)
{
	for (size_t i = 0; i < process->count; i++) {
		const struct watched_thread *thread = process->threads[i];

		for (size_t j = 0; j < thread->share_count; j++)
			if (thread->shares[j].entry->kind == WHY_IDLE &&
			    recent_sum(&thread->shares[j].time) >
				    recent_sum(&thread->times.watched) / 2)
				return true;
	}
	return false;
}

struct time_parts time_parts_split(struct watch *watch, uint64_t span_ns, bool has_ended)
{
	struct split self = { watch, .has_ended = has_ended };
	struct time_parts *parts = &self.parts;
	uint64_t running_ns = 0;
	bool is_deadlocked = false;

	for (size_t i = 0; i < watch->target_count; i++) {
		self.awaits_work = awaits_work(watch->targets[i]);
		split_process(&self, watch->targets[i]);
	}
	for (size_t i = 0; i < parts->count; i++) {
		const struct time_part *part = &parts->items[i];

		running_ns += part->kind == WHY_RUNNING ? part->ns : 0;
		is_deadlocked |= part->kind == WHY_DEADLOCK;
	}
	if (parts->idle_ns > span_ns / 2 && !is_deadlocked &&
	    (double)parts->busy_ns < IDLE_BUSY_SHARE * (double)span_ns &&
	    running_ns < span_ns / 50) {
		parts->idle_ns += parts->busy_ns;
		parts->busy_ns = parts->count = 0;
	}
	return *parts;
}
