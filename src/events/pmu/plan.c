#include "pmtop/events/pmu/plan.h"

#include <errno.h>
#include <stdlib.h>

#include "events/pmu/grouping.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct planner {
	struct plan *plan;
	const struct eventset *set;
	struct encoding encodings[EVENTS_MAX];
	enum proc_counter procs[EVENTS_MAX];
	struct mask software, others; /* These events open, and need no core counter. */
	struct grouping hardware;
	enum trial_kind trial;
};

static void probe_set_event(struct planner *planner, size_t index)
{
	const struct set_event *asked = &planner->set->events[index];
	struct layout *layout = planner->plan->layout;
	struct layout_event *event = &layout->events[index];
	struct encoding *encoding = &planner->encodings[index];
	struct probe_options options = planner->plan->options;
	struct probe probe = { .result.status = STATUS_UNSUPPORTED };

	options.nonzero = asked->nonzero;
	if (asked->unsupported)
		text_copy(probe.result.reason, sizeof(probe.result.reason), asked->unsupported);
	else
		probe_spec(&planner->plan->pmus, asked->spec, &options, encoding, &probe);
	event->scale = encoding->scale;
	text_copy(event->unit, sizeof(event->unit), encoding->unit);
	event->scope = probe.scope;
	event->restricted = probe.restricted && probe.scope == SCOPE_USER;
	event->host_only = probe.host_only;
	event->status = probe.proc ? STATUS_OK : probe.result.status;
	if (event->status == STATUS_OK)
		layout_set_account(layout, index, encoding->account);
	event->from_proc = probe.proc || event->account;
	planner->procs[index] = probe.proc;

	event->machine_wide = event->status == STATUS_OK && encoding->class == CLASS_MACHINE;
	if (event->machine_wide) {
		event->status = STATUS_UNSUPPORTED;
		event->reason = xstrdup(
			"it is counted for the whole machine only, and shown in the header");
	} else if (event->status != STATUS_OK) {
		event->reason = xstrdup(probe.result.reason);
	} else if (!event->from_proc) {
		event->hardware = encoding->class == CLASS_CORE;
		event->some_cores = event->hardware && !asked->zero_elsewhere &&
				    encoding->count + probe.offline < layout->core_count;
		mask_add(event->hardware		     ? &planner->hardware.events
			 : encoding->class == CLASS_SOFTWARE ? &planner->software
							     : &planner->others,
			 index);
		if (probe.slots)
			mask_add(&planner->hardware.sharing, index);
	}
}

static void probe_kernel(struct plan *plan)
{
	struct variant dummy = { .attr = probe_dummy() };
	int result = probe_open(&dummy.attr, 0, -1);
	struct probe_result probe_result;

	if (result) {
		diagnose_refusal(&plan->pmus, CLASS_SOFTWARE, &dummy, result, &probe_result);
		plan->layout->note = xstrdup(probe_result.reason);
	}
	dummy.attr.fields.inherit = dummy.attr.inherit_thread = 1;
	plan->inherit_thread = probe_open(&dummy.attr, 0, -1) != -EINVAL;
	dummy.attr = probe_dummy();
	dummy.attr.fields.exclude_kernel = 0;
	plan->layout->user_only |= !result && probe_open(&dummy.attr, 0, -1) == -EACCES;
}

/* Adds an event's variant for the group's PMU, if it has one. Returns false if that fails. */
static bool add_event(const struct planner *planner, struct group *group, size_t event, size_t slot)
{
	const struct encoding *encoding = &planner->encodings[event];
	bool added = true;

	for (size_t i = 0; i < encoding->count; i++)
		if (!group->pmu || encoding->variants[i].pmu == group->pmu)
			added &= group_add_event(group, &encoding->variants[i], slot);
	return added;
}

/*
 * A group can't span PMUs, so a list of events needs a group on each PMU that they use. This
 * iterates over the possible PMUs. A NULL *pmu means any PMU.
 */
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

static bool group_runs(const struct planner *planner, const struct group *group)
{
	struct plan_trials *trials = &planner->plan->trials;
	enum trial_result result = trial_run(group, planner->trial);

	if (result != TRIAL_NO_ROOM)
		return result == TRIAL_RAN;
	if (!trials->unscheduled.count || group->count <= trials->unscheduled.count) {
		group_free(&trials->unscheduled);
		trials->unscheduled = group_copy(group);
		trials->unscheduled_in = planner->trial;
	}
	trials->multiplexing.held |= planner->trial == TRIAL_FLEXIBLE_PATIENT;
	return false;
}

static bool fits(struct mask events, void *context)
{
	const struct planner *planner = context;
	const struct pmu *pmu;
	bool fitting = true;

	for (size_t at = 0; fitting && next_pmu(planner, events, &at, &pmu);) {
		struct group group = { .pmu = pmu };

		mask_for_each(event, events)
			fitting &= add_event(planner, &group, event, 0);
		fitting = fitting && (!group.count || group_runs(planner, &group));
		group_free(&group);
	}
	return fitting;
}

