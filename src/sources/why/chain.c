#include "sources/why/chain.h"

#include <inttypes.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "sources/why/explain.h"
#include "sources/why/sample.h"
#include "sources/why/wait_key.h"

/* How long all of a cycle must have stood still. A time limit may yet break it. */
#define DEADLOCK_NS (10 * NS_PER_MS)
#define TIMED_DEADLOCK_NS (150 * NS_PER_MS)

/* A long chain is given up after a time. The next walk finds more of it known, and gets further. */
#define WALK_TIMED_LENGTH 8
#define WALK_MAX_NS (80 * NS_PER_MS)

#define OWES_READ_NS (200 * NS_PER_MS)

struct walk {
	struct watch *watch;
	struct chain *chain;
	bool is_likeliest, is_guess; /* of the first thread; see chain_follow() */
	/* Of the thread that was last chosen: */
	bool rests;	   /* it only naps, beside threads that wait for work */
	bool has_siblings; /* there were other processes to choose from */
};

static struct chain_link *last_link(const struct chain *chain)
{
	return &chain->links[chain->length - 1];
}

static void add_link(struct walk *walk, struct chain_link link)
{
	link.kind = link.thread->wait.what.kind;
	/* A tracer waits for its tracees' events as for children. */
	if (link.link == WHY_LINK_TRACER && link.kind == WHY_CHILD)
		link.kind = WHY_IDLE;
	link.gaps |= link.thread->wait.what.gaps;
	link.thread->chain_mark = walk->watch->chains;
	APPEND(walk->chain->links, walk->chain->length, link);
}

/* It looks idle, but somebody waits for it. */
static void deny_idleness(struct chain_link *link)
{
	const struct watched_thread *thread = link->thread;
	enum why_object on = thread->wait.what.on;

	link->is_vague = explain_is_polling(thread) || on == WHY_ON_CHILD;
	link->kind =
		explain_is_in_call(thread, "pause") ? WHY_SLEEP
		: !link->is_vague && !explain_is_in_call(thread, "accept,accept4") &&
				(on == WHY_ON_SOCKET || on == WHY_ON_PIPE || on == WHY_ON_TERMINAL)
			? WHY_PEER
			: WHY_UNKNOWN;
}

/* A holder that sleeps may have let go first. One that runs was on its way out at worst. */
static bool holds_while_asleep(struct watch *watch, const struct watched_thread *waiter,
			       const struct watched_thread *holder)
{
	if (holder->state == 'R' || (watched_is_still(waiter) && watched_is_still(holder)))
		return true;
	return (!waiter->wait.futex.address || explain_has_same_owner(watch, waiter)) &&
	       sample_is_current(holder) &&
	       (waiter->wait.futex.address || sample_is_current(waiter));
}

static struct chain_link find_waker(struct walk *walk, struct chain_link *last)
{
	struct watched_thread *thread = last->thread;
	pid_t tid = sample_waker(walk->watch, thread, wait_key(thread), &last->gaps);

	return (struct chain_link){ watched_thread(walk->watch, tid), .link = WHY_LINK_WAKER };
}

static struct chain_link find_chosen(struct walk *walk, struct chain_link *last)
{
	struct watched_thread *waiter = last->thread;
	const struct thread_wait *wait = &waiter->wait;
	struct choice choice = choose_behind(walk->watch, waiter, 0);
	unsigned gaps = 0;

	/* Of several threads with work, the one that answered before is taken to answer again. */
	if (choice.has_rivals && wait->link == WHY_LINK_PEER && !wait->what.may_be_idle) {
		pid_t tid = sample_waker(walk->watch, waiter, wait_key(waiter), &gaps);

		if (tid)
			choice = choose_behind(walk->watch, waiter, tid);
	}

	bool is_owed = !wait->what.may_be_idle && wait->link != WHY_LINK_CHILD;

	walk->rests = choice.thread && choice.has_idle_threads &&
		      choice.thread->wait.what.kind == WHY_SLEEP && wait->what.may_be_idle;
	walk->has_siblings = choice.processes > 1;
	return (struct chain_link){
		choice.thread,
		wait->link,
		.gaps = choice.is_guess ? gaps : 0,
		/* Whichever thread of a child has work keeps it from exiting. */
		.is_guess = choice.is_guess && is_owed,
		.is_certain = choice.is_only && !wait->what.may_be_idle &&
			      (wait->link == WHY_LINK_HOLDER ||
			       (wait->link == WHY_LINK_CHILD && choice.processes == 1)),
	};
}

