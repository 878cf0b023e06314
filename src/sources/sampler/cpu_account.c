#include "sources/sampler/cpu_account.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/events/generic.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "sources/sampler/profile_target.h"

#define SCAN_EVERY_NS (900 * NS_PER_MS) /* for what takes a look at every process */
#define STANDARD_ERRORS 3

static void read_clocks(struct cpu_account *self)
{
	if (!self->attachment->on_cpus)
		cpu_clocks_read(&self->clocks, self->attachment->processes);
	self->clocks_read_at = clock_now();
}

/* No time goes back, though its cgroup may be removed or its process may exit. */
void cpu_account_read(struct cpu_account *self)
{
	struct cpu_times *times = &self->latest;
	uint64_t children_ns = target_children_ns(self->target);
	struct proc_machine machine;

	times->children = MAX(times->children, children_ns);
	read_clocks(self);

	uint64_t cgroup_ns = target_cgroup_ns(self->target);

	if (self->attachment->on_cpus && !proc_machine(&machine))
		times->machine = MAX(times->machine, machine.busy_ns);
	times->cgroup = MAX(times->cgroup, cgroup_ns);
	times->late = self->attachment->late_ns;
	times->clocks = self->clocks.used;
}

void cpu_account_start(struct cpu_account *self, const struct attachment *attachment)
{
	const struct layout *layout = attachment->plan->layout;

	*self = (struct cpu_account){
		.attachment = attachment,
		.target = attachment->processes->target,
		.all = xcalloc(profile_counts_length(layout), sizeof(*self->all)),
		.own = xcalloc(profile_counts_length(layout), sizeof(*self->own)),
		.carried = xcalloc(layout->slot_count, sizeof(*self->carried))
	};
	cpu_account_read(self);
	self->first = self->start = self->latest;
}

void cpu_account_free(struct cpu_account *self)
{
	cpu_clocks_free(&self->clocks);
	free(self->all);
	free(self->own);
	free(self->carried);
}

void cpu_account_follow(struct cpu_account *self)
{
	if ((!self->target->descendants && !target_is_open_ended(self->target)) ||
	    clock_now() >= self->clocks_read_at + SCAN_EVERY_NS)
		read_clocks(self);
}

static uint64_t whole_number(double value)
{
	return (uint64_t)fmin(fmax(value, 0), 0x1p62);
}

static uint64_t scale(uint64_t value, uint64_t part, uint64_t whole)
{
	return whole ? whole_number((double)value * (double)part / (double)whole) : 0;
}

static uint64_t weight_in(const struct sample_sum *sums, size_t index)
{
	return sample_sum_finish(sums[index]).weight;
}

static const char *spec_of(const struct profile *profile, size_t slot)
{
	return profile->layout->set->events[profile->layout->slots[slot].event].spec;
}

static const struct layout_event *event_of(const struct profile *profile, size_t slot)
{
	return &profile->layout->events[profile->layout->slots[slot].event];
}

static bool counts_cpus(const struct cpu_account *self, size_t slot)
{
	return sampling_events_count_cpus(self->attachment->events, slot);
}

static size_t lead_slot(const struct profile *profile)
{
	return profile->layout->events[profile->lead].slot;
}

static bool has_losses(const struct profile *profile)
{
	return profile->lost || profile->throttled;
}

/* Where the events have counted other processes too, only the samples tell the target's part. */
static uint64_t find_cpu_ns(const struct cpu_account *self, const struct profile *profile)
{
	size_t slot = lead_slot(profile);
	uint64_t own = weight_in(self->own, slot), all = weight_in(self->all, slot);
	uint64_t ns = self->attachment->on_cpus ? self->latest.machine - self->start.machine
						: profile->cpu_ns;
	bool on_cpus = counts_cpus(self, slot);

	if (!target_filters(self->target) || (!all && !on_cpus))
		return ns;
	if (!generic_measures_time(spec_of(profile, slot)))
		return 0;
	if (on_cpus && generic_is_clock(spec_of(profile, slot)) &&
	    !(self->attachment->on_cpus && has_losses(profile)))
		return own;
	/* The samples are of all CPUs, and the time of some tasks. The clocks know better. */
	return on_cpus && !self->attachment->on_cpus ? 0 : scale(ns, own, all);
}

