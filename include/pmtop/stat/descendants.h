/* Follows the processes that the counters of pmtop stat are inherited by, for their accounts. */
#ifndef PMTOP_STAT_DESCENDANTS_H
#define PMTOP_STAT_DESCENDANTS_H

#include "pmtop/pertask/tree_account.h"
#include "pmtop/stat/target.h"

struct descendants {
	struct tree_account account;
	/* Private. */
	const struct stat_target *target;
	struct process_table table;
	struct pids with_older_children; /* which have no counters, but end up in their accounts */
};

/* Call it just after the counters were opened. Close it even if this fails. */
bool descendants_open(struct descendants *self, const struct stat_target *target,
		      struct error *error);
void descendants_close(struct descendants *self);

void descendants_read(struct descendants *self);

#endif
