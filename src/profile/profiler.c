#include "pmtop/profile/profiler.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/generic.h"
#include "pmtop/profile/address_maps.h"
#include "pmtop/profile/command_names.h"
#include "pmtop/profile/histogram.h"
#include "pmtop/profile/sampling_events.h"
#include "pmtop/sys/clock.h"
#include "pmtop/sys/self.h"

#define BACKOFF_PAUSE_NS (300 * NS_PER_MS) /* to see whether the last one was enough */
#define PERIOD_MAX (UINT64_C(1) << 40)

struct profiler {
	struct plan *plan;
	struct cpu_rings rings;
	struct sampling_events *events;
	struct address_maps maps;
	struct command_names commands;
	bool by_command;
	struct histogram histogram;
	struct perf_record *waiting;
	size_t waiting_count;
	struct profile_rate rate;
	uint64_t started, changed_at, ended_at;
	uint64_t lost, throttled;
	bool troubled; /* since the last change of rate */
	unsigned backoffs;
};

/* The first event that can be sampled and that measures time; or -1. */
static int find_time_event(const struct layout *layout)
{
	for (size_t i = 0; i < layout->set->event_count; i++)
		if (layout->events[i].status == STATUS_OK &&
		    generic_measures_time(layout->set->events[i].spec))
			return (int)i;
	return -1;
}

static size_t find_lead(const struct layout *layout)
{
	size_t first = 0;

	while (first + 1 < layout->set->event_count && layout->events[first].status != STATUS_OK)
		first++;
	return find_time_event(layout) >= 0 ? (size_t)find_time_event(layout) : first;
}

/* A profile should show where time goes, so cpu-clock is used if cycles can't be sampled. */
static struct plan *make_plan(const struct profiler_options *options)
{
	/*
	 * To hold a frequency, the kernel corrects each leader's period at every tick, but a
	 * sibling's only when two of its samples come close together. A sibling whose event gets
	 * rarer never recovers.
	 */
	struct probe_options probe = { .user_only = options->user_only,
				       .sampling = true,
				       .ungrouped = !options->rate.period };
	int task_clock = options->exact_set ? -1 : eventset_find_event(options->set, "task-clock");
	struct eventset *set =
		eventset_without(options->set, task_clock < 0 ? SIZE_MAX : (size_t)task_clock);
	struct plan *plan = plan_new(set, &probe);
	struct error ignored;

	if (!plan->descriptors || (!options->exact_set && find_time_event(plan->layout) < 0)) {
		plan_free(plan);
		eventset_add_event(set, "cpu-clock", "cpu-clock", &ignored);
		plan = plan_new(set, &probe);
	}
	eventset_unref(set);
	return plan;
}

static uint64_t highest_frequency(void)
{
	char text[32];

	pseudofile_read("/proc/sys/kernel/perf_event_max_sample_rate", text, sizeof(text));
	return *text ? MAX(strtoull(text, NULL, 10), 1) : PROFILER_FREQUENCY;
}

static void read_maps(struct profiler *self)
{
	const struct pids *processes = sampling_events_processes(self->events);

	for (size_t i = 0; i < processes->count; i++)
		address_maps_read(&self->maps, processes->items[i]);
}

struct profiler *profiler_new(const struct profile_target *target,
			      const struct profiler_options *options, struct error *error)
{
	struct profiler *self = xcalloc(1, sizeof(*self));

	self_raise_descriptor_limit();
	self->plan = make_plan(options);
	self->by_command = target->by_command;
	self->rate = options->rate;
	self->rate.frequency = MIN(self->rate.frequency ? self->rate.frequency : PROFILER_FREQUENCY,
				   highest_frequency());
	self->histogram.length = profile_counts_length(self->plan->layout);
	if (!self->plan->descriptors)
		error_fail(error, "cannot sample: %s",
			   self->plan->layout->note ? self->plan->layout->note
						    : self->plan->layout->events[0].reason);
	else if (cpu_rings_open(&self->rings, error))
		self->events =
			sampling_events_new(self->plan, target, &self->rings, self->rate, error);
	if (!self->events) {
		profiler_free(self);
		return NULL;
	}
	read_maps(self);
	self->started = clock_now();
	return self;
}

void profiler_free(struct profiler *self)
{
	if (!self)
		return;
	sampling_events_free(self->events);
	cpu_rings_close(&self->rings);
	for (size_t i = 0; i < self->waiting_count; i++)
		free(self->waiting[i].path);
	free(self->waiting);
	histogram_free(&self->histogram);
	address_maps_free(&self->maps);
	command_names_free(&self->commands);
	plan_free(self->plan);
	free(self);
}

