#include "sources/counters/deltas.h"

#include <string.h>

#include "pmtop/base/alloc.h"

size_t deltas_words(const struct plan *plan)
{
	return plan->group_count * GROUP_WORDS + plan->descriptors;
}

/* One multiplexing rotation more or fewer changes a core type's estimated time by up to this. */
#define ROTATION_NS (10 * NS_PER_MS)

/*
 * Estimates the fraction of a task's time that it spent on each core type. The kernel doesn't
 * report this: a group is enabled on every core type, but runs only on its own. The estimate uses
 * the groups' running times, and how many of a type's groups the plan found to run at once.
 */
static void estimate_time_shares(const struct plan *plan, const uint64_t *words, double *shares)
{
	double sum = 0, rotation = 0;
	size_t types = 0;

	for (const struct group *group = plan->groups; group < plan->groups + plan->group_count;
	     words += GROUP_WORDS + group++->count) {
		int type = plan_core_type(plan, group);
		double enabled_ns = (double)words[GROUP_WORD_ENABLED];

		if (type < 0 || enabled_ns == 0)
			continue;
		shares[type] += (double)words[GROUP_WORD_RUNNING] / enabled_ns /
				plan->trials.concurrent_groups[type];
		rotation = plan->trials.multiplexing.counters ? ROTATION_NS / enabled_ns : 0;
	}
	for (size_t type = 0; type < plan->layout->core_count; type++) {
		sum += shares[type];
		types += plan->trials.concurrent_groups[type] > 0;
	}
	/*
	 * Any time that is left over was lost to other users of the counters, so the fractions are
	 * scaled to add up to 1. The exception is when a core type has no group, as the task may
	 * have spent that time there.
	 */
	if (sum > 0 && (types == plan->layout->core_count || sum + rotation >= 1))
		for (size_t type = 0; type < plan->layout->core_count; type++)
			shares[type] /= sum;
}

/* What the groups counted for one slot. */
struct sum {
	/*
	 * Groups are read one after another, so their times differ. These are the times of the
	 * group that ran longest.
	 */
	uint64_t enabled_ns, running_ns;
	unsigned core_types; /* a bit for each core type that counts the slot */
	bool perf_metric;
};

/*
 * For each slot, `shares` has one element for each core type, or just one if the CPU is not hybrid.
 */
static void add_group(const struct plan *plan, const struct group *group, const uint64_t *words,
		      struct sum *sums, struct core_share *shares)
{
	size_t cores = plan->layout->core_count;
	bool by_type = cores && plan_core_type(plan, group) >= 0;
	size_t type = by_type ? (size_t)plan_core_type(plan, group) : 0;
	uint64_t running_ns = words[GROUP_WORD_RUNNING];

	for (const struct group_output *output = group->outputs;
	     output < group->outputs + group->output_count; output++) {
		struct core_share *share = &shares[output->slot * MAX(cores, 1) + type];
		struct sum *sum = &sums[output->slot];
		uint64_t value = output->sign ? words[GROUP_WORDS + output->member] : 0;

		if (output->sign < 0) {
			share->raw = subtract_capped(share->raw, value);
			continue;
		}
		core_share_add(share, &(struct core_share){ value, running_ns, 0 });
		if (running_ns >= sum->running_ns) {
			sum->enabled_ns = words[GROUP_WORD_ENABLED];
			sum->running_ns = running_ns;
		}
		sum->core_types |= (unsigned)by_type << type;
		sum->perf_metric |= output->perf_metric;
	}
}

static void divide_time(const struct sum *sum, const double *time_shares, struct core_share *shares)
{
	for (size_t type = 0; type < CORE_TYPES_MAX; type++)
		if (sum->core_types >> type & 1)
			shares[type].enabled_ns =
				MAX((uint64_t)(time_shares[type] * (double)sum->enabled_ns + 0.5),
				    shares[type].running_ns);
}

