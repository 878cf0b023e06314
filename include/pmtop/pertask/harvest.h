/* One refresh of a collector: a row for each task, at no cost for one that slept. */
#ifndef PMTOP_PERTASK_HARVEST_H
#define PMTOP_PERTASK_HARVEST_H

#include "pmtop/pertask/descriptor_budget.h"
#include "pmtop/tasks/process_table.h"

struct harvest {
	struct process_table *table;
	struct descriptor_budget *budget;
	struct frame *frame; /* gets the rows; its `threads` says which kind */
	bool all_details;
	bool accounted; /* the watches' credits say who ran, instead of clocks and counters */
	bool accounting_failed; /* and some are missing */
	const struct focus *focus;
	struct task_entry **entries; /* for each row */
	size_t stale;
};

extern const struct focus focus_nothing;

/* With an empty frame, under the budget's plan. */
struct harvest harvest_start(struct process_table *table, struct descriptor_budget *budget,
			     const struct request *request, const struct focus *focus);

/* Reads clocks and counters, and then the details that will be seen. */
void harvest_read(struct harvest *harvest);

/* Adds up totals, forgets the tasks that ended, and queues those that need attaching. */
void harvest_finish(struct harvest *harvest);

/* Rows with nothing counted, for before the first interval. */
struct frame *harvest_list(struct process_table *table, struct descriptor_budget *budget,
			   const struct request *request);

void harvest_clear_totals(struct task_entry *const *entries, size_t count);

/* Takes the meters from a process, and forgets its threads. */
void harvest_release(struct descriptor_budget *budget, struct task_entry *process);

#endif