/* The thread behind the last link; or none, with the chain marked if there should be one. */
static struct chain_link find_next(struct walk *walk)
{
	struct chain_link *last = last_link(walk->chain), next = { 0 };
	const struct thread_wait *wait = &last->thread->wait;
	bool was_denied = last->kind != wait->what.kind;

	if (last->is_guess || last->kind == WHY_RUNNING || last->kind == WHY_SLEEP)
		return next;
	if (wait->needs_waker || (was_denied && last->kind == WHY_UNKNOWN))
		next = find_waker(walk, last);
	else if (wait->other_tid)
		next = (struct chain_link){ watched_thread(walk->watch, wait->other_tid),
					    wait->link,
					    .is_certain = wait->link != WHY_LINK_TRACER };
	else if (wait->link == WHY_LINK_CHILD || wait->what.other_count)
		next = find_chosen(walk, last);
	else if (wait->link != WHY_LINK_HOLDER && !wait->what.incomplete)
		return next;
	if (next.thread && (!sample_thread(walk->watch, next.thread) ||
			    (next.link == WHY_LINK_HOLDER &&
			     !holds_while_asleep(walk->watch, last->thread, next.thread))))
		next.thread = NULL;
	if (!next.thread)
		walk->chain->end = CHAIN_PARTIAL;
	return next;
}

/* `next` is in the chain already. */
static void close_cycle(struct walk *walk, struct chain_link next)
{
	struct chain *chain = walk->chain;
	bool is_certain = next.is_certain, is_timed = false;
	uint64_t still_ns = UINT64_MAX;
	size_t first = chain->length;
	pid_t lowest = next.thread->tid;

	do {
		const struct chain_link *link = &chain->links[--first];
		const struct watched_thread *thread = link->thread;

		is_certain &= link->is_certain || thread == next.thread;
		is_timed |= thread->wait.futex.timed;
		still_ns = MIN(still_ns, thread->sampled_at - thread->still_since);
		lowest = MIN(lowest, thread->tid);
	} while (chain->links[first].thread != next.thread);

	if (still_ns < (is_timed ? TIMED_DEADLOCK_NS : DEADLOCK_NS)) {
		chain->end = is_certain && !is_timed ? CHAIN_PENDING : CHAIN_PARTIAL;
		chain->length = first + 1;
		return;
	}
	add_link(walk, next);
	if (!is_certain)
		return;
	chain->cycle = lowest;
	while (first && chain->links[first].is_certain && chain->links[first - 1].kind == WHY_LOCK)
		first--;
	for (size_t i = first; i < chain->length; i++)
		chain->links[i].kind = WHY_DEADLOCK;
}

/* Whether the thread before a link is held up by it, even if it does nothing. */
static bool is_awaited(const struct chain_link *link)
{
	const struct chain_link *before = link - 1;

	return !before->thread->wait.what.may_be_idle &&
	       (link->link == WHY_LINK_HOLDER || link->link == WHY_LINK_PEER);
}

/* Whether a thread that waits for an idle one is idle for that reason. */
static bool passes_idleness_on(const struct chain_link *link, const struct chain_link *root)
{
	const struct chain_link *before = link - 1;

	if (before->thread->wait.what.may_be_idle || link->link == WHY_LINK_THREAD)
		return before->kind == before->thread->wait.what.kind;
	/* A supervisor is as idle as its servers, and so are workers that take turns to accept. */
	if (link->link == WHY_LINK_CHILD)
		return link->has_siblings || root->thread->wait.what.on == WHY_ON_SOCKET;
	return link->link == WHY_LINK_HOLDER && link == root &&
	       explain_is_in_call(link->thread, "accept,accept4");
}

