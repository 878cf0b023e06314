#include "pmtop/model/reading.h"

#include "pmtop/base/advice.h"

/* A task that ran for less than this saw too few counter rotations to be scaled on its own. */
#define SCALE_ALONE_NS (20 * NS_PER_MS)

static const struct {
	const char *name, *reason;
	bool lower_bound;
} caveats[CAVEAT_COUNT] = {
	[CAVEAT_NONE] = { "", "", false },
	[CAVEAT_RACE] = { "race", "a lower bound: attaching raced with new threads", true },
	[CAVEAT_THREADS] = { "threads", "a lower bound: threads came and went between readings",
			     true },
	[CAVEAT_MEMBERS] = { "members", "a lower bound: some of its tasks ran uncounted", true },
	[CAVEAT_SHORT_LIVED] = { "short-lived",
				 "a lower bound: tasks may have come and gone between readings",
				 true },
	[CAVEAT_DETACHED] = { "detached",
			      "a lower bound: the counters missed some of its CPU time, as after a "
			      "setuid exec",
			      true },
	[CAVEAT_LATE_READ] = { "late-read", "includes the interval before, whose read failed",
			       false },
	[CAVEAT_ONE_CORE_TYPE] = { "one-core-type",
				   "a lower bound: not every core type counts it, so it is not "
				   "scaled",
				   true },
	[CAVEAT_SHARED_CORE_TYPES] = { "shared-core-types",
				       "only of the time on the core types that count all of its "
				       "events",
				       false },
	[CAVEAT_PERF_METRICS] = { "perf-metrics",
				  "the CPU keeps it as an 8-bit share of slots, which lags behind "
				  "a task that sleeps; count it with -a",
				  false },
	[CAVEAT_MOVED] = { "moved",
			   "a task moved between cgroups, and its counts of this interval are not "
			   "divided",
			   false },
	[CAVEAT_SAMPLED] = { "sampled", "from samples of what its threads sleep in", false },
	[CAVEAT_TICKS] = { "ticks",
			   "the kernel divides CPU time into user and system by timer ticks, and "
			   "few fell here",
			   false },
	[CAVEAT_STILL_QUEUED] = { "still-queued",
				  "the kernel adds a wait for a CPU only when it ends, and a long "
				  "one crossed a refresh",
				  false },
	[CAVEAT_QUOTA_SHARE] = { "quota-share",
				 "an estimate from the time for which its whole cgroup was "
				 "throttled",
				 false },
	[CAVEAT_STALLS_DENIED] = { "stalls-denied",
				   "a lower bound: what the task waits for may not be read; run: "
				   "sudo pmtop",
				   true },
	[CAVEAT_STALLS_UNKNOWN] = { "stalls-unknown",
				    "a lower bound: some of its waits could be either idle or "
				    "stalled",
				    true },
	[CAVEAT_INTERVALS] = { "intervals", "a lower bound: in some intervals it ran uncounted",
			       true },
	[CAVEAT_NOT_INHERITED] = { "not-inherited",
				   "a lower bound: new threads and processes can't inherit a "
				   "uprobe; count it with -a",
				   true },
	[CAVEAT_UNRECORDED] = { "unrecorded",
				"a lower bound: the recording lacks the tasks that slept", true },
	[CAVEAT_UNWAITED] = { "unwaited",
			      "a lower bound: the kernel keeps no account of children that nobody "
			      "waits for",
			      true },
	[CAVEAT_SURVIVORS] = { "survivors", "a lower bound: the command left processes running",
			       true },
	[CAVEAT_PARTIAL] = { "partial", "a lower bound: counted for only part of the interval",
			     true },
	[CAVEAT_DIFFERENCE] = { "difference",
				"the difference of two estimates: the tree's, less its tasks'",
				false },
	[CAVEAT_COUNTERS_HELD] = { "counters-held",
				   "another program's CPU-wide events hold the counters; stop that "
				   "program, or see: pmtop doctor",
				   false },
};

const char *caveat_name(enum caveat caveat)
{
	return caveats[caveat].name;
}

const char *caveat_reason(enum caveat caveat)
{
	if (caveat == CAVEAT_STALLS_DENIED && advice_is_for_root())
		return "a lower bound: what the task waits for may not be "
		       "read; " ADVICE_ROOT_REFUSED;
	return caveats[caveat].reason;
}

bool caveat_is_lower_bound(enum caveat caveat)
{
	return caveats[caveat].lower_bound;
}

enum caveat caveat_merge(enum caveat sum, enum caveat added)
{
	return added && (caveat_is_lower_bound(added) || !caveat_is_lower_bound(sum)) ? added : sum;
}

const char *reading_reason(const struct layout *layout, size_t slot, const struct reading *reading)
{
	const struct layout_event *event = &layout->events[layout->slots[slot].event];

	if (reading->status == STATUS_OK)
		return reading->caveat ? caveat_reason(reading->caveat) : NULL;
	if (reading->status == event->status && event->reason)
		return event->reason;
	if (reading->status == STATUS_UNSUPPORTED && event->account)
		return ACCOUNT_BIT(event->account) & ACCOUNTS_RSS
			       ? "only a whole process has it"
			       : "the kernel keeps it only for tasks, and cgroups, that pmtop can "
				 "see";
	if (reading->status == STATUS_LOST && event->from_proc)
		return "/proc could not be read, as happens once a task has exited";
	if (reading->status == STATUS_STARVED && reading->caveat == CAVEAT_COUNTERS_HELD)
		return caveat_reason(reading->caveat);
	if (reading->status == STATUS_STARVED && reading->caveat == CAVEAT_ONE_CORE_TYPE)
		return "the task ran on a core type that doesn't count it, or it never got a "
		       "counter";
	return status_reason(reading->status);
}