static void choose_groups(struct planner *planner, enum trial_kind trial)
{
	struct grouping *hardware = &planner->hardware;

	planner->trial = trial;
	hardware->count = 0;
	hardware->grouped = (struct mask){ 0 };
	if (planner->plan->options.ungrouped)
		grouping_separate(hardware);
	else
		grouping_choose(hardware);
}

/*
 * Chooses groups that fit beside the pinned events. Those seldom change, so the layout is based on
 * these groups.
 */
static void choose_groups_beside_pinned(struct planner *planner)
{
	choose_groups(planner,
		      planner->plan->options.machine ? TRIAL_PINNED_CPU_WIDE : TRIAL_PINNED);
}

static bool all_groups_fit(struct planner *planner, enum trial_kind trial)
{
	planner->trial = trial;
	for (size_t i = 0; i < planner->hardware.count; i++)
		if (!fits(planner->hardware.groups[i], planner))
			return false;
	return true;
}

/*
 * Chooses the groups again if they don't fit beside CPU-wide events. A task's groups never get a
 * turn on the counters that CPU-wide events hold.
 */
static void regroup_beside_cpu_wide(struct planner *planner)
{
	enum trial_kind pinned = planner->trial;
	bool machine = planner->plan->options.machine;

	if (all_groups_fit(planner, machine ? pinned : TRIAL_FLEXIBLE_PATIENT) || machine) {
		planner->trial = pinned;
		return;
	}
	choose_groups(planner, TRIAL_FLEXIBLE);
	/* Grouping doesn't try single events, and those may get no counter either. */
	all_groups_fit(planner, TRIAL_FLEXIBLE);
}

static void add_slots(struct layout *layout, struct mask events, size_t *group)
{
	mask_for_each(event, events)
		layout_add_slot(layout, event, *group);
	(*group)++;
}

static void add_layout_slots(const struct planner *planner)
{
	struct layout *layout = planner->plan->layout;
	size_t group = 0;

	for (size_t i = 0; i < planner->hardware.count; i++)
		add_slots(layout, planner->hardware.groups[i], &group);
	if (!planner->plan->options.ungrouped)
		add_slots(layout, planner->software, &group);
	for (size_t event = 0; event < planner->set->event_count; event++)
		if (layout->events[event].slot == SIZE_MAX)
			add_slots(layout, mask_of(event), &group);
}

static struct mask events_in_same_group(const struct layout *layout, size_t slot)
{
	struct mask events = { 0 };

	for (size_t i = 0; i < layout->slot_count; i++)
		if (layout->slots[i].group == layout->slots[slot].group)
			mask_add(&events, layout->slots[i].event);
	return events;
}

/*
 * Among the groups that have a slot's event, finds the one most like the slot's group in the
 * layout.
 */
static size_t group_for_slot(const struct planner *planner, size_t slot)
{
	const struct layout *layout = planner->plan->layout;
	struct mask wanted = events_in_same_group(layout, slot);
	size_t best = SIZE_MAX, most = 0;

	for (size_t i = 0; i < planner->hardware.count; i++) {
		struct mask group = planner->hardware.groups[i];
		size_t similarity =
			2 * mask_count(mask_and(group, wanted)) + mask_within(group, wanted);

		if (mask_has(group, layout->slots[slot].event) && similarity > most) {
			best = i;
			most = similarity;
		}
	}
	return best;
}

/* Builds the groups that count these events into the slots whose `owners` entry is `owner`. */
static bool build_groups(struct planner *planner, struct mask events, const size_t *owners,
			 size_t owner)
{
	struct plan *plan = planner->plan;
	size_t before = plan->group_count;
	const struct pmu *pmu;

	for (size_t at = 0; mask_any(events) && next_pmu(planner, events, &at, &pmu);) {
		struct group group = { .pmu = pmu };

		for (size_t slot = 0; slot < plan->layout->slot_count; slot++)
			if (owners[slot] == owner &&
			    mask_has(events, plan->layout->slots[slot].event))
				add_event(planner, &group, plan->layout->slots[slot].event, slot);
		plan->descriptors += group.count;
		if (group.count)
			APPEND(plan->groups, plan->group_count, group);
	}
	return plan->group_count > before;
}

static bool has_variant_on(const struct encoding *encoding, const struct pmu *pmu)
{
	for (size_t i = 0; i < encoding->count; i++)
		if (encoding->variants[i].pmu == pmu)
			return true;
	return false;
}

/*
 * For a zero_elsewhere event. On each core type that lacks the event, its slot counts 0 for as long
 * as that type's first group runs.
 */
