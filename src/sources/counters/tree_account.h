/* What the kernel's own accounts say that some processes and their descendants have used. */
#ifndef PMTOP_SOURCES_COUNTERS_TREE_ACCOUNT_H
#define PMTOP_SOURCES_COUNTERS_TREE_ACCOUNT_H

#include "pmtop/linux/child.h"
#include "sources/tasks/process_table.h"

struct tree_account {
	uint64_t cpu_ns;	 /* so far. It may be too low, but never too high */
	uint64_t peak_rss_bytes; /* of the largest process */
	uint64_t sleeps; /* of the processes that pmtop has reaped, and of a command that ended */
	uint64_t faults, switches; /* likewise */
	size_t running, exits;	   /* processes that are alive, and those that just ended */
	bool has_protected;	   /* one of them is closed to this user, as after a setuid exec */
	bool ended;		   /* the launched command has */
};

/*
 * Brings it up to date from the processes that are in the table's tree, whose clocks and details
 * must have just been read. `command` may be NULL.
 */
void tree_account_update(struct tree_account *self, const struct process_table *table,
			 const struct child *command);

/* Of a command that has been reaped. */
struct tree_account tree_account_of_run(const struct child_usage *usage);

#endif