/*
 * Each account lacks something: the events a setuid program and the ends of each task, and the
 * clocks a short child that nobody waits for. So the largest is the best.
 */
static uint64_t target_ns_so_far(const struct cpu_account *self, uint64_t enabled_ns)
{
	const struct cpu_times *first = &self->first, *latest = &self->latest;

	return MAX(MAX(enabled_ns + latest->late - first->late, latest->cgroup - first->cgroup),
		   latest->clocks.all_ns);
}

/* The part of the target's CPU time in which an event of cycles was counting. */
static double counted_part(const struct cpu_account *self, const struct profile *profile,
			   size_t slot, bool on_cpus)
{
	const struct cpu_time *now = &self->latest.clocks, *then = &self->start.clocks;
	double all = (double)(now->all_ns - then->all_ns),
	       system = (double)(now->system_ns - then->system_ns);
	bool user_only = event_of(profile, slot)->restricted;
	double part = on_cpus || !profile->target_ns
			      ? 1
			      : (double)profile->cpu_ns / (double)profile->target_ns;

	/* A tick is too coarse to tell that there was no user time at all. */
	return fmin(user_only && all > 0 ? part * fmax(1 - system / all, 0.01) : part, 1);
}

/* How much of an event the target had, with or without samples. */
static double find_whole(const struct cpu_account *self, const struct profile *profile, size_t slot)
{
	bool on_cpus = counts_cpus(self, slot), filters = target_filters(self->target);
	double own = (double)weight_in(self->own, slot), all = (double)weight_in(self->all, slot),
	       whole = (double)profile->total->readings[slot].raw;

	if (generic_is_clock(spec_of(profile, slot))) {
		/* The machine's time is itself only sampled, by the tick. */
		return self->attachment->on_cpus && !filters && !has_losses(profile) &&
				       profile_scope(profile, event_of(profile, slot)) == SCOPE_ALL
			       ? own
			       : (double)profile->target_ns;
	}
	if (on_cpus && !has_losses(profile))
		whole = own;
	else if (on_cpus || (filters && all > 0))
		whole = all > 0 ? whole * own / all : 0;

	double part = generic_measures_time(spec_of(profile, slot))
			      ? counted_part(self, profile, slot, on_cpus)
			      : 1;

	return part > 0 ? whole / part : whole;
}

/* Whether all of the target's time had the same chance of a sample. */
static bool has_no_gaps(const struct cpu_account *self, const struct profile *profile, size_t slot)
{
	if (has_losses(profile) || profile_scope(profile, event_of(profile, slot)) != SCOPE_ALL)
		return false;
	return counts_cpus(self, slot) ||
	       (!self->attachment->wants_cpus && !self->target->descendants &&
		!target_is_open_ended(self->target));
}

/* Without gaps, a small shortfall of a clock's samples is chance, and no time that they lack. */
static double sampling_error(const struct cpu_account *self, const struct profile *profile,
			     size_t slot)
{
	double period = profile->rate.period ? (double)profile->rate.period
					     : (double)NS_PER_S / (double)profile->rate.frequency;

	if (!generic_is_clock(spec_of(profile, slot)) || !has_no_gaps(self, profile, slot))
		return 0;
	return STANDARD_ERRORS * sqrt((double)(self->target_ns + profile->target_ns) * period);
}

/* A function's count is its share of the weight times the total, so the two must go together. */
static void set_count(const struct cpu_account *self, struct profile *profile, size_t slot,
		      uint64_t weight, bool of_others)
{
	struct row *total = profile->total;
	struct reading *reading = &total->readings[slot];

	if (!reading->raw)
		return;
	reading->count = scale(reading->count, weight, reading->raw);
	reading->raw = weight;
	for (size_t core = 0; of_others && core < total->core_count; core++)
		row_shares(total, slot)[core].raw =
			weight_in(self->own, profile_core_index(profile->layout, slot, core));
}

