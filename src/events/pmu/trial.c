#include "pmtop/events/pmu/trial.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "events/pmu/builtin.h"
#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/self.h"

#define WAIT_MAX_MS 50
#define COUNTERS_MAX 64

/* The events that a pinned group evicted get their counters back only at the next rotation. */
#define ROTATION_NS (12 * NS_PER_MS)
static _Thread_local bool evicted;

struct trial {
	const struct group *group;
	enum trial_kind kind;
	void (*work)(void);
	bool measured; /* The group ran here, and `words` has what was read. */
	uint64_t words[GROUP_WORDS_MAX];
};

static void spin_briefly(void)
{
	clock_spin(NS_PER_US);
}

/* Pins this thread to one of the CPUs. Returns that CPU, or -1 if pmtop may run on none of them. */
static int pin_to_any(const struct cpu_list *cpus)
{
	for (size_t i = 0; i < cpus->count; i++)
		if (self_pin(cpus->items[i]))
			return cpus->items[i];
	return -1;
}

/* Reading a pinned group that got no counters returns no data. */
static bool has_run(struct trial *trial, int leader)
{
	return perf_read(leader, trial->words, ARRAY_SIZE(trial->words)) > GROUP_WORDS &&
	       trial->words[GROUP_WORD_RUNNING];
}

static enum trial_result open_and_run(struct trial *trial, int cpu, bool pinned, bool only_open)
{
	struct group group = group_copy(trial->group);
	struct perf_event_attr *leader = &group.members[0].fields;
	int fds[GROUP_MEMBERS_MAX] = { -1 };

	leader->pinned = pinned;
	/* Arm's driver checks a disabled leader's own need for a counter only with this flag. */
	leader->enable_on_exec = 1;

	int result = group_open(&group, cpu < 0 ? 0 : -1, cpu, GROUP_ALONE, fds);

	group_free(&group);
	if (result)
		return TRIAL_REFUSED;
	trial->work();
	trial->measured = has_run(trial, fds[0]);
	for (int step = 0; !trial->measured && !only_open &&
			   trial->kind == TRIAL_FLEXIBLE_PATIENT && step < WAIT_MAX_MS;
	     step++) {
		clock_spin(NS_PER_MS);
		trial->measured = has_run(trial, fds[0]);
	}
	group_close(fds, trial->group->count);
	return trial->measured || only_open ? TRIAL_RAN : TRIAL_NO_ROOM;
}

static enum trial_result run_here(struct trial *trial, int cpu, bool only_open)
{
	bool pinned = trial->kind == TRIAL_PINNED || trial->kind == TRIAL_PINNED_CPU_WIDE;

	if (!pinned && evicted) {
		clock_pause(ROTATION_NS);
		evicted = false;
	}

	/*
	 * A flexible group is tried first because it evicts nothing. If it runs, a pinned one would
	 * too.
	 */
	enum trial_result result = open_and_run(trial, cpu, false, only_open);

	if (result != TRIAL_NO_ROOM || !pinned)
		return result;
	result = open_and_run(trial, cpu, true, only_open);
	evicted |= result == TRIAL_RAN;
	return result;
}

static enum trial_result perform(struct trial *trial)
{
	const struct pmu *pmu = trial->group->pmu;
	bool has_cpu_list = pmu && pmu->cpus.count, cpu_wide = trial->kind == TRIAL_PINNED_CPU_WIDE;
	/*
	 * A pinned CPU-wide group could evict another task's pinned events, so it is opened on the
	 * CPU that pmtop itself is running on.
	 */
	struct cpu_list online =
		cpu_wide && !has_cpu_list ? cpu_list_online() : (struct cpu_list){ 0 };
	int cpu = pin_to_any(has_cpu_list ? &pmu->cpus : &online);
	/* Where pmtop may not run on that core type, opening is all that can be tried. */
	enum trial_result result = run_here(trial, cpu_wide ? cpu : -1, has_cpu_list && cpu < 0);

	if (cpu >= 0)
		self_unpin();
	free(online.items);
	return result;
}

enum trial_result trial_run(const struct group *group, enum trial_kind kind)
{
	if (group->count > GROUP_MEMBERS_MAX)
		return TRIAL_REFUSED;
	return perform(&(struct trial){ .group = group, .kind = kind, .work = spin_briefly });
}

