/* The figure that perf stat prints beside a count, such as "insn per cycle". */
#ifndef PMTOP_VIEW_COMPARE_STAT_RATIO_H
#define PMTOP_VIEW_COMPARE_STAT_RATIO_H

#include "pmtop/view/table/cell.h"

struct stat_ratio {
	double value;
	int decimals;
	const char *unit;
	bool percent;
};

/* Of the frame's total. Returns false if the event has none, or its divisor was not counted. */
bool stat_ratio_of(const struct frame *frame, size_t event, struct stat_ratio *ratio);

#endif
