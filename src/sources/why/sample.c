#include "sources/why/sample.h"

#include <errno.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/self.h"
#include "sources/why/explain.h"

/* What a thread waits on can change while it sleeps, as when a peer reads or exits. */
#define EXPLAIN_AGAIN_NS (100 * NS_PER_MS)

/* Who had the CPU is asked after each this much of waiting for it. */
#define QUEUE_EXPLAINED_NS (10 * NS_PER_MS)

/* A process that is younger than this may be gone before sampling it has paid. */
#define SHORT_LIFE_NS (30 * NS_PER_MS)

/* Keeps whichever has the majority of the time, if any has. */
static void vote(struct waker *leader, const struct waker *candidate)
{
	uint64_t ns = candidate->ns;

	if (leader->ns && leader->tid == candidate->tid && leader->hidden == candidate->hidden) {
		leader->ns = MIN(leader->ns + ns, NS_PER_S);
	} else if (leader->ns > ns) {
		leader->ns -= ns;
	} else {
		uint64_t lead = ns - leader->ns;

		*leader = *candidate;
		leader->ns = MIN(lead, NS_PER_S);
	}
}

static void name_neighbour(struct watch *watch, struct watched_thread *thread)
{
	const struct task *named = thread->neighbour_step.task;
	struct watched_thread *neighbour = watched_thread(watch, thread->neighbour.tid);

	if (!neighbour || (named && named->tid == neighbour->tid))
		return;
	if (!neighbour->sampled_at)
		text_copy(neighbour->name, sizeof(neighbour->name), thread->neighbour.name);
	why_step_clear(&thread->neighbour_step);
	thread->neighbour_step = watched_step(neighbour->process, neighbour);
	sample_on_cpu(watch, neighbour->process);
}

static void explain_queue(struct watch *watch, struct watched_thread *thread)
{
	struct why_step step = { .kind = WHY_QUEUED };
	uint64_t ns = MIN(thread->unexplained_ns, recent_sum(&thread->times.queued));
	struct waker neighbour =
		run_queue_explain(watch->run_queue, thread->process->pid, thread->tid, ns, &step);
	struct why_step *kept = step.kind == WHY_THROTTLED ? &thread->throttle : &thread->queue;

	/* The kernel tells of throttling only when it ends, which can be many periods later. */
	thread->unblamed_ns =
		neighbour.pid > 0 ? 0 : MIN(thread->unblamed_ns + ns, MAX(ns, NS_PER_S));
	if (step.kind == WHY_THROTTLED) {
		recent_add(&thread->times.throttled, thread->unblamed_ns);
		thread->unblamed_ns = 0;
	} else if (neighbour.pid > 0) {
		neighbour.ns = MIN(thread->neighbour.ns + ns, NS_PER_S);
		thread->neighbour = neighbour;
	} else {
		thread->neighbour.ns = subtract_capped(thread->neighbour.ns, ns / 2);
	}
	if (thread->neighbour.ns)
		name_neighbour(watch, thread);
	why_step_clear(kept);
	*kept = step;
	thread->unexplained_ns = 0;
}

/* The kernel adds a wait for a CPU only when it ends, and then also the part before the watch. */
static void account(struct watched_thread *thread, const struct thread_totals *totals, char state,
		    uint64_t now)
{
	uint64_t span = now - thread->accounted_at;
	uint64_t running = subtract_capped(totals->cpu_ns, thread->totals.cpu_ns);
	uint64_t queued = subtract_capped(totals->queued_ns, thread->totals.queued_ns);

	if (running || queued) {
		queued = subtract_capped(queued, thread->early_queued_ns);
		thread->early_queued_ns = 0;
		thread->ran_at = now;
	} else if (state == 'R' && thread->state == 'R' && span > QUEUE_EXPLAINED_NS / 2) {
		queued = span;
		thread->early_queued_ns += span;
	}
	/* It is not known when a thread started or exited, but it was not asleep for long. */
	if (!thread->sampled_at && !thread->has_start && state == 'R')
		span = MIN(span, running + queued);
	if (state == 'Z' && (!thread->sampled_at || thread->state == 'R'))
		span = MIN(span, running + queued);
	queued = MIN(queued, subtract_capped(thread->blocked_ns + span, running));
	thread->blocked_ns = subtract_capped(thread->blocked_ns + span, running + queued);
	thread->unexplained_ns += queued;
	recent_add(&thread->times.watched, span);
	recent_add(&thread->times.running, running);
	recent_add(&thread->times.queued, queued);
}