static void add_sample(struct profiler *self, const struct perf_record *sample)
{
	const struct layout *layout = self->plan->layout;
	struct sample_origin origin;
	struct sample_place place = { 0 };

	if (!sampling_events_identify(self->events, sample, &origin))
		return;

	const struct group *group = origin.group;

	int type = layout->core_count ? plan_core_type(self->plan, group) : -1;

	place.object = address_maps_locate(&self->maps, sample, &place.offset);
	if (self->by_command)
		place.command = command_names_find(&self->commands, sample->pid);

	for (const struct group_output *output = group->outputs;
	     output < group->outputs + group->output_count; output++) {
		int64_t weight = output->sign * (int64_t)MIN(origin.period, INT64_MAX);

		if (output->member != origin.member || !output->sign)
			continue;
		histogram_add(&self->histogram, &place, output->slot, weight);
		if (type >= 0)
			histogram_add(&self->histogram, &place,
				      profile_core_index(layout, output->slot, (size_t)type),
				      weight);
	}
}

static void apply(struct profiler *self, const struct perf_record *record)
{
	if (record->kind == RECORD_LOST || record->kind == RECORD_THROTTLE) {
		self->lost += record->lost;
		self->throttled += record->kind == RECORD_THROTTLE;
		self->troubled |= record->time > self->changed_at;
	} else if (record->kind != RECORD_SAMPLE) {
		if (self->by_command)
			command_names_follow(&self->commands, record);
		if (record->kind != RECORD_RENAME)
			address_maps_follow(&self->maps, record);
	} else {
		add_sample(self, record);
	}
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct perf_record *)a)->time,
		       ((const struct perf_record *)b)->time);
}

/*
 * The mmap record that a sample needs may be in another CPU's ring, so a record is handled only
 * once every ring has been read past its time.
 */
static void drain(struct profiler *self)
{
	uint64_t complete_until = clock_now();
	size_t kept = 0;

	cpu_rings_drain(&self->rings, &self->waiting, &self->waiting_count);
	sort_array(self->waiting, self->waiting_count, sizeof(*self->waiting), compare_times);
	for (size_t i = 0; i < self->waiting_count; i++) {
		if (self->waiting[i].time > complete_until) {
			self->waiting[kept++] = self->waiting[i];
		} else {
			apply(self, &self->waiting[i]);
			free(self->waiting[i].path);
		}
	}
	self->waiting_count = kept;
}

void profiler_change_rate(struct profiler *self, bool faster)
{
	struct profile_rate *rate = &self->rate;

	drain(self);
	if (rate->period)
		rate->period =
			faster ? MAX(rate->period / 2, 1) : MIN(rate->period * 2, PERIOD_MAX);
	else
		rate->frequency = faster ? MIN(rate->frequency * 2, highest_frequency())
					 : MAX(rate->frequency / 2, 1);
	if (!sampling_events_set_rate(self->events, *rate))
		self->ended_at = clock_now();
	/* Records of maps may have been lost too, or missed while the events were reopened. */
	read_maps(self);
	self->changed_at = clock_now();
	self->troubled = self->rings.filled = false;
}

int *profiler_descriptors(const struct profiler *self, size_t *count)
{
	int *descriptors = NULL;

	*count = 0;
	for (size_t i = 0; i < self->rings.count; i++)
		APPEND(descriptors, *count, self->rings.items[i].fd);
	return descriptors;
}

void profiler_gather(struct profiler *self)
{
	drain(self);
	if ((self->troubled || self->rings.filled) && !self->ended_at &&
	    clock_now() > self->changed_at + BACKOFF_PAUSE_NS && profiler_target_alive(self)) {
		profiler_change_rate(self, false);
		self->backoffs++;
	}
}

bool profiler_target_alive(const struct profiler *self)
{
	return !self->ended_at && sampling_events_alive(self->events);
}

struct profile *profiler_report(struct profiler *self)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));
	struct layout *layout = self->plan->layout;

	if (!self->ended_at && !profiler_target_alive(self))
		self->ended_at = clock_now();
	*profile = (struct profile){
		.layout = layout_ref(layout),
		.span_ns = (self->ended_at ? self->ended_at : clock_now()) - self->started,
		.backoffs = self->backoffs,
		.rate = self->rate,
		.rings = self->rings.count,
		.ended = self->ended_at,
		.exit_status = -1,
		.lead = find_lead(layout),
		.totals = xcalloc(profile_counts_length(layout), sizeof(*profile->totals))
	};
	sampling_events_read(self->events, profile);
	drain(self);
	/*
	 * The kernel reports a loss in a ring only with a later write, and its own count of lost
	 * samples needs Linux 6.0, so take the larger.
	 */
	profile->lost = MAX(profile->lost, self->lost) + self->rings.damaged;
	profile->throttled = self->throttled;
	address_maps_update(&self->maps);
	histogram_report(&self->histogram, profile);
	profile_sort(profile, profile->lead);
	return profile;
}