/* Cuts a chain whose last link is idle back to the first thread that is idle because of that. */
static void cut_idle_end(struct chain *chain)
{
	const struct chain_link *root = last_link(chain);

	while (chain->length > 1 && passes_idleness_on(last_link(chain), root))
		chain->links[--chain->length].thread->chain_mark = 0;
	last_link(chain)->kind = WHY_IDLE;
	last_link(chain)->gaps = 0;
	chain->end = CHAIN_WHOLE;
}

static bool owes_answer(struct watch *watch, struct watched_thread *thread)
{
	struct watched_process *process = thread->process;

	if (watched_is_still(thread) && process->moved_at <= process->owes_read_at &&
	    thread->sampled_at < process->owes_read_at + OWES_READ_NS)
		return process->owes_answer;
	process->owes_read_at = thread->sampled_at;
	/* The request may have only just come. */
	process->owes_answer = descriptors_owes_answer(watch->descriptors, process->pid) &&
			       sample_is_current(thread);
	return process->owes_answer;
}

/* Whether another thread has waited for its lock ever since it was found to hold that. */
static bool is_awaited_holder(struct watch *watch, const struct watched_thread *thread)
{
	const struct watched_thread *waiter =
		thread->awaited_at ? watched_thread(watch, thread->awaited_by) : NULL;

	return waiter && waiter->wait.what.kind == WHY_LOCK &&
	       (waiter->round == watch->round || sample_is_current(waiter)) &&
	       waiter->still_since <= thread->awaited_at &&
	       !explain_is_in_call(thread, "accept,accept4");
}

static bool is_first_owed(struct walk *walk)
{
	struct watched_thread *thread = walk->chain->links->thread;

	return is_awaited_holder(walk->watch, thread) ||
	       (walk->is_likeliest && owes_answer(walk->watch, thread));
}

/* The last link is idle as far as it can tell. Returns whether the walk goes on from there. */
static bool settle_idle_end(struct walk *walk)
{
	struct chain *chain = walk->chain;

	cut_idle_end(chain);

	struct chain_link *last = last_link(chain);

	if (chain->length == 1) {
		chain->is_owed = is_first_owed(walk);
		if (!chain->is_owed)
			return false;
		last->is_guess = walk->is_guess && !last->thread->awaited_at;
	} else if (last->link == WHY_LINK_WAKER || !is_awaited(last)) {
		return false;
	} else if (last->link == WHY_LINK_PEER &&
		   !(sample_is_current(last[-1].thread) && sample_is_current(last->thread))) {
		/* It has answered since, or is about to take the request. */
		chain->length--;
		chain->end = CHAIN_PARTIAL;
		return false;
	}
	deny_idleness(last);
	return last->kind == WHY_UNKNOWN;
}

/* Whether a wait that may be idle is so, given what was found at its other end. */
static bool finds_no_work(const struct walk *walk, const struct chain_link *next)
{
	const struct chain_link *last = last_link(walk->chain);
	const struct watched_thread *thread = last->thread;
	const struct descriptor_wait *what = &thread->wait.what;

	if (!what->may_be_idle || last->kind != what->kind)
		return false;
	if (next->thread && !(next->thread->wait.what.gaps & WHY_GAP_OTHER_USER))
		return walk->rests || next->thread->chain_mark == walk->watch->chains ||
		       (next->thread->process == thread->process && explain_is_polling(thread));
	/* What can't be seen counts only for a process that waits for nothing else. */
	return what->on == WHY_ON_CHILD || explain_is_polling(thread) ||
	       thread->process->live_count > 1;
}

static void walk_to_root(struct walk *walk)
{
	struct chain *chain = walk->chain;
	uint64_t limit = clock_now() + WALK_MAX_NS;

	for (;;) {
		if (last_link(chain)->kind == WHY_IDLE && !settle_idle_end(walk))
			return;
		if (chain->length > WALK_TIMED_LENGTH && clock_now() > limit) {
			chain->end = CHAIN_PENDING;
			return;
		}
		walk->rests = walk->has_siblings = false;

		struct chain_link next = find_next(walk);

		next.has_siblings = walk->has_siblings;
		if (finds_no_work(walk, &next)) {
			last_link(chain)->kind = WHY_IDLE;
		} else if (!next.thread) {
			return;
		} else if (chain->length == 1 && next.thread->is_target &&
			   (next.link == WHY_LINK_THREAD || next.link == WHY_LINK_CHILD)) {
			chain->end = CHAIN_JOINED;
			return;
		} else if (next.thread->chain_mark == walk->watch->chains) {
			close_cycle(walk, next);
			return;
		} else {
			if (next.link == WHY_LINK_HOLDER && !next.is_guess) {
				next.thread->awaited_by = last_link(chain)->thread->tid;
				next.thread->awaited_at = last_link(chain)->thread->sampled_at;
			}
			add_link(walk, next);
		}
	}
}

