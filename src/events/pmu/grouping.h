/* Divides a set's hardware events into groups, so that each ratio's events are counted together. */
#ifndef PMTOP_EVENTS_PMU_GROUPING_H
#define PMTOP_EVENTS_PMU_GROUPING_H

#include "pmtop/events/eventset.h"

struct grouping {
	/* The caller sets these. */
	const struct eventset *set;
	struct mask events;
	struct mask sharing; /* These events use fewer counters together than apart. */
	bool (*fits)(struct mask events, void *context);
	void *context;
	/* These are the result. An event can be in several groups. The caller frees `groups`. */
	struct mask *groups;
	size_t count;
	struct mask grouped;
};

void grouping_choose(struct grouping *grouping);

/* Puts each event in a group of its own. */
void grouping_separate(struct grouping *grouping);

/* Returns the longest prefix of `events` that fits in one group, and at least one event. */
struct mask grouping_fitting_part(const struct grouping *grouping, struct mask events);

#endif
