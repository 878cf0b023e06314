#include "sources/sampler/sampling_periods.h"

#include <math.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/events/generic.h"
#include "pmtop/linux/perf.h"

#define SHORTEST_TIMER_NS 10000
#define PERIOD_MAX 0x1p40

/* Guesses at how many there are in a second, which hold until samples tell. */
#define CYCLES_RATE 2e9
#define BRANCHES_RATE 4e8
#define HARDWARE_RATE 1e8
#define MISSES_RATE 5e6
#define FAULTS_RATE 6e3
#define FAULTS_RATE_WITH_STACKS 1e5 /* a ring has room for few of these samples */

#define HARDWARE_PERIOD_MIN 100
#define STEP_MAX 16 /* by which a period is shortened at once */
#define BACKOFF_STEP 4
/* A rate is judged roughly once the first number of samples is expected, and closely at the second.
 */
#define SAMPLES_MIN 10
#define SAMPLES_ENOUGH 30
#define BURST_SAMPLES 100 /* that a software event may take however soon */

enum pace {
	PACE_GIVEN, /* by the rate's period */
	PACE_CLOCK,
	PACE_HARDWARE,
	PACE_SOFTWARE
};

struct event_period {
	enum pace pace;
	bool suits_cpus;
	double period, least;
	/* Since the period was last judged. */
	uint64_t samples, ns;
};

/* A member that is there only for others goes with the group's first event. */
static struct event_period *event_of(const struct sampling_periods *self, const struct group *group,
				     size_t member)
{
	size_t output = group->output_count ? group->output_count - 1 : 0;

	while (output && group->outputs[output].member != member)
		output--;
	return group->output_count
		       ? &self->events[self->plan->layout->slots[group->outputs[output].slot].event]
		       : NULL;
}

