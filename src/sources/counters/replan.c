#include "sources/counters/replan.h"

#include "pmtop/linux/clock.h"

#define CHECK_NS (400 * NS_PER_MS)

/*
 * Reopening every task's counters is costly, so the pause doubles while new plans keep coming. It
 * goes back to its minimum after BACKOFF_RESET_NS without one.
 */
#define PAUSE_MAX_NS (32 * NS_PER_S)
#define BACKOFF_RESET_NS (10 * NS_PER_S)

/*
 * Another program may be counting pmtop itself, and then only TRIAL_FLEXIBLE_PATIENT can succeed.
 * So one check in this many uses it.
 */
#define PATIENT_EVERY 32

static bool core_types_changed(const struct plan *plan)
{
	unsigned offline = 0;

	for (size_t i = 0; i < plan->layout->core_count; i++) {
		char cpus[8];

		if (pmu_read(plan->pmus.items[i].name, "cpus", NULL, cpus, sizeof(cpus)) && !*cpus)
			offline |= 1U << i;
	}
	return plan->layout->core_count && offline != plan->trials.offline_types;
}

bool replan_is_due(struct replan *self, const struct plan *plan, const struct row *total)
{
	if (!plan->trials.multiplexing.groups && !plan->trials.offline_types)
		return false;

	uint64_t now = clock_now();

	if (now < self->next_check)
		return false;
	self->next_check = now + CHECK_NS;
	self->starved = total && row_has_status(total, STATUS_STARVED);
	self->machine_changed =
		cpu_watchdog_on() != plan->trials.watchdog || core_types_changed(plan);
	return self->starved || self->machine_changed || plan->trials.unscheduled.count;
}

static bool has_more_room(struct replan *self, const struct plan_trials *trials)
{
	enum trial_kind kind = trials->unscheduled_in;

	if (kind == TRIAL_FLEXIBLE || kind == TRIAL_FLEXIBLE_PATIENT)
		kind = ++self->checks % PATIENT_EVERY ? TRIAL_FLEXIBLE : TRIAL_FLEXIBLE_PATIENT;
	return trials->unscheduled.count && trial_run(&trials->unscheduled, kind) == TRIAL_RAN;
}

/*
 * Whether a group no longer gets counters. A group of one event is skipped if single events are
 * already known to get none, as trying it again would show nothing new.
 */
static bool has_less_room(const struct plan *plan)
{
	const struct group *unscheduled = &plan->trials.unscheduled;

	for (const struct group *group = plan->groups; group < plan->groups + plan->group_count;
	     group++)
		if (plan_core_type(plan, group) >= 0 &&
		    (!plan->trials.multiplexing.held || group->count > 1 ||
		     unscheduled->count != 1) &&
		    trial_run(group, plan_trial_kind(plan)) == TRIAL_NO_ROOM)
			return true;
	return false;
}

static bool same_groups(const struct plan *a, const struct plan *b)
{
	bool same = a->group_count == b->group_count;

	for (size_t i = 0; same && i < a->group_count; i++)
		same = plan_core_type(a, &a->groups[i]) == plan_core_type(b, &b->groups[i]) &&
		       group_equal(&a->groups[i], &b->groups[i]);
	return same;
}

static void swap_trials(struct plan *plan, struct plan *from)
{
	int type = plan_core_type(from, &from->trials.unscheduled);
	struct plan_trials old = plan->trials;

	plan->trials = from->trials;
	plan->trials.unscheduled.pmu = type < 0 ? NULL : &plan->pmus.items[type];
	from->trials = old;
}

struct plan *replan_try(struct replan *self, struct plan *plan)
{
	if (!self->machine_changed && !has_more_room(self, &plan->trials) &&
	    !(self->starved && has_less_room(plan)))
		return NULL;

	struct plan *next = plan_regroup(plan);
	uint64_t now = clock_now();
	bool reset_backoff =
		!self->last_plan || now > self->last_plan + self->pause_ns + BACKOFF_RESET_NS;

	self->pause_ns = reset_backoff ? CHECK_NS : MIN(2 * self->pause_ns, PAUSE_MAX_NS);
	self->last_plan = now;
	self->next_check = now + self->pause_ns;
	if (!next || !same_groups(plan, next))
		return next;
	swap_trials(plan, next);
	plan_free(next);
	return NULL;
}
