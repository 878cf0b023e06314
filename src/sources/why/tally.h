/*
 * Adds up the samples of the target's threads by the chain that each found. Chains are alike if
 * they go through tasks of the same names that wait in the same ways.
 */
#ifndef PMTOP_SOURCES_WHY_TALLY_H
#define PMTOP_SOURCES_WHY_TALLY_H

#include "sources/why/examples.h"

struct tally_entry {
	uint64_t key;
	uint64_t finding_key, chain_key; /* of its first step, and of the others */
	uint64_t kind_key;		 /* of its first step, whatever that is on */
	enum why_kind kind;
	enum chain_end end;
	bool may_be_idle, is_owed;
	bool is_in_cycle;      /* of a deadlock, and not just behind it */
	bool has_many_objects; /* so none may be named */
	size_t users;	       /* threads that have a share of it */
	struct examples examples;
	uint64_t ns; /* for findings.h */
	UT_hash_handle hh;
};

/* Zero-initialize it. */
struct tally {
	struct tally_entry *entries;
	struct stack_budget stacks;
};

/* Gives the chain the time since its first thread was last tallied. */
void tally_add(struct tally *self, struct watch *watch, const struct chain *chain);

/* Takes a thread that has had no turn for a while to be where it was. */
void tally_extend(struct watched_thread *thread, uint64_t now);

/* Adds up some of a target's threads that have gone, if there are many. */
void tally_merge_gone(struct watch *watch, struct watched_process *process);

/* Forgets the oldest part of all times, and the examples that were last seen before a time. */
void tally_age(struct tally *self, struct watch *watch, uint64_t before);

void tally_clear(struct tally *self);

#endif
