#include "pmtop/collect/meter.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/sys/self.h"

/* A CPU clock trails the counters by up to a scheduler tick. */
#define TICK_SLACK_NS (20 * NS_PER_MS)

struct meter *meter_new(const struct plan *plan, const struct watch *watch, bool privileged)
{
	struct meter *meter =
		xcalloc(1, sizeof(*meter) + plan->layout->slot_count * sizeof(uint64_t));
	bool allowed = privileged || watch->task->uid == self_uid();

	meter->plan = plan;
	meter->attachment.status = allowed ? STATUS_PENDING : STATUS_DENIED;
	meter->denied_as = watch->task;
	if (allowed && plan->proc_mask && watch->newborn)
		meter->fallback = fallback_new(watch->pid, watch->tid, plan->proc_mask);
	return meter;
}

struct counters *meter_detach(struct meter *meter, enum status why)
{
	struct counters *counters = meter->attachment.counters;

	meter->attachment = (struct attachment){ .status = why };
	return counters;
}

struct counters *meter_free(struct meter *meter)
{
	struct counters *counters = meter->attachment.counters;

	fallback_free(meter->fallback);
	free(meter);
	return counters;
}

void meter_drop_fallback(struct meter *meter)
{
	fallback_free(meter->fallback);
	meter->fallback = NULL;
}

void meter_prime(struct meter *meter, const struct watch *watch)
{
	struct fallback_counts since_birth;
	uint64_t cpu_ns;

	if (meter->fallback || !meter->plan->proc_mask ||
	    proc_cpu_time(watch->pid, watch->tid, &cpu_ns))
		return;
	meter->fallback = fallback_new(watch->pid, watch->tid, meter->plan->proc_mask);
	meter->attached_at_ns = cpu_ns;
	if (!fallback_read(meter->fallback, cpu_ns, &since_birth))
		meter_drop_fallback(meter);
}

void meter_attach(struct meter *meter, struct watch *watch, bool busy, size_t descriptors)
{
	struct attach_target target = { watch->pid, watch->tid, busy, descriptors };
	uint64_t cpu_ns = 0;

	meter->attachment = attach_task(meter->plan, &target);
	meter->denied_as = watch->task;
	meter->froze = watch->renamed = watch->new_owner = false;
	if (!meter->attachment.counters)
		return;
	/* Events bind to tasks, not to ids. If the clock has moved, the id may have. */
	if (proc_cpu_time(watch->pid, watch->tid, &cpu_ns) || cpu_ns != watch->cpu_ns) {
		struct proc_stat stat;

		if (!proc_stat(watch->pid, watch->tid, &stat) &&
		    stat.start_ns != watch->task->start_ns)
			counters_free(meter_detach(meter, STATUS_PENDING));
	}
	meter->attached_at_ns = MAX(cpu_ns, watch->cpu_ns);
}

static void mark_counted(const struct meter *meter, struct row *row, enum status status,
			 enum caveat caveat)
{
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		if (!plan_counts(meter->plan, slot))
			continue;
		if (status != STATUS_OK)
			*reading = (struct reading){ .status = status };
		else if (!reading->caveat && reading->status == STATUS_OK)
			reading->caveat = caveat;
	}
}

static void read_fallback(struct meter *meter, const struct watch *watch, uint64_t cpu_ns,
			  struct row *row)
{
	struct fallback_counts counts;
	bool read =
		meter->fallback && !watch->gone && fallback_read(meter->fallback, cpu_ns, &counts);

	for (size_t slot = 0; slot < row->slot_count; slot++) {
		enum proc_counter counter = meter->plan->procs[slot];

		if (!counter)
			continue;
		if (!read) {
			row_set_status(row, slot, meter->fallback ? STATUS_LOST : STATUS_PENDING);
			continue;
		}
		row->readings[slot] =
			reading_make(counts.values[counter], counts.values[PROC_CPU_TIME],
				     counts.values[PROC_CPU_TIME]);
		if (counts.threads_missed && counter >= PROC_SWITCHES)
			row->readings[slot].caveat = CAVEAT_THREADS;
	}
	if (!read)
		meter_drop_fallback(meter);
}

static bool mark_denied(const struct meter *meter, struct row *row)
{
	bool denied = meter->attachment.status == STATUS_DENIED;

	for (size_t slot = 0; denied && slot < row->slot_count; slot++)
		row_set_status(row, slot, STATUS_DENIED);
	return denied;
}

bool meter_read(struct meter *meter, const struct watch *watch, uint64_t cpu_ns, struct row *row)
{
	struct attachment *attachment = &meter->attachment;

	meter->seen_ns = meter->unseen_ns = 0;
	if (mark_denied(meter, row))
		return true;
	row->partial = meter->attached_at_ns > watch->cpu_ns;
	if (attachment->counters &&
	    !counters_read(attachment->counters,
			   watch->gone ? NULL : &(struct process_clock){ watch->pid, cpu_ns }, row,
			   &meter->seen_ns)) {
		mark_counted(meter, row, STATUS_LOST, CAVEAT_NONE);
		read_fallback(meter, watch, cpu_ns, row);
		return false;
	}
	if (meter->plan->proc_mask)
		read_fallback(meter, watch, cpu_ns, row);
	if (!attachment->counters) {
		mark_counted(meter, row, attachment->status, CAVEAT_NONE);
		return true;
	}
	meter->unseen_ns =
		subtract_capped(cpu_ns, MAX(watch->cpu_ns, meter->attached_at_ns) + meter->seen_ns);
	/* It ran, but only before the counters were there. */
	if (row->partial && !meter->seen_ns)
		mark_counted(meter, row, STATUS_PENDING, CAVEAT_NONE);
	else
		mark_counted(meter, row, STATUS_OK, attachment->caveat);
	meter->froze &= !meter->seen_ns;
	return true;
}

bool meter_suspicious(const struct meter *meter)
{
	return meter->unseen_ns > (meter->seen_ns ? TICK_SLACK_NS + meter->seen_ns / 16 : 0);
}

/* A setuid exec detaches counters without a word, even root's. They just stop. */
bool meter_judge(struct meter *meter, const struct watch *watch, struct row *row)
{
	bool renamed = watch->renamed;
	if (!meter_suspicious(meter) && !(renamed && watch->new_owner && meter->seen_ns))
		return true;
	if (meter->seen_ns) {
		if (renamed)
			mark_counted(meter, row, STATUS_OK, CAVEAT_DETACHED);
		return !renamed;
	}
	if (renamed || meter->froze || meter->unseen_ns > TICK_SLACK_NS) {
		mark_counted(meter, row, STATUS_LOST, CAVEAT_NONE);
		return false;
	}
	/* Only the clock catching up: the counters gave this time to the interval before. */
	meter->froze = true;
	row->ran = meter->plan->proc_mask || row->partial;
	return true;
}

void meter_account(struct meter *meter, struct row *row)
{
	mark_denied(meter, row);
	row_account(row, meter->totals);
}

bool meter_clear_totals(struct meter *meter)
{
	bool any = false;

	for (size_t slot = 0; slot < meter->plan->layout->slot_count; slot++) {
		any |= meter->totals[slot] != 0;
		meter->totals[slot] = 0;
	}
	return any;
}