/* What a waker did when the wait was over is all that is known of one that wakes only once. */
static void note_waker(struct watch *watch, struct watched_thread *thread)
{
	struct watched_thread *waker = watched_thread(watch, thread->waker.tid);

	thread->is_newly_woken = false;
	if (!waker || (thread->woke.task && thread->woke.task->tid == waker->tid) ||
	    !sample_thread(watch, waker))
		return;
	why_step_clear(&thread->woke);
	thread->woke = watched_step(waker->process, waker);
	thread->woke.link = WHY_LINK_WAKER;
}

void chain_follow(struct watch *watch, struct watched_thread *thread,
		  const struct choice *likeliest, struct chain *chain)
{
	const struct descriptor_wait *what = &thread->wait.what;
	struct walk walk = { watch, chain, .is_likeliest = likeliest->thread == thread,
			     .is_guess = likeliest->is_guess };

	*chain = (struct chain){ .links = chain->links };
	watch->chains++;
	add_link(&walk, (struct chain_link){ .thread = thread });
	if (thread->wait.what.on == WHY_ON_THREAD && thread->process->is_whole_target)
		chain->end = CHAIN_JOINED;
	else
		walk_to_root(&walk);
	if (chain->links->kind == WHY_SLEEP && !chain->is_owed)
		chain->is_owed = thread->process->live_count > 1 && is_first_owed(&walk);
	if (last_link(chain)->is_guess) {
		last_link(chain)->kind = WHY_UNKNOWN;
		chain->end = CHAIN_PARTIAL;
	}
	/* Until a search of its descriptors has ended, it is not even known whether it is idle. */
	if (what->incomplete && !what->other_count &&
	    (what->kind == WHY_UNKNOWN || what->may_be_idle))
		chain->end = CHAIN_PENDING;
	chain->may_be_idle = thread->wait.what.may_be_idle && !chain->is_owed;
	if (thread->is_newly_woken)
		note_waker(watch, thread);
}

static char *name_object(struct watch *watch, const struct chain_link *link, bool has_next)
{
	const struct watched_thread *thread = link->thread;
	uint64_t address = thread->wait.futex.address;

	if (thread->wait.what.on == WHY_ON_CHILD)
		return has_next ? xasprintf("%d", link[1].thread->process->pid) : NULL;
	if (!address || thread->wait.what.on == WHY_ON_THREAD)
		return xstrdup(thread->wait.what.object);

	char *name = task_stacks_variable(watch->stacks, thread->process->pid, address);

	return name ? name : xasprintf("0x%" PRIx64, address);
}

struct why_step chain_step(struct watch *watch, const struct chain *chain, size_t index)
{
	const struct chain_link *link = &chain->links[index];
	const struct watched_thread *thread = link->thread;
	const struct descriptor_wait *what = &thread->wait.what;
	struct why_step step = watched_step(thread->process, link->is_guess ? NULL : thread);
	bool has_next = index + 1 < chain->length;

	step.link = link->link;
	step.kind = link->kind;
	step.gaps = link->gaps;
	if (link->is_guess)
		return step;
	text_copy(step.function, sizeof(step.function), thread->function);
	if (link->is_vague || (link->kind == WHY_IDLE && what->kind != WHY_IDLE &&
			       (what->kind != WHY_PEER || explain_is_polling(thread))))
		return step;
	step.on = what->on;
	step.object = name_object(watch, link, has_next);
	step.writes = what->writes;
	step.remote = what->remote;
	if (step.kind == WHY_UNKNOWN && step.on == WHY_ON_FUTEX && has_next)
		step.kind = WHY_LOCK;
	return step;
}
