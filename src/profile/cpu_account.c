#include "pmtop/profile/cpu_account.h"

#include <math.h>

#include "pmtop/model/generic.h"
#include "pmtop/profile/target.h"
#include "pmtop/sys/clock.h"
#include "pmtop/sys/proc.h"

#define CHILDREN_EVERY_NS (900 * NS_PER_MS) /* finding them takes a look at every process */

/* No time goes back, though its cgroup may be removed or its process may exit. */
static void read_times(struct cpu_account *self, const struct attachment *attachment, bool children)
{
	const struct profile_target *target = attachment->processes->target;
	struct cpu_times *times = &self->latest;
	uint64_t cgroup_ns = target_cgroup_ns(target),
		 children_ns = children ? target_children_ns(target) : 0;
	struct proc_machine machine;

	if (attachment->on_cpus && !proc_machine(&machine))
		times->machine = MAX(times->machine, machine.busy_ns);
	times->cgroup = MAX(times->cgroup, cgroup_ns);
	times->children = MAX(times->children, children_ns);
	times->late = attachment->late_ns;
}

void cpu_account_start(struct cpu_account *self, const struct attachment *attachment)
{
	*self = (struct cpu_account){ 0 };
	read_times(self, attachment, true);
	self->start = self->latest;
}

static uint64_t scale(uint64_t value, uint64_t part, uint64_t whole)
{
	return whole ? (uint64_t)fmin((double)value * (double)part / (double)whole, 0x1p62) : 0;
}

/* The events have counted other processes too, so only the samples tell the target's part. */
static void take_counts_from_samples(struct profile *profile)
{
	struct row *total = profile->total;

	for (size_t slot = 0; slot < total->slot_count; slot++) {
		struct reading *reading = &total->readings[slot];

		if (!reading->raw)
			continue;
		reading->count = scale(reading->count, profile->totals[slot].weight, reading->raw);
		reading->raw = profile->totals[slot].weight;
		for (size_t core = 0; core < total->core_count; core++)
			row_shares(total, slot)[core].raw =
				profile->totals[profile_core_index(profile->layout, slot, core)]
					.weight;
	}
}

void cpu_account_report(struct cpu_account *self, const struct attachment *attachment,
			struct profile *profile, bool restart)
{
	const char *lead = profile->layout->set->events[profile->lead].spec;
	size_t slot = profile->layout->events[profile->lead].slot;
	uint64_t weight = profile->totals[slot].weight,
		 counted = profile->total->readings[slot].raw;
	bool filters = target_filters(attachment->processes->target),
	     timed = generic_measures_time(lead);
	bool children = clock_now() >= self->children_read_at + CHILDREN_EVERY_NS;

	read_times(self, attachment, children);
	self->children_read_at = children ? clock_now() : self->children_read_at;
	if (attachment->on_cpus)
		profile->cpu_ns = self->latest.machine - self->start.machine;
	if (filters && attachment->on_cpus && generic_is_clock(lead))
		profile->cpu_ns = weight;
	else if (filters && (self->all_weight || attachment->on_cpus))
		profile->cpu_ns = timed ? scale(profile->cpu_ns, weight, self->all_weight) : 0;
	profile->total->cpu_unknown = filters && !timed;
	if (timed) {
		profile->sampled_ns =
			generic_is_clock(lead)
				? weight
				: scale(profile->cpu_ns, MIN(self->all_weight, counted), counted);
		profile->target_ns = MAX(profile->cpu_ns + self->latest.late - self->start.late,
					 self->latest.cgroup - self->start.cgroup);
	}
	profile->children_ns = self->latest.children - self->start.children;
	if (filters || attachment->on_cpus)
		take_counts_from_samples(profile);
	if (restart) {
		self->start = self->latest;
		self->all_weight = 0;
	}
}
