/*
 * The CPU time for searches that grow with the machine, such as a listing of its sockets. They
 * stop when it runs out, and go on in a later call.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_SEARCH_BUDGET_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_SEARCH_BUDGET_H

#include "pmtop/base/util.h"

/* Zero-initialize it. */
struct search_budget {
	uint64_t used_ns; /* and not yet earned back */
	uint64_t earned_at_ns;
	uint64_t began_cpu_ns; /* when this call first searched; or 0 */
};

/* Whether to take one more step. From the first, all of the call's time is charged. */
bool search_budget_allows(struct search_budget *self);
void search_budget_end_call(struct search_budget *self);

/* For a step that can't be cut short, and so may overdraw the budget. */
void search_budget_charge(struct search_budget *self, uint64_t cost_ns);
bool search_budget_is_overdrawn(struct search_budget *self);

/* The calling thread's CPU time, to measure a search's cost by. */
uint64_t search_clock(void);

/* How long a search's result is used, so that repeating it takes a small share of a CPU. */
static inline uint64_t search_rest_ns(uint64_t cost_ns)
{
	return 20 * cost_ns;
}

#endif