double reading_coverage(const struct reading *reading)
{
	uint64_t all_ns = add_capped(reading->enabled_ns, reading->missed_ns);

	if (reading->running_ns >= all_ns)
		return reading->status == STATUS_OK;
	return (double)reading->running_ns / (double)all_ns;
}

uint64_t reading_scale(uint64_t count, uint64_t enabled_ns, uint64_t running_ns)
{
	if (!running_ns || running_ns >= enabled_ns)
		return MIN(count, INT64_MAX);

	double extra =
		(double)count * ((double)(enabled_ns - running_ns) / (double)running_ns) + 0.5;

	return add_capped(count, extra < (double)INT64_MAX ? (uint64_t)extra : INT64_MAX);
}

/*
 * A group's fair share of the counters is never under 2%, and at under 10% it takes a few rotations
 * for that to be typical of the task. Less comes from the edges of the task's time slices.
 */
bool reading_can_scale(uint64_t enabled_ns, uint64_t running_ns)
{
	if (!running_ns)
		return !enabled_ns;
	return running_ns >= enabled_ns / (running_ns < SCALE_ALONE_NS ? 10 : 50);
}

struct reading reading_make(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
	bool scalable = reading_can_scale(enabled_ns, running_ns);

	return (struct reading){
		.raw = MIN(raw, INT64_MAX),
		.count = reading_scale(raw, scalable ? enabled_ns : 0, running_ns),
		.enabled_ns = MIN(MAX(enabled_ns, running_ns), INT64_MAX),
		.running_ns = MIN(running_ns, INT64_MAX),
		.status = scalable ? STATUS_OK : STATUS_STARVED,
	};
}

void reading_mark_unseen(struct reading *reading)
{
	if (reading->status == STATUS_IDLE)
		reading->status = STATUS_UNSEEN;
	else if (reading->status == STATUS_OK && !caveat_is_lower_bound(reading->caveat))
		reading->caveat = CAVEAT_SHORT_LIVED;
}

void accumulator_add(struct accumulator *accumulator, const struct reading *reading)
{
	struct reading *sum = &accumulator->sum;

	accumulator->statuses |= 1U << reading->status;
	sum->total = add_capped(sum->total, reading->total);
	if (reading->status != STATUS_OK && reading->status != STATUS_STARVED)
		return;
	sum->caveat = caveat_merge(sum->caveat, reading->caveat);
	accumulator->one_core_type |= reading->caveat == CAVEAT_ONE_CORE_TYPE;
	sum->raw = add_capped(sum->raw, reading->raw);
	sum->enabled_ns = add_capped(sum->enabled_ns, reading->enabled_ns);
	sum->running_ns = add_capped(sum->running_ns, reading->running_ns);
	sum->missed_ns = add_capped(sum->missed_ns, reading->missed_ns);
	if (reading->caveat == CAVEAT_ONE_CORE_TYPE ||
	    (reading->status == STATUS_OK && reading->enabled_ns >= SCALE_ALONE_NS)) {
		sum->count = add_capped(sum->count, reading->count);
		accumulator->alone_ns = add_capped(accumulator->alone_ns, reading->enabled_ns);
	} else {
		accumulator->pool_raw = add_capped(accumulator->pool_raw, reading->raw);
		accumulator->pool_enabled_ns =
			add_capped(accumulator->pool_enabled_ns, reading->enabled_ns);
		accumulator->pool_running_ns =
			add_capped(accumulator->pool_running_ns, reading->running_ns);
	}
}

static bool has_estimate(const struct accumulator *accumulator)
{
	if (accumulator->one_core_type || !accumulator->sum.enabled_ns)
		return accumulator->statuses & 1U << STATUS_OK;
	return reading_can_scale(accumulator->sum.enabled_ns, accumulator->sum.running_ns);
}

struct reading accumulator_finish(const struct accumulator *accumulator)
{
	unsigned busy = accumulator->statuses & ~(1U << STATUS_IDLE);
	struct reading sum = accumulator->sum;

	if (!has_estimate(accumulator)) {
		sum.status = busy ? STATUS_STARVED : STATUS_IDLE;
		for (enum status status = 0; status < STATUS_COUNT; status++)
			if (busy >> status & 1)
				sum.status = status_first(sum.status, status);
		if (!accumulator->statuses && accumulator->denied_sleeper)
			sum.status = STATUS_DENIED;
		sum.count = sum.raw;
		return sum;
	}
	sum.status = STATUS_OK;
	if (busy & ~(1U << STATUS_OK | 1U << STATUS_STARVED))
		sum.caveat = CAVEAT_MEMBERS;
	/* Tasks that hardly got a counter are taken to be like those that did. */
	if (reading_can_scale(accumulator->pool_enabled_ns, accumulator->pool_running_ns))
		sum.count = add_capped(sum.count, reading_scale(accumulator->pool_raw,
								accumulator->pool_enabled_ns,
								accumulator->pool_running_ns));
	else
		sum.count = reading_scale(
			add_capped(sum.count, accumulator->pool_raw), sum.enabled_ns,
			add_capped(accumulator->alone_ns, accumulator->pool_running_ns));
	return sum;
}
