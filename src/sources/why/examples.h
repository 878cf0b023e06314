/* Of chains that are alike, the few that were commonest, with their tasks' stacks. */
#ifndef PMTOP_SOURCES_WHY_EXAMPLES_H
#define PMTOP_SOURCES_WHY_EXAMPLES_H

#include "sources/why/chain.h"

#define EXAMPLES_MAX 4
#define EXAMPLE_STACKS_MAX 3

/* One chain, of particular threads and objects. */
struct example {
	uint64_t key;
	uint64_t weight; /* its time, less what others took from it while it was the lightest */
	uint64_t seen_at;
	uint64_t root_wait; /* the wait_key() of its last step */
	struct example_step {
		struct why_step step;
		struct late_variable *lock; /* if the step has its address for want of a name */
		struct example_stack {
			struct call_stack *stack;
			uint64_t weight;
		} stacks[EXAMPLE_STACKS_MAX];
	} * steps;
	size_t length;
};

/* Zero-initialize both. */
struct examples {
	struct example items[EXAMPLES_MAX];
	uint64_t round; /* in which one was last replaced */
};

struct stack_budget {
	uint64_t overspent_ns; /* what reading stacks has taken, less what it may take */
	uint64_t read_at;
};

/* Adds a sample that stands for that much time. Without a budget, it reads no stacks. */
void examples_add(struct examples *self, struct watch *watch, const struct chain *chain,
		  uint64_t ns, struct stack_budget *budget);

/* Halves their weights, and gives none to those that were last seen before a time. */
void examples_age(struct examples *self, uint64_t before);

void examples_clear(struct examples *self);

const struct example *examples_commonest(const struct examples *self);

/* A copy, with its commonest stack. */
struct why_step example_step(struct watch *watch, const struct example *example, size_t index);

#endif
