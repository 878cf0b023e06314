/* Decides which tasks get descriptors: those that ran first, then sleepers while there is room. */
#ifndef PMTOP_COLLECT_BUDGET_H
#define PMTOP_COLLECT_BUDGET_H

#include "pmtop/collect/meter.h"

struct budget {
	const struct plan *plan;
	bool privileged; /* may watch other users' tasks */
	bool counting;	 /* if not, tasks get only the /proc fallback */
	uint64_t round;	 /* the number of the last refresh */
	/* Private. */
	size_t capacity, used;
	struct watch **queue; /* those that ran come first */
	size_t queued, next;
	bool sorted;
	struct counters **discarded;
	size_t discarded_count;
	struct watch **sleepers; /* that hold descriptors, the longest asleep last */
	size_t sleeper_count, sleeper_descriptors;
	bool sleepers_known;
};

/* Raises the descriptor limit. */
void budget_init(struct budget *budget);
void budget_free(struct budget *budget);

/* For descriptors that are held elsewhere. */
void budget_reserve(struct budget *budget, size_t descriptors);
void budget_unreserve(struct budget *budget, size_t descriptors);

/* Whether that many threads can all be attached. */
bool budget_covers(const struct budget *budget, size_t threads);

/* The watch's meter, made on first use. */
struct meter *budget_meter(struct budget *budget, struct watch *watch);

/* Counters are closed later, by budget_work(). These pass over the watch's threads. */
void budget_detach(struct budget *budget, struct watch *watch, enum status why);
void budget_release(struct budget *budget, struct watch *watch);

/* Moves every meter to a plan with the same layout. Their totals stay, and their counters go. */
void budget_change_plan(struct budget *budget, struct watch *const *watches, size_t count,
			const struct plan *plan);

/* Empties the queue. Call it before freeing any watch. */
void budget_clear(struct budget *budget);

/* Queues a task, if it has anything to gain. */
void budget_offer(struct budget *budget, struct watch *watch);

/* Closes and attaches until the deadline, evicting among `processes`. True if work is left. */
bool budget_work(struct budget *budget, struct watch *const *processes, size_t count,
		 uint64_t deadline);

#endif