void sample_start(struct watched_thread *thread)
{
	thread->has_start =
		!proc_thread_schedstat(thread->process->pid, thread->tid, &thread->totals);
	thread->accounted_at = thread->has_start ? clock_now() : 0;
}

void sample_on_cpu(struct watch *watch, struct watched_process *process)
{
	running_counts_watch(watch->counts, process->pid);
	if (process->on_cpu_sampled)
		return;
	process->on_cpu_sampled = true;

	int result = task_stacks_sample(watch->stacks, process->pid);

	if (result && result != -ESRCH)
		process->sampling_gaps = self_uid() && process->uid != self_uid()
						 ? WHY_GAP_OTHER_USER
						 : WHY_GAP_SAMPLING;
}

/* Sampling costs the watched a little, and is in vain for one that is idle or soon gone. */
static bool is_worth_sampling(const struct watched_thread *thread)
{
	const struct watched_process *process = thread->process;
	uint64_t running = recent_sum(&thread->times.running);
	uint64_t watched = recent_sum(&thread->times.watched);
	uint64_t blocked = subtract_capped(watched, running + recent_sum(&thread->times.queued));

	if (process->is_target &&
	    recent_sum(&process->running) > 5 * NS_PER_MS + recent_sum(&process->watched) / 100)
		return true;
	return thread->state == 'R' && clock_since_boot() > process->start_ns + SHORT_LIFE_NS &&
	       (blocked <= watched / 2 || running > watched / 100);
}

static void note_activity(struct watch *watch, struct watched_thread *thread)
{
	struct watched_process *process = thread->process;
	const struct thread_times *times = &thread->times;
	uint64_t running = recent_sum(&times->running), watched = recent_sum(&times->watched);
	uint64_t queued = recent_sum(&times->queued);
	struct thread_totals switches;

	if (thread->state == 'R' && !thread->was_runnable && thread->is_target) {
		proc_thread_switches(process->pid, thread->tid, &switches);
		thread->first_voluntary = switches.voluntary;
		thread->was_runnable = true;
	}
	if (is_worth_sampling(thread))
		sample_on_cpu(watch, process);
	if (thread->unexplained_ns >= QUEUE_EXPLAINED_NS &&
	    queued > watched / (thread->is_target && running > watched / 100 ? 20 : 2) &&
	    run_queue_is_ready(watch->run_queue, process->pid, thread->tid))
		explain_queue(watch, thread);
}

/* A waker counts only if it ended the wait that was asked about, and not one before or after. */
static void take_waker(struct watch *watch, struct watched_thread *thread, uint64_t span)
{
	if (!thread->process->wakers_watched)
		return;

	struct waker waker = wakers_take(watch->wakers, thread->tid);

	if (thread->awaits_waker && waker.count && waker.pid >= 0 && waker.tid != thread->tid &&
	    waker.ns >= span / 4) {
		vote(&thread->waker, &waker);
		thread->is_newly_woken = true;
	}
	thread->awaits_waker = false;
}

unsigned sample_waker_gap(const struct watched_thread *thread)
{
	if (thread->process->wakers_refused)
		return WHY_GAP_WAKERS;
	if (!thread->waker.count)
		return WHY_GAP_NOT_WOKEN;
	return thread->waker.pid ? 0 : thread->waker.hidden ? WHY_GAP_OTHER_USER : WHY_GAP_OUTSIDE;
}

pid_t sample_waker(struct watch *watch, struct watched_thread *thread, uint64_t key, unsigned *gaps)
{
	struct watched_process *process = thread->process;

	if (!process->wakers_watched && !process->wakers_refused) {
		process->wakers_watched = wakers_watch(watch->wakers, process->pid);
		process->wakers_refused = !process->wakers_watched;
	}
	if (key != thread->waker_for) {
		thread->waker = (struct waker){ 0 };
		why_step_clear(&thread->woke);
	}
	thread->waker_for = key;
	thread->awaits_waker = true;
	*gaps |= sample_waker_gap(thread);
	return thread->waker.tid;
}

