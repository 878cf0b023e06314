/*
 * Decides which tasks get file descriptors for their counters. Tasks that ran come first, and
 * sleeping tasks get descriptors while there is room.
 */
#ifndef PMTOP_SOURCES_PERTASK_DESCRIPTOR_BUDGET_H
#define PMTOP_SOURCES_PERTASK_DESCRIPTOR_BUDGET_H

#include "sources/pertask/task_counters.h"
#include "sources/tasks/process_table.h"

struct descriptor_budget {
	const struct plan *plan;
	bool privileged;   /* pmtop may count other users' tasks */
	bool counting;	   /* if false, tasks get only the /proc counters */
	bool begun;	   /* the first interval has */
	pid_t topdown_pid; /* as in struct request */
	size_t reserved;   /* descriptors that are held elsewhere */
	/* Private. */
	const struct process_table *table;
	size_t capacity, used;
	struct task_entry **queue; /* those that ran come first */
	size_t queued, next;
	bool sorted;
	struct perf_counters **discarded;
	size_t discarded_count;
	struct task_entry *
		*sleepers; /* sleeping tasks that hold descriptors; the longest asleep is last */
	size_t sleeper_count, sleeper_descriptors;
	bool sleepers_known;
};

/* Raises the descriptor limit, and has the table give back the counters of its entries. */
void budget_init(struct descriptor_budget *budget, struct process_table *table);
void budget_free(struct descriptor_budget *budget);

/* Whether that many threads can all be attached. */
bool budget_covers(const struct descriptor_budget *budget, size_t threads);

/* Returns the entry's task counters, which are created on first use. */
struct task_counters *budget_counters_of(struct descriptor_budget *budget,
					 struct task_entry *entry);

/* Takes away an entry's perf counters, and not its threads'. budget_work() closes them later. */
void budget_detach(struct descriptor_budget *budget, struct task_entry *entry, enum status why);

/*
 * Moves the entries and their threads to a plan with the same layout. Their perf counters are
 * detached, and have to be attached again.
 */
void budget_change_plan(struct descriptor_budget *budget, struct task_entry *const *entries,
			size_t count, const struct plan *plan);

/* Empties the queue. Call it before freeing any task entry. */
void budget_clear(struct descriptor_budget *budget);

/* Queues a task to be attached, if it lacks counters that it could get. */
void budget_offer(struct descriptor_budget *budget, struct task_entry *entry);

/*
 * Closes discarded counters and attaches queued tasks until the deadline. To make room, it may take
 * the counters of sleeping tasks. Returns true if work is left.
 */
bool budget_work(struct descriptor_budget *budget, uint64_t deadline);

#endif
