#include "pmtop/pmu/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct planner {
	struct plan *plan;
	const struct eventset *set;
	struct encoding encodings[EVENTS_MAX];
	enum proc_counter procs[EVENTS_MAX];
	struct mask hardware, software, others; /* the events that open */
	struct mask *groups;			/* of hardware events */
	size_t group_count;
	struct mask grouped;
	size_t next_group; /* in the layout */
};

static void survey_event(struct planner *planner, size_t index, const struct probe_options *options)
{
	struct layout *layout = planner->plan->layout;
	struct layout_event *event = &layout->events[index];
	struct encoding *encoding = &planner->encodings[index];
	struct probe probe;

	probe_spec(&planner->plan->pmus, planner->set->events[index].spec, options, encoding,
		   &probe);
	event->scale = encoding->scale;
	text_copy(event->unit, sizeof(event->unit), encoding->unit);
	event->scope = probe.scope;
	event->from_proc = probe.proc != PROC_NONE;
	event->status = event->from_proc ? STATUS_OK : probe.verdict.status;
	planner->procs[index] = probe.proc;

	event->machine_wide = event->status == STATUS_OK && encoding->class == CLASS_MACHINE;
	if (event->machine_wide) {
		event->status = STATUS_UNSUPPORTED;
		event->reason = xstrdup(
			"it is counted for the whole machine only, and shown in the header");
	} else if (event->status != STATUS_OK) {
		event->reason = xstrdup(probe.verdict.reason);
	} else if (!event->from_proc) {
		event->hardware = encoding->class == CLASS_CORE;
		event->some_cores = event->hardware && encoding->count < layout->core_count;
		mask_add(event->hardware		     ? &planner->hardware
			 : encoding->class == CLASS_SOFTWARE ? &planner->software
							     : &planner->others,
			 index);
	}
}

/* Moves Intel's slots event to the front, adding it if the group lacks it. */
static void lead_with_slots(struct group *group, const union perf_attr *like)
{
	struct group_member leader = { *like, NO_SLOT };
	size_t at = 0;

	leader.attr.fields.config = SLOTS_CONFIG;
	while (at < group->count && (group->members[at].attr.fields.config != SLOTS_CONFIG ||
				     group->members[at].attr.fields.type != like->fields.type))
		at++;
	if (at == group->count)
		APPEND(group->members, group->count, leader);
	leader = group->members[at];
	memmove(group->members + 1, group->members, at * sizeof(leader));
	group->members[0] = leader;
}

/* The part of a group that is on one PMU. `slots` is by event, and may be NULL. */
static struct group build_group(const struct planner *planner, struct mask events,
				const struct pmu *pmu, const size_t *slots)
{
	struct group group = { .pmu = pmu };
	const union perf_attr *under_slots = NULL;

	mask_for_each(event, events) {
		const struct encoding *encoding = &planner->encodings[event];

		for (const struct variant *variant = encoding->variants;
		     variant < encoding->variants + encoding->count; variant++) {
			if (pmu && variant->pmu != pmu)
				continue;
			APPEND(group.members, group.count,
			       (struct group_member){ variant->attr,
						      slots ? slots[event] : NO_SLOT });
			under_slots = variant->under_slots ? &variant->attr : under_slots;
		}
	}
	if (under_slots)
		lead_with_slots(&group, under_slots);
	return group;
}

/* A group can't span PMUs. Steps through those it may have a part on; NULL stands for any. */
static bool next_pmu(const struct planner *planner, struct mask events, size_t *at,
		     const struct pmu **pmu)
{
	const struct pmus *pmus = &planner->plan->pmus;
	const struct variant *first = mask_within(events, planner->software)
					      ? NULL
					      : planner->encodings[mask_next(events, 0)].variants;
	bool anywhere = !first || !first->pmu;

	*pmu = anywhere || *at >= pmus->count ? NULL : &pmus->items[*at];
	return (*at)++ < (anywhere ? 1 : pmus->count);
}

static bool fits(const struct planner *planner, struct mask events)
{
	const struct pmu *pmu;
	bool runs = true;

	for (size_t at = 0; runs && next_pmu(planner, events, &at, &pmu);) {
		struct group group = build_group(planner, events, pmu, NULL);

		runs = !group.count || group_runs(&group);
		free(group.members);
	}
	return runs;
}

/* The longest run from the start of `events` that fits, and at least one event. */
static struct mask fitting_part(const struct planner *planner, struct mask events)
{
	struct mask part = { 0 };

	if (mask_count(events) == 1 || fits(planner, events))
		return events;
	mask_for_each(event, events) {
		struct mask wider = mask_or(part, mask_of(event));

		if (mask_any(part) && (mask_within(events, wider) || !fits(planner, wider)))
			break;
		part = wider;
	}
	return part;
}

static void add_split(struct planner *planner, struct mask events)
{
	planner->grouped = mask_or(planner->grouped, events);
	while (mask_any(events)) {
		struct mask part = fitting_part(planner, events);

		APPEND(planner->groups, planner->group_count, part);
		events = mask_without(events, part);
	}
}

/* Groups from `first_open` on may take in a ratio that shares an event with them. */
static void add_ratio(struct planner *planner, struct mask events, size_t first_open)
{
	for (size_t i = 0; i < planner->group_count; i++)
		if (mask_within(events, planner->groups[i]))
			return;
	for (size_t i = first_open; i < planner->group_count; i++) {
		struct mask merged = mask_or(events, planner->groups[i]);

		if (mask_any(mask_and(events, planner->groups[i])) && fits(planner, merged)) {
			planner->groups[i] = merged;
			planner->grouped = mask_or(planner->grouped, events);
			return;
		}
	}
	/* Splitting it would only count its events twice. */
	if (!mask_within(events, planner->grouped) || fits(planner, events))
		add_split(planner, events);
}

