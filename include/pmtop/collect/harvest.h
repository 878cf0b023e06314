/* One refresh of a collector: a row for each task, at no cost for one that slept. */
#ifndef PMTOP_COLLECT_HARVEST_H
#define PMTOP_COLLECT_HARVEST_H

#include "pmtop/collect/budget.h"
#include "pmtop/collect/census.h"

struct harvest {
	struct census *census;
	struct budget *budget;
	struct snapshot *snapshot; /* gets the rows; its `threads` says which kind */
	bool all_details;
	bool credited;	    /* the watches' credits say who ran, instead of clocks and counters */
	bool credit_failed; /* and some are missing */
	const struct focus *focus;
	struct watch **watches; /* for each row */
	size_t stale;
};

extern const struct focus focus_nothing;

/* With an empty snapshot, under the budget's plan. */
struct harvest harvest_start(struct census *census, struct budget *budget,
			     const struct request *request, const struct focus *focus);

/* Reads clocks and counters, and then the details that will be seen. */
void harvest_read(struct harvest *harvest);

/* Adds up totals, forgets the tasks that ended, and queues those that need attaching. */
void harvest_finish(struct harvest *harvest);

/* Rows with nothing counted, for before the first interval. */
struct snapshot *harvest_list(struct census *census, struct budget *budget,
			      const struct request *request);

void harvest_clear_totals(struct watch *const *watches, size_t count);

/* Takes the meters from a process, and forgets its threads. */
void harvest_release(struct budget *budget, struct watch *process);

#endif