static void add_zeros(const struct planner *planner, size_t slot)
{
	struct plan *plan = planner->plan;
	size_t event = plan->layout->slots[slot].event;
	unsigned done = 0;

	for (struct group *group = plan->groups; group < plan->groups + plan->group_count;
	     group++) {
		int type = plan_core_type(plan, group);

		if (type < 0 || done >> type & 1 ||
		    has_variant_on(&planner->encodings[event], group->pmu))
			continue;
		done |= 1U << type;
		APPEND(group->outputs, group->output_count, (struct group_output){ .slot = slot });
	}
}

static void build_uncore(struct planner *planner, size_t event)
{
	const struct encoding *encoding = &planner->encodings[event];
	struct plan *plan = planner->plan;

	for (size_t i = 0; plan->layout->events[event].machine_wide && i < encoding->count; i++) {
		struct group group = { .pmu = encoding->variants[i].pmu };

		group_add_event(&group, &encoding->variants[i], plan->layout->events[event].slot);
		APPEND(plan->uncore, plan->uncore_count, group);
	}
}

/*
 * Processes are then attached anew when their threads change, as on kernels without inherit_thread.
 * For a tree, the time of a group that is inherited shows whether the uprobe has missed tasks.
 */
static void allow_for_uprobe(struct plan *plan)
{
	union perf_attr dummy = probe_dummy();
	struct group inherited = { 0 };

	plan->inherit_thread = false;
	if (plan->group_count || plan->options.machine)
		return;
	APPEND(inherited.members, inherited.count, dummy);
	APPEND(plan->groups, plan->group_count, inherited);
	plan->descriptors++;
}

static void build_all_groups(struct planner *planner)
{
	struct plan *plan = planner->plan;
	const struct layout *layout = plan->layout;
	AUTO_FREE size_t *owners = xcalloc(layout->slot_count, sizeof(*owners));
	struct mask alone = planner->others;

	plan->procs = xcalloc(layout->slot_count, sizeof(*plan->procs));
	for (size_t slot = 0; slot < layout->slot_count; slot++) {
		owners[slot] = group_for_slot(planner, slot);
		plan->procs[slot] = planner->procs[layout->slots[slot].event];
		if (plan->procs[slot])
			plan->proc_mask |= 1U << plan->procs[slot];
	}
	for (size_t i = 0; i < planner->hardware.count; i++)
		plan->trials.multiplexing.groups +=
			build_groups(planner, planner->hardware.groups[i], owners, i);
	if (plan->options.ungrouped)
		alone = mask_or(alone, planner->software);
	else
		build_groups(planner, planner->software, owners, SIZE_MAX);
	mask_for_each(event, alone) {
		if (*planner->encodings[event].variants[0].attr.uprobe_path)
			allow_for_uprobe(plan);
		build_groups(planner, mask_of(event), owners, SIZE_MAX);
	}
	for (size_t slot = 0; slot < layout->slot_count; slot++)
		if (planner->set->events[layout->slots[slot].event].zero_elsewhere &&
		    owners[slot] != SIZE_MAX)
			add_zeros(planner, slot);
	for (size_t event = 0; event < planner->set->event_count; event++)
		build_uncore(planner, event);
}

/* Whether `count` groups run at the same time, starting at `first` and wrapping round the list. */
static bool run_together(const struct planner *planner, const struct group **groups, size_t length,
			 size_t first, size_t count)
{
	struct group all = { .pmu = groups[0]->pmu };

	for (size_t i = first; i < first + count; i++)
		for (size_t member = 0; member < groups[i % length]->count; member++)
			APPEND(all.members, all.count, groups[i % length]->members[member]);

	bool together = group_runs(planner, &all);

	group_free(&all);
	return together;
}

/*
 * The kernel schedules a PMU's groups in order until one doesn't fit, and at each rotation moves
 * the first to the end. Returns how many run at once, on average. Sets *all if they all run at
 * once.
 */
static double measure_concurrency(const struct planner *planner, int type, bool *all)
{
	const struct plan *plan = planner->plan;
	AUTO_FREE const struct group **groups = NULL;
	size_t length = 0, sum = 0;

	for (size_t i = 0; i < plan->group_count; i++)
		if (plan_core_type(plan, &plan->groups[i]) == type)
			APPEND(groups, length, &plan->groups[i]);
	*all = length < 2 || run_together(planner, groups, length, 0, length);
	for (size_t first = 0, count = 1; !*all && plan->layout->core_count && first < length;
	     first++) {
		while (count + 1 < length &&
		       run_together(planner, groups, length, first, count + 1))
			count++;
		sum += count;
		count = MAX(count - 1, 1);
	}
	return sum ? (double)sum / (double)length : (double)length;
}

