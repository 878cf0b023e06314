#include "sources/why/choose.h"

#include "sources/why/explain.h"
#include "sources/why/sample.h"
#include "sources/why/turn.h"

#define CHILDREN_MAX 32 /* the youngest */
#define AWAITS_ASKED_MAX 16

enum rank {
	RANK_NONE,
	RANK_JOINS,
	RANK_POOLED, /* idle on a futex or a signal */
	RANK_IDLE,
	RANK_MAY_BE_IDLE,
	RANK_SLEEPS,
	RANK_WAITS,
	RANK_RUNS,
};

static enum rank rank_of(const struct watched_thread *thread)
{
	if (!thread || thread->gone || !thread->sampled_at)
		return RANK_NONE;

	const struct descriptor_wait *what = &thread->wait.what;

	if (what->kind == WHY_IDLE)
		return what->on && what->on != WHY_ON_FUTEX ? RANK_IDLE
		       : explain_is_polling(thread)	    ? RANK_IDLE
							    : RANK_POOLED;
	return what->on == WHY_ON_THREAD   ? RANK_JOINS
	       : what->may_be_idle	   ? RANK_MAY_BE_IDLE
	       : what->kind == WHY_SLEEP   ? RANK_SLEEPS
	       : what->kind == WHY_RUNNING ? RANK_RUNS
					   : RANK_WAITS;
}

/* Of two threads of one rank. The one that works for a waiter began to when that began to wait. */
static bool is_likelier(const struct watched_thread *thread, const struct watched_thread *other,
			const struct watched_thread *waiter)
{
	if (thread->wait.what.kind == WHY_RUNNING)
		return recent_sum(&thread->times.running) > recent_sum(&other->times.running);
	if (waiter && waiter->ran_at && thread->ran_at != other->ran_at)
		return time_apart(thread->ran_at, waiter->ran_at) <
		       time_apart(other->ran_at, waiter->ran_at);
	if (!thread->ran_at != !other->ran_at)
		return !thread->ran_at;
	return other->tid == other->process->pid;
}

/* Whether it would make no difference to the root cause which of the two is followed. */
static bool lead_alike(const struct watched_thread *a, const struct watched_thread *b)
{
	const struct thread_wait *x = &a->wait, *y = &b->wait;

	if (x->other_tid == b->tid || y->other_tid == a->tid)
		return true;
	if (x->what.kind != y->what.kind || x->what.on != y->what.on)
		return false;
	if (x->what.kind == WHY_LOCK && x->futex.address)
		return x->futex.address == y->futex.address || x->other_tid == y->other_tid;
	return x->what.others[0] == y->what.others[0];
}

static struct choice choose_by_rank(const struct watched_process *process,
				    const struct watched_thread *waiter)
{
	struct choice best = { .is_only = true };
	size_t pooled = 0, idle = 0;

	for (size_t i = 0; i < process->count; i++) {
		struct watched_thread *thread = process->threads[i];
		int rank = thread == waiter ? RANK_NONE : (int)rank_of(thread);

		pooled += rank == RANK_POOLED;
		idle += rank == RANK_IDLE || rank == RANK_MAY_BE_IDLE;
		if (rank > best.rank ||
		    (rank && rank == best.rank && is_likelier(thread, best.thread, waiter))) {
			best.thread = thread;
			best.rank = rank;
		}
	}
	for (size_t i = 0; best.thread && i < process->count; i++) {
		const struct watched_thread *thread = process->threads[i];
		enum rank rank = rank_of(thread);

		if (thread == best.thread || thread == waiter || rank <= RANK_POOLED)
			continue;
		best.is_only = false;
		best.has_rivals |= rank >= RANK_SLEEPS;
		best.is_guess |= rank >= RANK_WAITS && !lead_alike(thread, best.thread);
	}
	best.is_guess |= best.rank < RANK_SLEEPS && idle + pooled > 1;
	best.has_idle_threads = idle + pooled;
	return best;
}