/* Returns the weight that the slot's samples lack. */
static uint64_t settle_slot(struct cpu_account *self, struct profile *profile, size_t slot,
			    bool restart)
{
	if (event_of(profile, slot)->status != STATUS_OK)
		return 0;

	uint64_t own = weight_in(self->own, slot);
	double whole = find_whole(self, profile, slot),
	       lacking = whole - (double)own + self->carried[slot];
	uint64_t missing = lacking > sampling_error(self, profile, slot)
				   ? whole_number(fmin(lacking, whole))
				   : 0;
	bool of_others = counts_cpus(self, slot) || target_filters(self->target);

	if (restart)
		self->carried[slot] = lacking - (double)missing;
	if (of_others || generic_measures_time(spec_of(profile, slot)))
		set_count(self, profile, slot, add_capped(own, missing), of_others);
	return missing;
}

/* Whether no event that is sampled is one of the tasks' own. */
static bool all_count_cpus(const struct cpu_account *self, const struct layout *layout)
{
	for (size_t slot = 0; slot < layout->slot_count; slot++)
		if (layout->events[layout->slots[slot].event].status == STATUS_OK &&
		    !counts_cpus(self, slot))
			return false;
	return true;
}

static void find_sampled_ns(const struct cpu_account *self, struct profile *profile,
			    uint64_t missing)
{
	size_t slot = lead_slot(profile);
	uint64_t whole = add_capped(weight_in(self->own, slot), missing);

	if (generic_is_clock(spec_of(profile, slot)))
		profile->sampled_ns = subtract_capped(profile->target_ns, missing);
	else if (generic_measures_time(spec_of(profile, slot)))
		profile->sampled_ns = subtract_capped(profile->target_ns,
						      scale(profile->target_ns, missing, whole));
	else
		profile->sampled_ns = profile->cpu_ns;
}

/* Time that has no samples has its entry. What other events missed has no account. */
static void mark_detached(const struct cpu_account *self, struct profile *profile)
{
	for (size_t slot = 0; slot < profile->layout->slot_count; slot++)
		if (reading_has_count(&profile->total->readings[slot]) &&
		    !counts_cpus(self, slot) && !generic_measures_time(spec_of(profile, slot))) {
			profile->total->readings[slot].status = STATUS_OK;
			profile->total->readings[slot].caveat = CAVEAT_DETACHED;
		}
}

void cpu_account_report(struct cpu_account *self, struct profile *profile,
			struct sample_sum *unsampled, bool restart)
{
	size_t length = profile_counts_length(profile->layout);

	profile->cpu_ns = find_cpu_ns(self, profile);
	profile->total->cpu_unknown = target_filters(self->target) &&
				      !generic_measures_time(spec_of(profile, lead_slot(profile)));
	self->latest.enabled = self->start.enabled + profile->cpu_ns;
	profile->target_ns =
		subtract_capped(target_ns_so_far(self, self->latest.enabled), self->target_ns);
	if (all_count_cpus(self, profile->layout))
		profile->cpu_ns = profile->target_ns;
	profile->children_ns = self->latest.children - self->start.children;
	/* Off the CPU, the weight is not the event's count. */
	for (size_t slot = 0; !profile->detail.off_cpu && slot < profile->layout->slot_count;
	     slot++)
		unsampled[slot].weight = (int64_t)settle_slot(self, profile, slot, restart);
	find_sampled_ns(self, profile, weight_in(unsampled, lead_slot(profile)));
	if (processes_take_detached(self->attachment->processes, restart))
		mark_detached(self, profile);
	if (restart) {
		self->start = self->latest;
		self->target_ns += profile->target_ns;
		memset(self->all, 0, length * sizeof(*self->all));
		memset(self->own, 0, length * sizeof(*self->own));
	}
	if (profile->total->cpu_unknown || profile->detail.off_cpu)
		profile->target_ns = profile->sampled_ns = 0;
}
