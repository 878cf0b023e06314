#include "sources/why/chain_link.h"

#include <inttypes.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "sources/why/choose.h"
#include "sources/why/descriptors/upstreams.h"
#include "sources/why/explain.h"
#include "sources/why/sample.h"
#include "sources/why/wait_key.h"

#define OWES_READ_NS (200 * NS_PER_MS)
#define STALE_NS (2 * NS_PER_MS)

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

static struct chain_link find_waker(struct watch *watch, struct chain_link *link)
{
	struct watched_thread *thread = link->thread;
	pid_t tid = sample_waker(watch, thread, wait_key(thread), &link->gaps);

	return (struct chain_link){ watched_thread(watch, tid), .link = WHY_LINK_WAKER };
}

bool chain_link_owes_answer(struct watch *watch, struct watched_thread *thread)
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

/* Where a socket doesn't show that the waiter has asked, its peer may: by not listening to it. */
static bool owes_waiter(struct watch *watch, const struct watched_thread *waiter,
			struct watched_thread *peer)
{
	const struct descriptor_wait *what = &waiter->wait.what, *own = &peer->wait.what;

	if (what->on != WHY_ON_SOCKET || peer->call_error ||
	    (own->kind != WHY_IDLE && own->kind != WHY_SLEEP && !own->may_be_idle))
		return false;
	return chain_link_owes_answer(watch, peer) &&
	       !descriptors_awaits(watch->descriptors, peer->process->pid, peer->tid, &peer->call,
				   what->other_end);
}

/* An event loop has many waits at once. Makes its wait the one that it has for this client. */
static enum upstream turn_to_client(struct watch *watch, struct watched_thread *server,
				    const struct watched_thread *client)
{
	uint64_t asked_ns = client->wait.what.asked_ns, last_ns = server->client_asked_ns;

	if (!asked_ns || !server->wait.what.serves_others)
		return UPSTREAM_OWN;
	if (!last_ns || time_apart(asked_ns, last_ns) > ASKED_ERROR_NS) {
		server->client_asked_ns = asked_ns;
		explain_wait(watch, server);
	}
	return server->wait.what.upstream;
}

/* A shared server that was busy with another client may have come back to listen to this one. */
static void note_listening(struct watch *watch, struct watched_thread *client,
			   const struct watched_thread *server)
{
	struct descriptor_wait *what = &client->wait.what;

	if (what->shows_no_request && !what->may_be_idle && !server->call_error)
		what->may_be_idle = descriptors_awaits(watch->descriptors, server->process->pid,
						       server->tid, &server->call, what->other_end);
}

bool chain_link_has_rival(struct watch *watch, const struct chain_link *client,
			  const struct chain_link *server)
{
	const struct descriptor_wait *what = &client->thread->wait.what;

	/* One that holds others up, and waits for no more work, has no reason to just listen. */
	if (client->kind != WHY_PEER || !what->shows_no_request ||
	    (client->is_owed && !what->serves_others))
		return false;
	/* A proxy's requests are matched to its clients by their times. */
	if (what->asked_ns > ASKED_SOMETIME && server->thread->wait.what.serves_others)
		return false;
	return descriptors_has_rival(watch->descriptors, server->thread->process->pid,
				     client->thread->process->pid, what->other_end);
}

static struct chain_link find_chosen(struct watch *watch, struct chain_link *link)
{
	struct watched_thread *waiter = link->thread;
	const struct thread_wait *wait = &waiter->wait;
	struct choice choice = choose_behind(watch, waiter, 0);
	unsigned gaps = 0;

	/* Of several threads with work, the one that answered before is taken to answer again. */
	if (choice.has_rivals && wait->link == WHY_LINK_PEER && !wait->what.may_be_idle) {
		pid_t tid = sample_waker(watch, waiter, wait_key(waiter), &gaps);

		if (tid)
			choice = choose_behind(watch, waiter, tid);
	}

	if (choice.thread)
		note_listening(watch, waiter, choice.thread);

