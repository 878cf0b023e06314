/* The total of a launched command and all its descendants. */
#ifndef PMTOP_SOURCES_PERTASK_TREE_H
#define PMTOP_SOURCES_PERTASK_TREE_H

#include "pmtop/linux/child.h"
#include "pmtop/model/frame.h"
#include "pmtop/sources/counters/perf_counters.h"
#include "sources/tasks/process_table.h"

struct tree;

/*
 * Opens the plan's groups on the command, which is held before its exec. They start counting at the
 * exec. Takes over the plan.
 */
struct tree *tree_new(struct plan *plan, const struct child *child, struct task *task);
void tree_free(struct tree *tree);

struct plan *tree_plan(const struct tree *tree);
size_t tree_descriptors(const struct tree *tree);

/*
 * Opens a plan with the same layout on the tree's live processes, and counts with that from now on.
 * Returns the old plan for the caller to free; or NULL, with nothing changed, if the tree kept
 * growing meanwhile, which would have left some tasks out.
 */
struct plan *tree_change_plan(struct tree *tree, struct plan *plan, struct process_table *table);

/* The elapsed time in the summary starts at the first call. */
void tree_begin(struct tree *tree);

struct tree_interval {
	const struct process_table *table;
	uint64_t read_at;    /* when the reading of the tasks began */
	bool churn;	     /* short-lived tasks may have been missed */
	bool single_process; /* the one task has no groups of its own, and gets the tree's counts */
};

/*
 * Gives a frame of the tree's tasks its total. Returns a row for what that has beyond them, or
 * NULL. Events that the tree's own groups don't count, because they come from /proc or belong to
 * another set, are summed over the tasks. With churn, such a sum is marked as a lower bound.
 */
struct row *tree_read(struct tree *tree, struct frame *frame, const struct tree_interval *interval);

/*
 * Returns the summary. The command must have been reaped. `survivors` says whether
 * any of its descendants is still alive.
 */
struct frame *tree_summary(struct tree *tree, bool survivors);

#endif
