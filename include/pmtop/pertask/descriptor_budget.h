/* Decides which tasks get descriptors: those that ran first, then sleepers while there is room. */
#ifndef PMTOP_PERTASK_DESCRIPTOR_BUDGET_H
#define PMTOP_PERTASK_DESCRIPTOR_BUDGET_H

#include "pmtop/pertask/task_counters.h"

struct descriptor_budget {
	const struct plan *plan;
	bool privileged; /* may watch other users' tasks */
	bool counting;	 /* if not, tasks get only the /proc fallback */
	uint64_t round;	 /* the number of the last refresh */
	/* Private. */
	size_t capacity, used;
	struct task_entry **queue; /* those that ran come first */
	size_t queued, next;
	bool sorted;
	struct perf_counters **discarded;
	size_t discarded_count;
	struct task_entry **sleepers; /* that hold descriptors, the longest asleep last */
	size_t sleeper_count, sleeper_descriptors;
	bool sleepers_known;
};

/* Raises the descriptor limit. */
void budget_init(struct descriptor_budget *budget);
void budget_free(struct descriptor_budget *budget);

/* For descriptors that are held elsewhere. */
void budget_reserve(struct descriptor_budget *budget, size_t descriptors);
void budget_unreserve(struct descriptor_budget *budget, size_t descriptors);

/* Whether that many threads can all be attached. */
bool budget_covers(const struct descriptor_budget *budget, size_t threads);

/* The watch's meter, made on first use. */
struct task_counters *budget_counters_of(struct descriptor_budget *budget,
					 struct task_entry *entry);

/* Counters are closed later, by budget_work(). These pass over the watch's threads. */
void budget_detach(struct descriptor_budget *budget, struct task_entry *entry, enum status why);
void budget_release(struct descriptor_budget *budget, struct task_entry *entry);

/* Moves every meter to a plan with the same layout. Their totals stay, and their counters go. */
void budget_change_plan(struct descriptor_budget *budget, struct task_entry *const *entries,
			size_t count, const struct plan *plan);

/* Empties the queue. Call it before freeing any watch. */
void budget_clear(struct descriptor_budget *budget);

/* Queues a task, if it has anything to gain. */
void budget_offer(struct descriptor_budget *budget, struct task_entry *entry);

/* Closes and attaches until the deadline, evicting among `processes`. True if work is left. */
bool budget_work(struct descriptor_budget *budget, struct task_entry *const *processes,
		 size_t count, uint64_t deadline);

#endif