	enum upstream upstream =
		choice.thread ? turn_to_client(watch, choice.thread, waiter) : UPSTREAM_OWN;
	bool is_owed = choice.thread && wait->link != WHY_LINK_CHILD &&
		       (!wait->what.may_be_idle || owes_waiter(watch, waiter, choice.thread));

	return (struct chain_link){
		choice.thread,
		wait->link,
		.gaps = choice.is_guess ? gaps : 0,
		.upstream = upstream,
		.is_owed = is_owed,
		/* Whichever thread of a child has work keeps it from exiting. */
		.is_guess = choice.is_guess && is_owed,
		.only_naps = choice.thread && choice.has_idle_threads && !is_owed &&
			     choice.thread->wait.what.kind == WHY_SLEEP,
		.has_siblings = choice.processes > 1,
		.is_certain = choice.is_only && !wait->what.may_be_idle &&
			      (wait->link == WHY_LINK_HOLDER ||
			       (wait->link == WHY_LINK_CHILD && choice.processes == 1)),
	};
}

/* A round that loads symbols is long, and the thread may have moved on since its sample in it. */
static bool sample_afresh(struct watch *watch, struct watched_thread *thread)
{
	if (thread->round == watch->round && thread->chain_mark != watch->chains &&
	    thread->state != 'R' && clock_now() - thread->sampled_at > STALE_NS &&
	    !sample_is_current(thread))
		thread->round--;
	return sample_thread(watch, thread);
}

struct chain_link chain_link_next(struct watch *watch, struct chain_link *link, bool *is_lost)
{
	struct chain_link next = { 0 };
	const struct thread_wait *wait = &link->thread->wait;
	bool was_denied = link->kind != wait->what.kind;

	if (link->is_guess || link->upstream == UPSTREAM_SEVERAL || link->kind == WHY_RUNNING ||
	    link->kind == WHY_SLEEP)
		return next;
	if (wait->needs_waker || (was_denied && link->kind == WHY_UNKNOWN))
		next = find_waker(watch, link);
	else if (wait->other_tid)
		next = (struct chain_link){ watched_thread(watch, wait->other_tid), wait->link,
					    .is_owed = wait->link == WHY_LINK_HOLDER ||
						       (wait->link == WHY_LINK_THREAD &&
							link->is_owed),
					    .is_certain = wait->link != WHY_LINK_TRACER };
	else if (wait->link == WHY_LINK_CHILD || wait->what.other_count)
		next = find_chosen(watch, link);
	else if (wait->link != WHY_LINK_HOLDER && !wait->what.incomplete)
		return next;
	if (next.thread && (!sample_afresh(watch, next.thread) ||
			    (next.link == WHY_LINK_HOLDER &&
			     !holds_while_asleep(watch, link->thread, next.thread))))
		next.thread = NULL;
	*is_lost = !next.thread;
	return next;
}

static char *name_object(struct watch *watch, const struct chain_link *link,
			 const struct chain_link *next)
{
	const struct watched_thread *thread = link->thread;
	uint64_t address = thread->wait.futex.address;

	if (thread->wait.what.on == WHY_ON_CHILD)
		return next ? xasprintf("%d", next->thread->process->pid) : NULL;
	if (!address || thread->wait.what.on == WHY_ON_THREAD)
		return xstrdup(thread->wait.what.object);

	char *name = task_stacks_variable(watch->stacks, thread->process->pid, address);

	return name ? name : xasprintf("0x%" PRIx64, address);
}

struct why_step chain_link_step(struct watch *watch, const struct chain_link *link,
				const struct chain_link *next)
{
	const struct watched_thread *thread = link->thread;
	const struct descriptor_wait *what = &thread->wait.what;
	struct why_step step = watched_step(thread->process, link->is_guess ? NULL : thread);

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
	step.object = name_object(watch, link, next);
	step.writes = what->writes;
	step.remote = what->remote;
	if (step.kind == WHY_UNKNOWN && step.on == WHY_ON_FUTEX && next)
		step.kind = WHY_LOCK;
	return step;
}