/* Core types differ in speed and in coverage, so each is scaled by itself before they are added. */
static struct reading hybrid_reading(const struct set_event *event, const struct sum *sum,
				     const struct core_share *shares, size_t cores)
{
	uint64_t count;
	struct core_share all = core_shares_estimate(shares, cores, ~0U, &count);
	struct reading reading = reading_make(all.raw, sum->enabled_ns, all.running_ns);
	/*
	 * The margin is there because the groups of two core types are read at slightly different
	 * times.
	 */
	bool ran_elsewhere = sum->core_types + 1 != 1U << cores &&
			     all.enabled_ns < sum->enabled_ns - sum->enabled_ns / 2000;

	if (ran_elsewhere) {
		reading.caveat = CAVEAT_ONE_CORE_TYPE;
		/*
		 * An event that names its PMU asks for only that core type, so its count is valid
		 * however briefly the task ran there.
		 */
		if (strchr(event->spec, '/') && all.running_ns &&
		    reading_can_scale(all.enabled_ns, all.running_ns))
			reading.status = STATUS_OK;
	}
	if (reading.status == STATUS_OK)
		reading.count = count;
	return reading;
}

static void accumulate_slot(const struct plan *plan, size_t slot, const struct sum *sum,
			    const struct core_share *shares, struct accumulator *accumulator,
			    struct core_share *row_sums)
{
	size_t cores = sum->core_types ? plan->layout->core_count : 0;
	struct reading reading =
		cores ? hybrid_reading(&plan->layout->set->events[plan->layout->slots[slot].event],
				       sum, shares, cores)
		      : reading_make(shares->raw, sum->enabled_ns, shares->running_ns);

	/*
	 * With -a, PERF_METRICS is read at each context switch. That resets it, so it doesn't
	 * freeze.
	 */
	if (sum->perf_metric && !plan->options.machine && !reading.caveat)
		reading.caveat = CAVEAT_PERF_METRICS;
	if (reading.enabled_ns)
		accumulator_add(accumulator, &reading);
	for (size_t core = 0; core < cores; core++)
		core_share_add(&row_sums[core], &shares[core]);
}

static uint64_t longest_enabled(const struct plan *plan, const uint64_t *words)
{
	uint64_t longest = 0;

	for (size_t g = 0; g < plan->group_count; words += GROUP_WORDS + plan->groups[g++].count)
		longest = MAX(longest, words[GROUP_WORD_ENABLED]);
	return longest;
}

uint64_t deltas_accumulate(const struct plan *plan, const uint64_t *words,
			   const double *time_shares, struct accumulator *accumulators,
			   struct row *row)
{
	uint64_t cpu_ns = longest_enabled(plan, words);
	double estimated[CORE_TYPES_MAX] = { 0 };

	if (!cpu_ns)
		return 0;

	size_t width = MAX(row->core_count, 1);
	AUTO_FREE struct sum *sums =
		xcalloc(row->slot_count, sizeof(*sums) + width * sizeof(struct core_share));
	struct core_share *shares = (struct core_share *)(sums + row->slot_count);

	if (row->core_count && !time_shares)
		estimate_time_shares(plan, words, estimated);
	for (size_t g = 0; g < plan->group_count; words += GROUP_WORDS + plan->groups[g++].count)
		add_group(plan, &plan->groups[g], words, sums, shares);
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		/* The event's only core type has gone offline, so the slot has no group. */
		if (!sums[slot].enabled_ns && plan->trials.offline_types &&
		    plan->layout->events[plan->layout->slots[slot].event].hardware)
			sums[slot].enabled_ns = cpu_ns;
		divide_time(&sums[slot], time_shares ? time_shares : estimated,
			    &shares[slot * width]);
		accumulate_slot(plan, slot, &sums[slot], &shares[slot * width], &accumulators[slot],
				row_shares(row, slot));
	}
	return cpu_ns;
}

void deltas_store(const struct plan *plan, const struct accumulator *accumulators, struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (plan_counts(plan, slot))
			row_store_sum(row, slot, &accumulators[slot]);
	if (plan->trials.multiplexing.held)
		row_mark_counters_held(row);
}

void deltas_mark(const struct plan *plan, struct row *row, enum status status, enum caveat caveat)
{
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		if (!plan_counts(plan, slot))
			continue;
		if (status != STATUS_OK)
			*reading = (struct reading){ .status = status };
		else if (!reading->caveat && reading->status == STATUS_OK)
			reading->caveat = caveat;
	}
}
