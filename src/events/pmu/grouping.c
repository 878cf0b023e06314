#include "events/pmu/grouping.h"

#include "pmtop/base/alloc.h"

static bool fits(const struct grouping *grouping, struct mask events)
{
	return grouping->fits(events, grouping->context);
}

struct mask grouping_fitting_part(const struct grouping *grouping, struct mask events)
{
	struct mask part = { 0 };

	if (mask_count(events) == 1 || fits(grouping, events))
		return events;
	mask_for_each(event, events) {
		struct mask wider = mask_or(part, mask_of(event));

		if (mask_any(part) && (mask_within(events, wider) || !fits(grouping, wider)))
			break;
		part = wider;
	}
	return part;
}

static void add_split(struct grouping *grouping, struct mask events)
{
	grouping->grouped = mask_or(grouping->grouped, events);
	while (mask_any(events)) {
		struct mask part = grouping_fitting_part(grouping, events);

		APPEND(grouping->groups, grouping->count, part);
		events = mask_without(events, part);
	}
}

/*
 * Puts a ratio's events in one group if they fit. They may be merged into a group that has one of
 * them already, but only into a group at index `first_open` or later.
 */
static void add_ratio(struct grouping *grouping, struct mask events, size_t first_open)
{
	for (size_t i = 0; i < grouping->count; i++)
		if (mask_within(events, grouping->groups[i]))
			return;
	for (size_t i = first_open; i < grouping->count; i++) {
		struct mask merged = mask_or(events, grouping->groups[i]);

		if (mask_any(mask_and(events, grouping->groups[i])) && fits(grouping, merged)) {
			grouping->groups[i] = merged;
			grouping->grouped = mask_or(grouping->grouped, events);
			return;
		}
	}
	/*
	 * If the events all have groups and don't fit together, more groups would only count them
	 * twice.
	 */
	if (!mask_within(events, grouping->grouped) || fits(grouping, events))
		add_split(grouping, events);
}

/*
 * Merges the groups that have events from `sharing`. Even groups that the user wrote are merged,
 * because apart they would only compete for the same counters.
 */
static void merge_sharing(struct grouping *grouping)
{
	size_t kept = 0;

	for (size_t i = 0; i < grouping->count; i++) {
		struct mask group = grouping->groups[i];
		size_t into = mask_any(mask_and(group, grouping->sharing)) ? 0 : kept;

		while (into < kept &&
		       !(mask_any(mask_and(grouping->groups[into], grouping->sharing)) &&
			 fits(grouping, mask_or(grouping->groups[into], group))))
			into++;
		grouping->groups[into] =
			into < kept ? mask_or(grouping->groups[into], group) : group;
		kept += into == kept;
	}
	grouping->count = kept;
}

void grouping_separate(struct grouping *grouping)
{
	mask_for_each(event, mask_without(grouping->events, grouping->grouped))
		APPEND(grouping->groups, grouping->count, mask_of(event));
	grouping->grouped = grouping->events;
}

void grouping_choose(struct grouping *grouping)
{
	const struct eventset *set = grouping->set;

	for (size_t i = 0; i < set->group_count; i++)
		add_split(grouping, mask_and(set->groups[i], grouping->events));

	size_t user_group_count = grouping->count;
	struct mask in_user_groups = grouping->grouped;

	for (size_t i = 0; i < set->metric_count; i++) {
		struct mask events =
			mask_and(formula_events(set->metrics[i].formula), grouping->events);

		/*
		 * An automatic ratio must not reduce the running time of groups that the user
		 * wrote.
		 */
		if (mask_count(events) > 1 &&
		    !(set->metrics[i].automatic && mask_any(mask_and(events, in_user_groups))))
			add_ratio(grouping, events, user_group_count);
	}
	grouping_separate(grouping);
	merge_sharing(grouping);
}