static bool is_of_faults(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

static double guess_hardware_rate(const struct set_event *event, const struct perf_event_attr *attr)
{
	uint32_t config = (uint32_t)attr->config;
	bool generic = attr->type == PERF_TYPE_HARDWARE;

	if (generic_measures_time(event->spec) || (generic && config == PERF_COUNT_HW_INSTRUCTIONS))
		return CYCLES_RATE;
	if (generic && config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS)
		return BRANCHES_RATE;
	return strcasestr(event->spec, "miss") ? MISSES_RATE : HARDWARE_RATE;
}

static double guess_rate(const struct sampling_periods *self, const struct set_event *event,
			 const struct perf_event_attr *attr, enum pace pace)
{
	if (pace == PACE_HARDWARE)
		return guess_hardware_rate(event, attr);
	return !is_of_faults(attr) ? 0 : self->stacks ? FAULTS_RATE_WITH_STACKS : FAULTS_RATE;
}

static void start_event(struct sampling_periods *self, size_t index,
			const struct perf_event_attr *attr, const struct profiler_options *options)
{
	const struct layout *layout = self->plan->layout;
	const struct set_event *event = &layout->set->events[index];
	bool added = eventset_find_event(options->set, event->name) < 0 && perf_is_clock(attr);
	enum pace pace = self->rate.period && !added	  ? PACE_GIVEN
			 : perf_is_clock(attr)		  ? PACE_CLOCK
			 : layout->events[index].hardware ? PACE_HARDWARE
							  : PACE_SOFTWARE;
	/* Tasks that share a CPU can keep in step with its rotation, and each meet only one group.
	 */
	bool suits_cpus = pace == PACE_HARDWARE ? !self->plan->trials.multiplexing.counters
						: pace == PACE_SOFTWARE && is_of_faults(attr);
	double least = pace == PACE_HARDWARE ? HARDWARE_PERIOD_MIN : 1;

	self->events[index] = (struct event_period){
		.pace = pace,
		.suits_cpus = suits_cpus || perf_is_clock(attr),
		.period = fmax(guess_rate(self, event, attr, pace) / (double)self->rate.frequency,
			       least),
		.least = least
	};
}

void sampling_periods_init(struct sampling_periods *self, const struct plan *plan,
			   const struct profiler_options *options)
{
	*self = (struct sampling_periods){ .rate = options->rate,
					   .plan = plan,
					   .stacks = options->detail.stacks,
					   .off_cpu = options->detail.off_cpu,
					   .events = xcalloc(plan->layout->set->event_count,
							     sizeof(*self->events)) };
	for (const struct group *group = plan->groups; group < plan->groups + plan->group_count;
	     group++)
		for (size_t i = 0; i < group->output_count; i++)
			if (group->outputs[i].sign)
				start_event(self, plan->layout->slots[group->outputs[i].slot].event,
					    &group->members[group->outputs[i].member].fields,
					    options);
}

void sampling_periods_free(struct sampling_periods *self)
{
	free(self->events);
}

bool sampling_periods_take_turns(const struct sampling_periods *self, const struct group *group)
{
	return group->output_count && group->count == 1 &&
	       (self->off_cpu || event_of(self, group, 0)->pace == PACE_SOFTWARE);
}

static bool is_prime(uint64_t odd)
{
	for (uint64_t divisor = 3; divisor * divisor <= odd; divisor += 2)
		if (odd % divisor == 0)
			return false;
	return true;
}

/* The nearest odd prime below a number that is over 3, or above it. */
static uint64_t prime_beside(uint64_t number, bool above)
{
	uint64_t odd = above ? (number + 1) | 1 : (number - 2) | 1;

	while (!is_prime(odd))
		odd = above ? odd + 2 : odd - 2;
	return odd;
}

uint64_t sampling_periods_of(const struct sampling_periods *self, const struct group *group,
			     size_t member, unsigned turn)
{
	const struct event_period *event = event_of(self, group, member);

	if (!event)
		return 1;

	uint64_t period = event->pace == PACE_GIVEN   ? self->rate.period
			  : event->pace == PACE_CLOCK ? NS_PER_S / self->rate.frequency
						      : (uint64_t)event->period;

	if (perf_is_clock(&group->members[member].fields))
		return MAX(period, SHORTEST_TIMER_NS);
	if (sampling_periods_take_turns(self, group))
		return period > 3 ? prime_beside(period, turn) : period > 1 ? 2 + turn : 1;
	return event->pace == PACE_HARDWARE ? prime_beside(period, true) : period;
}

bool sampling_periods_suit_cpus(const struct sampling_periods *self, const struct group *group)
{
	bool suits = group->output_count;

	for (size_t i = 0; suits && i < group->count; i++)
		suits = event_of(self, group, i)->suits_cpus;
	return suits;
}

static bool adapts(const struct event_period *event)
{
	return event->pace == PACE_HARDWARE || event->pace == PACE_SOFTWARE;
}

static size_t event_count(const struct sampling_periods *self)
{
	return self->plan->layout->set->event_count;
}

/* Returns whether that makes a difference. */
static bool set_period(struct event_period *event, double period)
{
	uint64_t before = (uint64_t)event->period;

	event->period = fmin(fmax(period, event->least), PERIOD_MAX);
	event->samples = event->ns = 0;
	return (uint64_t)event->period != before;
}

void sampling_periods_set_rate(struct sampling_periods *self, struct profile_rate rate)
{
	double factor = (double)self->rate.frequency / (double)rate.frequency;

	for (size_t i = 0; rate.frequency != self->rate.frequency && i < event_count(self); i++)
		set_period(&self->events[i], self->events[i].period * factor);
	self->rate = rate;
}

void sampling_periods_note_sample(struct sampling_periods *self, const struct group *group,
				  size_t member)
{
	if (group->output_count)
		event_of(self, group, member)->samples++;
}

bool sampling_periods_adapt(const struct sampling_periods *self)
{
	for (size_t i = 0; i < event_count(self); i++)
		if (adapts(&self->events[i]))
			return true;
	return false;
}

static double expected_samples(const struct sampling_periods *self,
			       const struct event_period *event)
{
	return to_seconds(event->ns) * (double)self->rate.frequency;
}

static bool adjust_hardware(const struct sampling_periods *self, struct event_period *event,
			    bool reopens)
{
	double expected = expected_samples(self, event),
	       ratio = (double)event->samples / fmax(expected, 1);
	double slack = reopens ? 4 : expected < SAMPLES_ENOUGH ? 2 : 1.1;

	if (expected < SAMPLES_MIN)
		return false;
	if (ratio > slack || ratio < 1 / slack)
		return set_period(event, event->period * fmax(ratio, 1.0 / STEP_MAX));
	return event->ns >= NS_PER_S && set_period(event, event->period);
}

/*
 * It is given more room, as the shorter its period, the less a short thread leaves unsampled. The
 * period is shortened only after a second, as the next burst may be near.
 */
static bool adjust_software(const struct sampling_periods *self, struct event_period *event,
			    bool reopens)
{
	double expected = fmax(expected_samples(self, event), BURST_SAMPLES),
	       ratio = (double)event->samples / expected, room = self->stacks ? 2 : 8;

	if (ratio > room * (reopens ? 4 : 2))
		return set_period(event, event->period * ratio / room);
	if (event->ns < NS_PER_S || expected_samples(self, event) < SAMPLES_MIN)
		return false;
	return set_period(
		event, event->period * (reopens || ratio > 0.25 ? 1 : fmax(ratio, 1.0 / STEP_MAX)));
}

bool sampling_periods_adjust(struct sampling_periods *self, const struct sampling_stretch *stretch)
{
	bool changed = false;

	for (struct event_period *event = self->events; event < self->events + event_count(self);
	     event++) {
		bool reopens = stretch->has_copies && !(stretch->shares_cpus && event->suits_cpus);

		if (event->pace == PACE_HARDWARE) {
			event->ns += stretch->cpu_ns;
			changed |= adjust_hardware(self, event, reopens);
		} else if (event->pace == PACE_SOFTWARE) {
			event->ns += MAX(stretch->cpu_ns, stretch->wall_ns);
			changed |= adjust_software(self, event, reopens);
		}
	}
	return changed;
}

bool sampling_periods_back_off(struct sampling_periods *self)
{
	uint64_t most = 0;
	bool changed = false;

	for (size_t i = 0; i < event_count(self); i++)
		most = MAX(most, self->events[i].samples);
	for (struct event_period *event = self->events; event < self->events + event_count(self);
	     event++) {
		if (adapts(event) && event->samples > most / 2) {
			event->least = fmin(event->period * BACKOFF_STEP, PERIOD_MAX);
			changed |= set_period(event, event->least);
		}
		event->samples = event->ns = 0;
	}
	return changed;
}
