/*
 * A row's details: the lists and other parts that only some rows have. One table says how each is
 * copied, freed and added up. Two more, in the same order, say how it is recorded and printed:
 * sources/recording/detail_codec.c and output/details.c.
 */
#ifndef PMTOP_MODEL_ROW_DETAIL_H
#define PMTOP_MODEL_ROW_DETAIL_H

#include "pmtop/base/util.h"

/* In the order of their members in struct row. */
enum row_detail {
	DETAIL_WAITS,
	DETAIL_PRESSURE,
	DETAIL_SYSCALLS,
	DETAIL_FILES,
	DETAIL_COUNT
};

struct detail_type {
	void *(*share)(void *detail); /* gives another reference, or a copy */
	void (*release)(void *detail);
	size_t (*size)(const void *detail); /* in bytes, with what it points to */

	/*
	 * Returns the sum, which is new if `sum` is NULL. `asleep_ns` is the interval's length if
	 * `more` is of a sleeper's row, which holds no time of its own, and otherwise 0.
	 */
	void *(*add)(void *sum, const void *more, uint64_t asleep_ns);

	/* May be NULL. `intervals` is 0 for a sum of tasks. `incomplete` if some rows lacked it. */
	void (*finish)(void *sum, size_t intervals, bool incomplete);
	bool of_tasks; /* it adds up over tasks, and not only over time */
	/* Rows have it only while it is asked for, so any row that lacks it leaves a gap in a sum.
	 */
	bool on_demand;
};

extern const struct detail_type detail_types[DETAIL_COUNT];

#endif
