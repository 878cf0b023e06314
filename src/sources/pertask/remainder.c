#include "sources/pertask/remainder.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

/* A difference of two estimates means nothing if it is of less than this share of the time. */
#define ESTIMATE_SHARE_MIN 10

/* Each is negative while the tasks' rows are ahead. */
struct balance {
	int64_t count, enabled_ns;
	bool estimated; /* it is a difference of estimates, which is not carried over */
};

void remainder_free(struct remainder *remainder)
{
	free(remainder->balances);
	remainder->balances = NULL;
}

static bool is_scaled(const struct reading *reading)
{
	return reading->running_ns < reading->enabled_ns;
}

bool remainder_add(struct remainder *remainder, const struct plan *plan, const struct row *tree,
		   const struct row *tasks, uint64_t skew_ns)
{
	bool missed = false;

	if (!remainder->balances)
		remainder->balances = xcalloc(tree->slot_count, sizeof(struct balance));
	for (size_t slot = 0; slot < tree->slot_count; slot++) {
		const struct reading *whole = &tree->readings[slot], *part = &tasks->readings[slot];
		struct balance *balance = &remainder->balances[slot];

		if (!plan_counts(plan, slot))
			continue;
		balance->count = balance->estimated ? 0 : balance->count;
		balance->estimated = is_scaled(whole) || is_scaled(part);
		/* After a failed read, the tree's next one has this interval too. */
		balance->count += (int64_t)whole->count - (int64_t)part->count;
		balance->enabled_ns += (int64_t)whole->enabled_ns - (int64_t)part->enabled_ns;
		missed |= balance->enabled_ns > (int64_t)skew_ns;
	}
	return missed;
}

static struct reading take(struct balance *balance, const struct reading *whole)
{
	uint64_t count = (uint64_t)MAX(balance->count, 0),
		 enabled_ns = (uint64_t)MAX(balance->enabled_ns, 0);
	struct reading reading = reading_make(count, enabled_ns, enabled_ns);

	if (!reading_has_count(whole))
		return (struct reading){ .status = whole->status };
	balance->count -= (int64_t)count;
	balance->enabled_ns -= (int64_t)enabled_ns;
	reading.caveat = whole->caveat;
	if (!balance->estimated)
		return reading;
	reading.running_ns = (uint64_t)((double)enabled_ns * reading_coverage(whole));
	reading.raw = (uint64_t)((double)count * reading_coverage(whole));
	reading.caveat = whole->caveat ? whole->caveat : CAVEAT_DIFFERENCE;
	if (enabled_ns < whole->enabled_ns / ESTIMATE_SHARE_MIN)
		reading = (struct reading){ .status = STATUS_STARVED, .enabled_ns = enabled_ns };
	return reading;
}

void remainder_take(struct remainder *remainder, const struct plan *plan, const struct row *tree,
		    struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (plan_counts(plan, slot))
			row->readings[slot] =
				take(&remainder->balances[slot], &tree->readings[slot]);
}