/* Returns the event limited to user mode, in which any user may count it on pmtop itself. */
static struct variant in_user_mode(struct variant variant)
{
	struct perf_event_attr *attr = &variant.attr.fields;

	attr->exclude_user = attr->exclude_host = 0;
	attr->precise_ip = 0;
	attr->exclude_kernel = attr->exclude_hv = 1;
	attr->sample_period = 0;
	return variant;
}

static bool reads_zero(const struct variant *variant)
{
	struct variant user = in_user_mode(*variant);
	struct group group = { .pmu = variant->pmu };
	struct trial trial = { .group = &group, .kind = TRIAL_PINNED, .work = self_exercise };
	bool zero = false;

	group_add_event(&group, &user, 0);
	perform(&trial);
	for (size_t i = 0; trial.measured && i < group.count; i++)
		zero |= !trial.words[GROUP_WORDS + i];
	group_free(&group);
	return zero;
}

static struct variant generic_variant(const struct pmus *pmus, const struct pmu *pmu,
				      const char *name)
{
	struct variant variant = { .attr = PERF_ATTR_ZERO, .pmu = pmu };

	encode_builtin(name, &variant.attr.fields);
	encode_bind(pmus, pmu, &variant.attr.fields);
	return in_user_mode(variant);
}

/*
 * Whether a hypervisor filters events. The partial PMU of a cloud VM keeps only the architectural
 * events, and the two that are tried here are not among them.
 */
static bool filters_events(const struct pmus *pmus)
{
	enum {
		UNKNOWN,
		NO,
		YES
	};
	static atomic_int answer = UNKNOWN;

	if (answer == UNKNOWN) {
		struct variant loads = generic_variant(pmus, pmus->items, "L1-dcache-loads");
		struct variant walks = generic_variant(pmus, pmus->items, "dTLB-load-misses");

		answer = reads_zero(&loads) && reads_zero(&walks) ? YES : NO;
	}
	return answer == YES;
}

static bool must_count(const struct perf_event_attr *attr)
{
	static const char *const names[] = {
		"cycles",	    "ref-cycles",	"instructions",		 "branches",
		"branch-misses",    "L1-dcache-loads",	"L1-dcache-load-misses", "dTLB-loads",
		"dTLB-load-misses", "cache-references", "cache-misses"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (builtin_is(attr, names[i]))
			return true;
	return false;
}

bool trial_never_counts(const struct pmus *pmus, const struct variant *variant, bool nonzero)
{
	/* A small share of the slots is rounded to 0 in PERF_METRICS. */
	if (!pmus->cores || variant->under_slots)
		return false;
	return (nonzero || must_count(&variant->attr.fields) || filters_events(pmus)) &&
	       reads_zero(variant);
}

/*
 * How many copies of an event, up to `most`, open as one group. With `must_run` they must also run.
 */
static size_t count_copies(const struct variant *variant, size_t most, enum trial_kind kind,
			   bool must_run)
{
	struct group group = { .pmu = variant->pmu };
	size_t copies = 0;

	for (; copies < most; copies++) {
		APPEND(group.members, group.count, variant->attr);

		enum trial_result result = trial_run(&group, kind);

		if (must_run ? result != TRIAL_RAN : result == TRIAL_REFUSED)
			break;
	}
	group_free(&group);
	return copies;
}

size_t trial_counters_held(const struct pmus *pmus, enum trial_kind kind)
{
	size_t most = 0;

	for (const struct pmu *pmu = pmus->items; pmu < pmus->items + pmus->cores; pmu++) {
		struct variant variant = generic_variant(pmus, pmu, "instructions");
		size_t present = count_copies(&variant, COUNTERS_MAX, TRIAL_PINNED, false);
		size_t unpinned = count_copies(&variant, present, TRIAL_PINNED, true);
		size_t unused = kind == TRIAL_PINNED ? unpinned
						     : count_copies(&variant, unpinned, kind, true);
		/* On Intel the watchdog has a counter that instructions can't use anyway. */
		size_t watchdog = unpinned < present && cpu_watchdog_on();

		most = MAX(most, present - unused - watchdog);
	}
	return most;
}
