/* Follows the processes that the counters of pmtop stat are inherited by, for their accounts. */
#ifndef PMTOP_SOURCES_FIXED_DESCENDANTS_H
#define PMTOP_SOURCES_FIXED_DESCENDANTS_H

#include "pmtop/sources/fixed/stat_target.h"
#include "sources/counters/tree_account.h"

struct descendants {
	struct tree_account account;
	/* Private. */
	const struct stat_target *target;
	struct process_table table;
	uint64_t departed_ns; /* of the followed processes that were reaped by others */
	uint64_t foreign_ns;  /* in their accounts, of children that had no counters */
	uint64_t read_at;
	size_t exits; /* seen between intervals */
};

/* Call it just after the counters were opened. Close it even if this fails. */
bool descendants_open(struct descendants *self, const struct stat_target *target,
		      struct error *error);
void descendants_close(struct descendants *self);

void descendants_read(struct descendants *self);

/*
 * Reads the processes of -p between intervals, as their accounts go when they are reaped. Returns
 * when to call it again. It may be called while they are closed.
 */
uint64_t descendants_work(struct descendants *self);

#endif