/* Notes which threads await the waiter's connection, as such a thread is the one that serves it. */
static struct watched_thread *find_server(struct watch *watch,
					  const struct watched_process *process,
					  const struct watched_thread *waiter)
{
	uint64_t end = waiter->wait.what.other_end;
	struct watched_thread *found = NULL;
	size_t asked = 0;

	for (size_t i = 0; end && i < process->count; i++) {
		struct watched_thread *thread = process->threads[i];

		if (thread->gone || thread == waiter)
			continue;
		if (thread->round == watch->round && thread->explained_at == thread->sampled_at &&
		    !thread->call_error && !thread->wait.futex.on && asked++ < AWAITS_ASKED_MAX &&
		    descriptors_awaits(watch->descriptors, process->pid, thread->tid, &thread->call,
				       end))
			thread->served_end = end;
		if (thread->served_end == end && rank_of(thread) > rank_of(found))
			found = thread;
	}
	return found;
}

/* Whether the thread that serves a waiter has left its work to another, as an event loop does. */
static bool has_handed_on(const struct watched_thread *server, const struct watched_thread *waiter)
{
	return rank_of(server) < RANK_SLEEPS &&
	       (!waiter->wait.what.may_be_idle || explain_is_polling(server)) &&
	       sample_is_current(waiter);
}

static struct choice choose_in(struct watch *watch, pid_t pid, struct watched_thread *waiter,
			       pid_t preferred)
{
	struct watched_process *process = watched_process(watch, pid);
	struct turn turn;

	if (!process)
		return (struct choice){ 0 };
	/* A target's turns are taken where they are tallied. */
	if (!process->is_whole_target) {
		turn_take(watch, process, &turn);
		for (size_t i = 0; i < turn.count; i++)
			sample_thread(watch, turn.threads[i]);
	}
	for (size_t i = 0; process->live_count <= TURN_THREADS_MAX && i < process->count; i++)
		sample_thread(watch, process->threads[i]);

	struct choice best = choose_by_rank(process, waiter);
	struct watched_thread *known = watched_thread(watch, preferred);

	if (!best.thread || process->live_count == 1)
		return best;
	if (!known || known->process != process || rank_of(known) < RANK_SLEEPS)
		known = find_server(watch, process, waiter);
	if (known && (best.rank < RANK_SLEEPS || !has_handed_on(known, waiter)))
		return (struct choice){ known, (int)rank_of(known),
					.has_idle_threads = best.has_idle_threads,
					.is_only = best.is_only && known == best.thread };
	return best;
}

struct choice choose_behind(struct watch *watch, struct watched_thread *waiter, pid_t preferred)
{
	const struct thread_wait *wait = &waiter->wait;
	struct pids children = { 0 };
	struct choice best = { 0 };
	const pid_t *pids = wait->what.others;
	size_t count = wait->what.other_count, found = 0;

	if (wait->child) {
		pids = &wait->child;
		count = 1;
	} else if (wait->link == WHY_LINK_CHILD) {
		proc_children(waiter->process->pid, 0, &children);
		count = MIN(children.count, CHILDREN_MAX);
		pids = count ? children.items + children.count - count : NULL;
	}
	for (size_t i = 0; i < count; i++) {
		struct choice choice = choose_in(watch, pids[i], waiter, preferred);

		/* A process can wait for a file lock that it holds itself. */
		if (pids[i] == waiter->process->pid && wait->link == WHY_LINK_HOLDER &&
		    choice.rank <= RANK_JOINS)
			choice = (struct choice){ waiter, RANK_JOINS, .is_only = true };
		found += choice.thread != NULL;
		if (choice.thread && choice.rank >= best.rank)
			best = choice;
	}
	best.processes = found;
	free(children.items);
	return best;
}

struct choice choose_in_resting(const struct watched_process *process)
{
	struct choice best = choose_by_rank(process, NULL);

	return best.rank <= RANK_SLEEPS ? best : (struct choice){ 0 };
}