static void choose_groups(struct planner *planner)
{
	const struct eventset *set = planner->set;

	for (size_t i = 0; i < set->group_count; i++)
		add_split(planner, mask_and(set->groups[i], planner->hardware));

	size_t written = planner->group_count;
	struct mask placed = planner->grouped;

	for (size_t i = 0; i < set->metric_count; i++) {
		struct mask events =
			mask_and(formula_events(set->metrics[i].formula), planner->hardware);

		/* A ratio that nobody asked for must not cost the written groups coverage. */
		if (mask_count(events) > 1 &&
		    !(set->metrics[i].automatic && mask_any(mask_and(events, placed))))
			add_ratio(planner, events, written);
	}
	mask_for_each(event, mask_without(planner->hardware, planner->grouped))
		APPEND(planner->groups, planner->group_count, mask_of(event));
}

static void commit_group(struct planner *planner, struct mask events)
{
	struct plan *plan = planner->plan;
	size_t slots[EVENTS_MAX];
	const struct pmu *pmu;

	mask_for_each(event, events)
		slots[event] = layout_add_slot(plan->layout, event, planner->next_group);
	planner->next_group++;
	for (size_t at = 0; mask_any(events) && next_pmu(planner, events, &at, &pmu);) {
		struct group group = build_group(planner, events, pmu, slots);

		plan->descriptors += group.count;
		if (group.count)
			APPEND(plan->groups, plan->group_count, group);
	}
}

static void commit_wide(struct planner *planner, size_t event)
{
	const struct encoding *encoding = &planner->encodings[event];
	struct plan *plan = planner->plan;

	for (size_t i = 0; plan->layout->events[event].machine_wide && i < encoding->count; i++) {
		struct group_member member = { encoding->variants[i].attr,
					       plan->layout->events[event].slot };

		APPEND(plan->wide, plan->wide_count,
		       (struct group){ xmemdup(&member, sizeof(member)), 1,
				       encoding->variants[i].pmu });
	}
}

static void commit(struct planner *planner)
{
	struct plan *plan = planner->plan;
	struct layout *layout = plan->layout;

	for (size_t i = 0; i < planner->group_count; i++)
		commit_group(planner, planner->groups[i]);
	commit_group(planner, planner->software);
	mask_for_each(event, planner->others)
		commit_group(planner, mask_of(event));
	for (size_t event = 0; event < planner->set->event_count; event++)
		if (layout->events[event].slot == NO_SLOT)
			layout_add_slot(layout, event, planner->next_group++);
	for (size_t event = 0; event < planner->set->event_count; event++)
		commit_wide(planner, event);
	plan->procs = xcalloc(layout->slot_count, sizeof(*plan->procs));
	for (size_t slot = 0; slot < layout->slot_count; slot++) {
		plan->procs[slot] = planner->procs[layout->slots[slot].event];
		if (plan->procs[slot])
			plan->proc_mask |= 1U << plan->procs[slot];
	}
	layout->hardware_groups = planner->group_count;
	if (planner->group_count > 1) {
		size_t fitting = mask_count(fitting_part(planner, planner->hardware));

		layout->counters = fitting < mask_count(planner->hardware) ? fitting : 0;
	}
}

static void survey_kernel(struct plan *plan)
{
	struct variant dummy = { .attr = probe_dummy() };
	int result = probe_open(&dummy.attr, 0, -1);
	struct verdict verdict;

	if (result) {
		diagnose_refusal(&plan->pmus, CLASS_SOFTWARE, &dummy, result, &verdict);
		plan->layout->note = xstrdup(verdict.reason);
	}
	dummy.attr.fields.inherit = dummy.attr.fields.inherit_thread = 1;
	plan->inherit_thread = probe_open(&dummy.attr, 0, -1) != -EINVAL;
	dummy.attr = probe_dummy();
	dummy.attr.fields.exclude_kernel = 0;
	plan->layout->user_only |= !result && probe_open(&dummy.attr, 0, -1) == -EACCES;
}

struct plan *plan_new(struct eventset *set, const struct probe_options *options)
{
	struct plan *plan = xcalloc(1, sizeof(*plan));
	struct planner planner = { .plan = plan, .set = set };

	plan->layout = layout_new(set);
	plan->layout->user_only = options->user_only;
	pmus_read(&plan->pmus);
	survey_kernel(plan);
	for (size_t i = 0; plan->pmus.cores > 1 && i < plan->pmus.cores; i++)
		text_copy(plan->layout->cores[plan->layout->core_count++],
			  sizeof(plan->layout->cores[0]), plan->pmus.items[i].name);
	for (size_t i = 0; i < set->event_count; i++)
		survey_event(&planner, i, options);
	choose_groups(&planner);
	commit(&planner);
	for (size_t i = 0; i < set->event_count; i++)
		encoding_free(&planner.encodings[i]);
	free(planner.groups);
	return plan;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->group_count; i++)
		free(plan->groups[i].members);
	for (size_t i = 0; i < plan->wide_count; i++)
		free(plan->wide[i].members);
	free(plan->wide);
	layout_unref(plan->layout);
	pmus_free(&plan->pmus);
	free(plan->groups);
	free(plan->procs);
	free(plan);
}

bool plan_counts(const struct plan *plan, size_t slot)
{
	const struct layout *layout = plan->layout;

	return !plan->procs[slot] && layout->events[layout->slots[slot].event].status == STATUS_OK;
}