static void measure_multiplexing(struct planner *planner)
{
	struct plan_trials *trials = &planner->plan->trials;
	bool all, multiplexed = false;

	for (size_t type = 0; type < planner->plan->pmus.cores; type++) {
		trials->concurrent_groups[type] = measure_concurrency(planner, (int)type, &all);
		multiplexed |= !all;
	}
	if (trials->unscheduled.count && !trials->multiplexing.held)
		trials->multiplexing.held = trial_counters_held(&planner->plan->pmus, TRIAL_PINNED);
	if (multiplexed)
		trials->multiplexing.counters = mask_count(
			grouping_fitting_part(&planner->hardware, planner->hardware.events));
}

/* Finds out what opens, and describes that in a new layout that has no slots yet. */
static void planner_start(struct planner *planner, struct eventset *set,
			  const struct probe_options *options)
{
	struct plan *plan = xcalloc(1, sizeof(*plan));

	*planner = (struct planner){ .plan = plan,
				     .set = set,
				     .hardware = { .set = set, .fits = fits, .context = planner } };
	plan->options = *options;
	plan->layout = layout_new(set);
	plan->layout->user_only = options->user_only;
	pmus_read(&plan->pmus);
	plan->trials.watchdog = plan->pmus.cores && cpu_watchdog_on();
	for (size_t i = 0; i < plan->pmus.cores; i++)
		plan->trials.offline_types |= (unsigned)plan->pmus.items[i].offline << i;
	probe_kernel(plan);
	for (size_t i = 0; plan->pmus.cores > 1 && i < plan->pmus.cores; i++)
		text_copy(plan->layout->cores[plan->layout->core_count++],
			  sizeof(plan->layout->cores[0]), plan->pmus.items[i].name);
	for (size_t i = 0; i < set->event_count; i++)
		probe_set_event(planner, i);
}

static struct plan *planner_finish(struct planner *planner)
{
	regroup_beside_cpu_wide(planner);
	build_all_groups(planner);
	measure_multiplexing(planner);
	for (size_t i = 0; i < planner->set->event_count; i++)
		encoding_free(&planner->encodings[i]);
	free(planner->hardware.groups);
	return planner->plan;
}

struct plan *plan_new(struct eventset *set, const struct probe_options *options)
{
	struct planner planner;

	planner_start(&planner, set, options);
	choose_groups_beside_pinned(&planner);
	add_layout_slots(&planner);
	return planner_finish(&planner);
}

/*
 * Limits the planner to the events that the old layout counts. Returns whether all of them can
 * still be counted in the same way.
 */
static bool keep_layout(struct planner *planner, struct layout *old)
{
	struct plan *plan = planner->plan;
	struct mask counted = { 0 };
	bool same = plan->layout->core_count == old->core_count;

	for (size_t i = 0; i < planner->set->event_count; i++) {
		const struct layout_event *was = &old->events[i], *is = &plan->layout->events[i];
		bool went_offline = was->hardware && is->status == STATUS_UNSUPPORTED &&
				    plan->trials.offline_types;

		if (was->status != STATUS_OK) {
			planner->procs[i] = PROC_NONE;
			continue;
		}
		mask_add(&counted, i);
		same &= went_offline || (is->status == STATUS_OK && is->scope == was->scope &&
					 is->from_proc == was->from_proc);
	}
	planner->hardware.events = mask_and(planner->hardware.events, counted);
	planner->software = mask_and(planner->software, counted);
	planner->others = mask_and(planner->others, counted);
	layout_unref(plan->layout);
	plan->layout = layout_ref(old);
	return same;
}

struct plan *plan_regroup(const struct plan *old)
{
	struct planner planner;

	planner_start(&planner, old->layout->set, &old->options);

	bool same = keep_layout(&planner, old->layout);

	choose_groups_beside_pinned(&planner);

	struct plan *plan = planner_finish(&planner);

	if (same && plan->descriptors)
		return plan;
	plan_free(plan);
	return NULL;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->group_count; i++)
		group_free(&plan->groups[i]);
	for (size_t i = 0; i < plan->uncore_count; i++)
		group_free(&plan->uncore[i]);
	group_free(&plan->trials.unscheduled);
	free(plan->uncore);
	layout_unref(plan->layout);
	pmus_free(&plan->pmus);
	free(plan->groups);
	free(plan->procs);
	free(plan);
}

bool plan_counts(const struct plan *plan, size_t slot)
{
	const struct layout *layout = plan->layout;

	return !plan->procs[slot] && !layout_account(layout, slot) &&
	       layout->events[layout->slots[slot].event].status == STATUS_OK;
}

int plan_core_type(const struct plan *plan, const struct group *group)
{
	return group->pmu && group->pmu->core ? (int)(group->pmu - plan->pmus.items) : -1;
}

enum trial_kind plan_trial_kind(const struct plan *plan)
{
	return plan->options.machine ? TRIAL_PINNED_CPU_WIDE : TRIAL_FLEXIBLE;
}
