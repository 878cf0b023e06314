/* Divides a set's hardware events into groups, so that each ratio's events are counted together. */
#ifndef PMTOP_PMU_GROUPING_H
#define PMTOP_PMU_GROUPING_H

#include "pmtop/model/eventset.h"

struct grouping {
	/* Given. */
	const struct eventset *set;
	struct mask events;
	struct mask sharing; /* those that use fewer counters together than apart */
	bool (*fits)(struct mask events, void *context);
	void *context;
	/* Chosen. An event can be in several groups. The caller frees them. */
	struct mask *groups;
	size_t count;
	struct mask grouped;
};

void grouping_choose(struct grouping *grouping);

/* Puts each event in a group of its own. */
void grouping_separate(struct grouping *grouping);

/* The longest run from the start of `events` that fits, and at least one event. */
struct mask grouping_fitting_part(const struct grouping *grouping, struct mask events);

#endif
