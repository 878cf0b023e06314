/* One hop of a chain: finds the thread that is behind another's wait, and checks the evidence. */
#ifndef PMTOP_SOURCES_WHY_CHAIN_LINK_H
#define PMTOP_SOURCES_WHY_CHAIN_LINK_H

#include "sources/why/watched.h"

/* A thread's wait as a part of this chain, in which a thread that looks idle may not be. */
struct chain_link {
	struct watched_thread *thread;
	enum why_link link;
	enum why_kind kind;
	unsigned gaps;
	enum upstream upstream;
	bool is_guess;	   /* only the process is known, and not what it does for the waiter */
	bool is_certain;   /* the thread before it can't go on until this one does */
	bool is_owed;	   /* the thread before it is held up by it, even if it does nothing */
	bool only_naps;	   /* it sleeps, beside threads that wait for work */
	bool has_siblings; /* it is one of several children */
	bool is_vague;	   /* its wait's object is not what holds it up */
};

/*
 * The link behind one; it has no thread if none is found. Sets `*is_lost` if there should have been
 * one.
 */
struct chain_link chain_link_next(struct watch *watch, struct chain_link *link, bool *is_lost);

/* Whether the process of a thread that is asleep serves a client that awaits its answer. */
bool chain_link_owes_answer(struct watch *watch, struct watched_thread *thread);

/* Whether a client may have asked nothing, and its server be at work for another. */
bool chain_link_has_rival(struct watch *watch, const struct chain_link *client,
			  const struct chain_link *server);

/* The step that a link stands for, without a stack. `next` is NULL for the last of a chain. */
struct why_step chain_link_step(struct watch *watch, const struct chain_link *link,
				const struct chain_link *next);

#endif
