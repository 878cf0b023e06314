#include "pmtop/view/compare/stat_ratio.h"

#include <math.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"

#define CLOCK "task-clock"

/* The units are perf's, as scripts look for them. */
static const struct {
	const char *event, *divisor, *unit;
	int decimals;
	bool percent;
} ratios[] = {
	{ "cycles", CLOCK, "GHz", 3, false },
	{ "instructions", "cycles", "insn per cycle", 2, false },
	{ "branch-misses", "branches", "of all branches", 2, true },
	{ "cache-misses", "cache-references", "of all cache refs", 2, true },
	{ "stalled-cycles-frontend", "cycles", "frontend cycles idle", 2, true },
	{ "stalled-cycles-backend", "cycles", "backend cycles idle", 2, true },
	{ "L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache accesses", 2, true },
	{ "L1-icache-load-misses", "L1-icache-loads", "of all L1-icache accesses", 2, true },
	{ "LLC-load-misses", "LLC-loads", "of all LL-cache accesses", 2, true },
	{ "dTLB-load-misses", "dTLB-loads", "of all dTLB cache accesses", 2, true },
	{ "iTLB-load-misses", "iTLB-loads", "of all iTLB cache accesses", 2, true },
};

static bool is_called(const char *spec, const char *name)
{
	const struct generic_event *generic = generic_find(spec);

	if (text_equal(name, CLOCK))
		return generic_is_clock(spec);
	return generic ? text_equal(generic->name, name)
		       : text_starts(spec, name) && strcspn(spec, ":") == strlen(name);
}

/* Finds an event that was counted in the same modes as `like`, or a clock. Returns -1 for none. */
static int find_divisor(const struct layout *layout, size_t like, const char *name)
{
	for (size_t i = 0; i < layout->set->event_count; i++)
		if (is_called(layout->set->events[i].spec, name) &&
		    layout->events[i].status == STATUS_OK &&
		    (text_equal(name, CLOCK) ||
		     layout->events[i].scope == layout->events[like].scope))
			return (int)i;
	return -1;
}

/* From one group where there is one, and over the core types that count both. Else NaN. */
static double divide(const struct frame *frame, size_t event, const char *name)
{
	int divisor = find_divisor(frame->layout, event, name);
	size_t slots[EVENTS_MAX];

	if (divisor < 0)
		return NAN;

	struct mask both = mask_or(mask_of(event), mask_of((size_t)divisor));
	struct metric_inputs inputs;

	layout_choose_slots(frame->layout, both, slots);
	cell_metric_inputs(frame, frame->total, both, slots, &inputs);
	return inputs.cell.status == STATUS_OK && inputs.counts[divisor]
		       ? (double)inputs.counts[event] / (double)inputs.counts[divisor]
		       : NAN;
}

static struct stat_ratio rate(const struct frame *frame, size_t event)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	double value = divide(frame, event, CLOCK) * NS_PER_S;
	size_t unit = 0;

	for (; unit + 1 < ARRAY_SIZE(units) && value > 1000; unit++)
		value /= 1000;
	return (struct stat_ratio){ value, 3, units[unit], false };
}

bool stat_ratio_of(const struct frame *frame, size_t event, struct stat_ratio *ratio)
{
	const struct layout_event *how = &frame->layout->events[event];
	const char *spec = frame->layout->set->events[event].spec;

	*ratio = (struct stat_ratio){ .value = NAN };
	if (generic_is_clock(spec))
		*ratio = (struct stat_ratio){ cell_of_event(frame, frame->total, how->slot).value /
						      NS_PER_S,
					      3, "CPUs utilized", false };
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (is_called(spec, ratios[i].event))
			*ratio = (struct stat_ratio){ divide(frame, event, ratios[i].divisor) *
							      (ratios[i].percent ? 100 : 1),
						      ratios[i].decimals, ratios[i].unit,
						      ratios[i].percent };
	if (isnan(ratio->value) && !generic_is_time(spec) && !how->machine_wide && how->scale == 0)
		*ratio = rate(frame, event);
	return !isnan(ratio->value);
}
