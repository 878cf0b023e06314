#include "sources/why/chain.h"

#include "pmtop/linux/clock.h"
#include "sources/why/explain.h"
#include "sources/why/sample.h"
#include "sources/why/way_in.h"

/* How long all of a cycle must have stood still. A time limit may yet break it. */
#define DEADLOCK_NS (10 * NS_PER_MS)
#define TIMED_DEADLOCK_NS (150 * NS_PER_MS)

/* A long chain is given up after a time. The next walk finds more of it known, and gets further. */
#define WALK_TIMED_LENGTH 8
#define WALK_MAX_NS (80 * NS_PER_MS)

struct walk {
	struct watch *watch;
	struct chain *chain;
	bool is_likeliest, is_guess; /* of the first thread; see chain_follow() */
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
	if (link.upstream == UPSTREAM_NONE) {
		link.kind = WHY_IDLE;
	} else if (link.upstream == UPSTREAM_SEVERAL) {
		link.is_vague = true;
		link.gaps |= WHY_GAP_UPSTREAMS;
	} else {
		link.gaps |= link.thread->wait.what.gaps;
	}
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

/* Whether a thread that waits for an idle one is idle for that reason. */
static bool passes_idleness_on(const struct chain_link *link, const struct chain_link *root)
{
	const struct chain_link *before = link - 1;

	if (before->thread->wait.what.may_be_idle || link->link == WHY_LINK_THREAD)
		return !link->is_owed && before->kind == before->thread->wait.what.kind;
	/* A supervisor is as idle as its servers, and so are workers that take turns to accept. */
	if (link->link == WHY_LINK_CHILD)
		return !before->is_owed &&
		       (link->has_siblings || root->thread->wait.what.on == WHY_ON_SOCKET);
	return link->link == WHY_LINK_HOLDER && link == root &&
	       explain_is_in_call(link->thread, "accept,accept4");
}

/* An event loop that holds a request looks like one that has none, and so does a Unix client. */
static bool may_hold_request(const struct chain_link *server)
{
	const struct watched_thread *client = server[-1].thread;

	/* A worker's line to its parent only brings it work. */
	return client->wait.what.may_have_asked && explain_is_polling(server->thread) &&
	       server->thread->process->pid != client->process->ppid &&
	       !way_in_takes_input(client->process);
}

/*
 * Cuts a chain whose last link is idle back to the first thread that is idle because of that.
 * Returns why it may not be idle after all, as gaps; or 0.
 */
static unsigned cut_idle_end(const struct watch *watch, struct chain *chain)
{
	const struct chain_link *root = last_link(chain);
	unsigned doubt = way_in_is_missing(watch, root->thread) && way_in_may_be_lock(root->thread)
				 ? WHY_GAP_NO_WAY_IN
				 : 0;

	while (!doubt && chain->length > 1 && passes_idleness_on(last_link(chain), root)) {
		doubt = may_hold_request(last_link(chain)) ? WHY_GAP_MAY_BE_HELD : 0;
		chain->links[--chain->length].thread->chain_mark = 0;
	}
	last_link(chain)->kind = WHY_IDLE;
	last_link(chain)->gaps = 0;
	chain->end = CHAIN_WHOLE;
	return doubt;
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
	       (walk->is_likeliest && chain_link_owes_answer(walk->watch, thread));
}

/* The last link is idle as far as it can tell. Returns whether the walk goes on from there. */
static bool settle_idle_end(struct walk *walk)
{
	struct chain *chain = walk->chain;
	bool had_peer = chain->length > 1 && chain->links[1].link == WHY_LINK_PEER;
	unsigned doubt = cut_idle_end(walk->watch, chain);
	struct chain_link *last = last_link(chain);

	if (chain->length == 1 && had_peer && !watched_is_still(last->thread) &&
	    !sample_is_current(last->thread)) {
		/* Its peer may be idle only because it has just answered. */
		chain->end = CHAIN_PENDING;
		return false;
	}
	if (chain->length == 1)
		chain->is_owed = is_first_owed(walk);
	if (!(chain->length == 1 ? chain->is_owed : last->is_owed)) {
		last->kind = doubt ? WHY_UNKNOWN : WHY_IDLE;
		last->gaps = doubt;
		return false;
	}
	if (chain->length == 1) {
		last->is_guess = walk->is_guess && !last->thread->awaited_at;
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

	if (!what->may_be_idle || last->kind != what->kind || next->is_owed)
		return false;
	if (next->thread && !(next->thread->wait.what.gaps & WHY_GAP_OTHER_USER))
		return next->only_naps || next->thread->chain_mark == walk->watch->chains ||
		       (next->thread->process == thread->process && explain_is_polling(thread));
	/* What can't be seen counts only for a process that waits for nothing else. */
	return what->on == WHY_ON_CHILD || explain_is_polling(thread) ||
	       thread->process->is_threaded;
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

		bool is_lost = false;
		struct chain_link next = chain_link_next(walk->watch, last_link(chain), &is_lost);

		if (finds_no_work(walk, &next)) {
			last_link(chain)->kind = WHY_IDLE;
		} else if (!next.thread) {
			chain->end = is_lost ? CHAIN_PARTIAL : CHAIN_WHOLE;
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

/* What a server does is no cause of a wait unless it is for that client. */
static void cut_at_shared_server(struct watch *watch, struct chain *chain)
{
	for (size_t i = 0; chain->end != CHAIN_PENDING && i + 1 < chain->length; i++) {
		struct chain_link *link = &chain->links[i];

		if (!chain_link_has_rival(watch, link, link + 1))
			continue;
		link->kind = WHY_UNKNOWN;
		link->gaps |= WHY_GAP_SHARED_SERVER;
		*chain = (struct chain){ chain->links, i + 1, CHAIN_WHOLE,
					 .is_owed = chain->is_owed };
	}
}

/* What a waker did when the wait was over is all that is known of one that wakes only once. */
static void note_waker(struct watch *watch, struct watched_thread *thread)
{
	struct chain_link link = { watched_thread(watch, thread->waker.tid),
				   .link = WHY_LINK_WAKER };

	thread->is_newly_woken = false;
	if (!link.thread || (thread->woke.task && thread->woke.task->tid == link.thread->tid) ||
	    !sample_thread(watch, link.thread))
		return;
	link.kind = link.thread->wait.what.may_be_idle ? WHY_IDLE : link.thread->wait.what.kind;
	why_step_clear(&thread->woke);
	thread->woke = chain_link_step(watch, &link, NULL);
}

void chain_end_round(struct watch *watch)
{
	AUTO_FREE struct watched_thread **woken = NULL;
	struct watched_thread *thread, *next;
	size_t count = 0;

	HASH_ITER(hh, watch->threads, thread, next) {
		if (thread->is_target || !thread->awaits_waker ||
		    thread->round + 1 != watch->round || sample_is_current(thread))
			continue;
		sample_thread(watch, thread);
		if (thread->is_newly_woken)
			APPEND(woken, count, thread);
	}
	/* This can end any thread, and so change the list. */
	for (size_t i = 0; i < count; i++)
		note_waker(watch, woken[i]);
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
	cut_at_shared_server(watch, chain);
	if (chain->links->kind == WHY_SLEEP && !chain->is_owed)
		chain->is_owed = thread->process->is_threaded && is_first_owed(&walk);
	if (last_link(chain)->is_guess) {
		last_link(chain)->kind = WHY_UNKNOWN;
		chain->end = CHAIN_PARTIAL;
	}
	/* Until a search of its descriptors has ended, it is not even known whether it is idle. */
	if (what->incomplete && !what->other_count &&
	    (what->kind == WHY_UNKNOWN || what->may_be_idle))
		chain->end = CHAIN_PENDING;
	chain->may_be_idle = what->may_be_idle && !chain->is_owed &&
			     (chain->length == 1 || !chain->links[1].is_owed);
	for (size_t i = 0; i < chain->length; i++)
		if (chain->links[i].thread->is_newly_woken)
			note_waker(watch, chain->links[i].thread);
}