static bool has_not_run(const struct watched_thread *thread)
{
	struct thread_totals now;

	return !proc_thread_schedstat(thread->process->pid, thread->tid, &now) &&
	       now.timeslices == thread->totals.timeslices;
}

bool sample_is_current(const struct watched_thread *thread)
{
	struct proc_stat stat;

	return !proc_stat(thread->process->pid, thread->tid, &stat) &&
	       stat.state == thread->state && has_not_run(thread);
}

/* The call is read in one piece, but the function may be that of a later sleep. */
static void read_sleep(struct watched_thread *thread)
{
	const struct watched_process *process = thread->process;

	thread->call_error =
		proc_thread_call(process->pid, thread->tid, process->launched, &thread->call);
	proc_thread_wchan(process->pid, thread->tid, thread->function, sizeof(thread->function));
	if (!*thread->function && self_uid() == 0)
		proc_thread_stack_top(process->pid, thread->tid, thread->function,
				      sizeof(thread->function));
	/* It counts as awake unless its call or its function tells of one sleep. */
	if (thread->call_error == -EPERM) {
		if (!*thread->function && !has_not_run(thread))
			thread->state = 'R';
	} else if (thread->call_error) {
		thread->state = 'R';
	} else if (!has_not_run(thread)) {
		*thread->function = '\0';
		if (thread->call.number < 0)
			thread->state = 'R';
	}
	if (!thread->call_error && !thread->call.sp)
		thread->call_error = -ENOSYS; /* a kernel thread */
}

/* Whether what a thread waits on may have changed, though it has slept on. */
static bool may_have_changed(struct watch *watch, const struct watched_thread *thread)
{
	const struct thread_wait *wait = &thread->wait;

	if (wait->futex.stall != STALL_YES)
		return wait->what.incomplete ||
		       thread->sampled_at - thread->explained_at > EXPLAIN_AGAIN_NS;

	/* Only its owner releases a lock. Asking if that ran costs less than reading memory. */
	const struct watched_thread *owner = watched_thread(watch, wait->other_tid);

	return !owner || owner->state == 'R' || owner->still_since > thread->explained_at ||
	       !has_not_run(owner);
}

bool sample_thread(struct watch *watch, struct watched_thread *thread)
{
	struct watched_process *process = thread->process;
	struct thread_totals totals = { 0 };
	struct proc_stat stat;

	if (thread->gone || thread->round == watch->round)
		return !thread->gone;
	thread->round = watch->round;
	proc_thread_schedstat(process->pid, thread->tid, &totals);

	uint64_t now = clock_now(), span = now - thread->sampled_at;
	bool exists = !proc_stat(process->pid, thread->tid, &stat) &&
		      (!thread->sampled_at || stat.start_ns == thread->start_ns);
	bool has_exited = !exists || proc_stat_has_exited(&stat, true);

	if (exists) {
		if (thread->accounted_at)
			account(thread, &totals, has_exited ? 'Z' : stat.state, now);
		else if (thread->is_target && !has_exited && stat.state != 'R')
			recent_add(&thread->times.watched, now - thread->listed_at);
		thread->start_ns = stat.start_ns;
		process->is_threaded = stat.threads > 1;
		text_copy(thread->name, sizeof(thread->name), stat.name);
	}
	if (has_exited) {
		take_waker(watch, thread, span);
		watched_end_thread(watch, thread);
		return false;
	}

	/* A kernel without schedstat gives only zeros. */
	bool moved = !totals.timeslices || totals.timeslices != thread->totals.timeslices ||
		     stat.state != thread->state || stat.state == 'R';

	if (thread->tid == process->pid)
		text_copy(process->command, sizeof(process->command), stat.name);
	thread->totals = totals;
	thread->state = stat.state;
	process->seen_at = thread->accounted_at = thread->sampled_at = now;
	if (moved) {
		take_waker(watch, thread, span);
		thread->still_since = now;
		thread->stack_read = false;
		*thread->function = '\0';
		thread->call_error = -EAGAIN;
		if (thread->state != 'R')
			read_sleep(thread);
	}
	if (moved || may_have_changed(watch, thread))
		explain_wait(watch, thread);
	if (moved)
		note_activity(watch, thread);
	return true;
}
