#include "pmtop/sources/sampler/sampling_plan.h"

#include "pmtop/base/alloc.h"
#include "pmtop/events/generic.h"

/* The first event that can be sampled and that measures time; or -1. */
static int find_time_event(const struct layout *layout)
{
	for (size_t i = 0; i < layout->set->event_count; i++)
		if (layout->events[i].status == STATUS_OK &&
		    generic_measures_time(layout->set->events[i].spec))
			return (int)i;
	return -1;
}

size_t sampling_plan_lead(const struct layout *layout)
{
	size_t first = 0;

	while (first + 1 < layout->set->event_count && layout->events[first].status != STATUS_OK)
		first++;
	return find_time_event(layout) >= 0 ? (size_t)find_time_event(layout) : first;
}

static struct eventset *leave_out(struct eventset *set, const char *name)
{
	int event = eventset_find_event(set, name);
	struct eventset *rest = eventset_without(set, event < 0 ? SIZE_MAX : (size_t)event);

	eventset_unref(set);
	return rest;
}

static struct eventset *leave_out_accounts(struct eventset *set)
{
	for (size_t i = set->event_count; i--;)
		if (generic_account(set->events[i].spec))
			set = leave_out(set, set->events[i].name);
	return set;
}

/* Switches and migrations happen in the scheduler, and each sample of one would copy a stack. */
static struct eventset *choose_events(const struct profiler_options *options)
{
	struct eventset *set = eventset_copy(options->set);

	if (!options->exact_set)
		set = leave_out_accounts(leave_out(set, "task-clock"));
	if (!options->exact_set && options->detail.stacks && set->event_count > 2)
		set = leave_out(leave_out(set, "context-switches"), "cpu-migrations");
	return set;
}

static struct plan *plan_off_cpu(void)
{
	struct eventset *set = eventset_new("off-cpu");
	struct error ignored;

	eventset_add_event(set, "off-cpu", "context-switches", &ignored);
	set->events[0].look.label = xstrdup("OFF-CPU");

	struct plan *plan = plan_new(set, &(struct probe_options){ .sampling = true });

	eventset_unref(set);
	return plan;
}

/* A profile should show where time goes, so a set gets cpu-clock if cycles can't be sampled. */
struct plan *sampling_plan_new(const struct profiler_options *options, struct error *error)
{
	if (options->detail.off_cpu)
		return plan_off_cpu();

	/* Each event then has a period of its own, and some are opened on CPUs or opened twice. */
	struct probe_options probe = { .user_only = options->user_only,
				       .sampling = true,
				       .ungrouped = !options->rate.period };
	struct eventset *set = choose_events(options);
	struct plan *plan = plan_new(set, &probe);
	struct error ignored;

	if (!plan->descriptors && set->event_count &&
	    (options->exact_set || options->rate.period)) {
		error_fail(error,
			   "cannot sample %.200s: %s; to sample CPU time instead, use -e cpu-clock",
			   plan->layout->set->events[0].name,
			   plan->layout->note ? plan->layout->note
					      : plan->layout->events[0].reason);
		plan_free(plan);
		plan = NULL;
	} else if (!options->exact_set && find_time_event(plan->layout) < 0) {
		plan_free(plan);
		eventset_add_event(set, "cpu-clock", "cpu-clock", &ignored);
		plan = plan_new(set, &probe);
	}
	eventset_unref(set);
	return plan;
}
