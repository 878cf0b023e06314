#include "sources/pertask/task_counters.h"

#include "pmtop/base/alloc.h"
#include "pmtop/linux/self.h"
#include "sources/counters/deltas.h"
#include "sources/counters/reconcile.h"

struct task_counters *task_counters_new(const struct plan *plan, const struct task_entry *entry,
					bool privileged)
{
	struct task_counters *counters = xcalloc(1, sizeof(*counters));
	bool allowed = privileged || entry->task->uid == self_uid() ||
		       (plan->layout->accounts && !plan->descriptors && !plan->proc_mask);

	counters->plan = plan;
	counters->attachment.status = allowed ? STATUS_PENDING : STATUS_DENIED;
	counters->denied_as = entry->task;
	if (allowed && plan->proc_mask && task_is_new(entry))
		counters->proc = proc_counters_new(entry->pid, entry->tid, plan->proc_mask);
	return counters;
}

void task_counters_drop_proc(struct task_counters *counters)
{
	proc_counters_free(counters->proc);
	counters->proc = NULL;
}

void task_counters_start_proc(struct task_counters *counters, const struct task_entry *entry)
{
	struct proc_counts since_birth;
	uint64_t cpu_ns;

	if (counters->proc || !counters->plan->proc_mask ||
	    proc_cpu_time(entry->pid, entry->tid, &cpu_ns))
		return;
	counters->proc = proc_counters_new(entry->pid, entry->tid, counters->plan->proc_mask);
	counters->attached_at_ns = cpu_ns;
	if (!proc_counters_read(counters->proc, cpu_ns, &since_birth))
		task_counters_drop_proc(counters);
}

void task_counters_attach(struct task_counters *counters, struct task_entry *entry, bool busy,
			  bool late, size_t descriptors)
{
	struct proc_stat stat;
	uint64_t cpu_ns = 0;

	counters->attachment = perf_counters_attach(counters->plan, entry->task, busy, descriptors);
	counters->denied_as = entry->task;
	counters->gap_ns = 0;
	counters->froze = entry->new_program = entry->new_owner = false;
	if (!counters->attachment.perf)
		return;
	/*
	 * The clock of a task that is on a CPU stands still until the next tick, so it can't show
	 * that nothing was missed. The counters tell whether the task is on one.
	 */
	counters->ran_at_attach = late && perf_counters_have_run(counters->attachment.perf);
	/*
	 * If the CPU clock has moved, the PID may have been reused and the events opened on another
	 * task, so check the start time.
	 */
	if ((proc_cpu_time(entry->pid, entry->tid, &cpu_ns) || cpu_ns != entry->cpu_ns) &&
	    !proc_stat(entry->pid, entry->tid, &stat) && stat.start_ns != entry->task->start_ns) {
		perf_counters_free(counters->attachment.perf);
		counters->attachment = (struct attach_result){ .status = STATUS_PENDING };
	}
	counters->attached_at_ns = MAX(cpu_ns, entry->cpu_ns);
}

static void read_proc(struct task_counters *counters, const struct task_entry *entry,
		      uint64_t cpu_ns, struct row *row)
{
	struct proc_counts counts;
	bool read = counters->proc && !task_is_gone(entry) &&
		    proc_counters_read(counters->proc, cpu_ns, &counts);

	for (size_t slot = 0; slot < row->slot_count; slot++) {
		enum proc_counter counter = counters->plan->procs[slot];

		if (!counter)
			continue;
		if (!read) {
			row_set_status(row, slot,
				       counters->proc || task_is_gone(entry) ? STATUS_LOST
									     : STATUS_PENDING);
			continue;
		}
		row->readings[slot] =
			reading_make(counts.values[counter], counts.values[PROC_CPU_TIME],
				     counts.values[PROC_CPU_TIME]);
		if (counts.threads_missed &&
		    (counter == PROC_SWITCHES || counter == PROC_MIGRATIONS))
			row->readings[slot].caveat = CAVEAT_THREADS;
	}
	if (!read)
		task_counters_drop_proc(counters);
}

bool task_counters_mark_denied(const struct task_counters *counters, struct row *row)
{
	bool denied = counters->attachment.status == STATUS_DENIED;

	for (size_t slot = 0; denied && slot < row->slot_count; slot++)
		if (!layout_account(counters->plan->layout, slot))
			row_set_status(row, slot, STATUS_DENIED);
	return denied;
}

bool task_counters_read(struct task_counters *counters, const struct task_entry *entry,
			uint64_t cpu_ns, struct row *row)
{
	struct attach_result *attachment = &counters->attachment;

	counters->seen_ns = counters->unseen_ns = 0;
	if (task_counters_mark_denied(counters, row))
		return true;
	row->partial = counters->attached_at_ns > entry->cpu_ns || counters->ran_at_attach;
	counters->ran_at_attach = false;
	if (attachment->perf &&
	    !perf_counters_read(attachment->perf,
				task_is_gone(entry) ? NULL
						    : &(struct process_clock){ entry->pid, cpu_ns },
				row, &counters->seen_ns)) {
		deltas_mark(counters->plan, row, STATUS_LOST, CAVEAT_NONE);
		read_proc(counters, entry, cpu_ns, row);
		return false;
	}
	if (counters->plan->proc_mask)
		read_proc(counters, entry, cpu_ns, row);
	if (!attachment->perf) {
		deltas_mark(counters->plan, row, attachment->status, CAVEAT_NONE);
		return true;
	}

	uint64_t clock_ns = subtract_capped(cpu_ns, MAX(entry->cpu_ns, counters->attached_at_ns));

	counters->unseen_ns = subtract_capped(clock_ns, counters->seen_ns);
	reconcile_task(counters->plan, row, counters->seen_ns, clock_ns, &counters->gap_ns);
	/* It ran, but only before the counters were there. */
	if (row->partial && !counters->seen_ns)
		deltas_mark(counters->plan, row, STATUS_PENDING, CAVEAT_NONE);
	else
		deltas_mark(counters->plan, row, STATUS_OK, attachment->caveat);
	counters->froze &= !counters->seen_ns;
	return true;
}

bool task_counters_missed_time(const struct task_counters *counters)
{
	return counters->seen_ns
		       ? reconcile_task_falls_short(counters->seen_ns, counters->unseen_ns)
		       : counters->unseen_ns;
}

/* A setuid exec detaches counters, even root's. There is no error: they just stop counting. */
bool task_counters_check_alive(struct task_counters *counters, const struct task_entry *entry,
			       struct row *row)
{
	bool new_program = entry->new_program;

	/* Every zombie is root's, and its exit was not all counted. */
	if (task_has_exited(entry) &&
	    !(new_program && reconcile_task_falls_short(counters->seen_ns, counters->unseen_ns)))
		return true;
	if (!task_counters_missed_time(counters) &&
	    !(new_program && entry->new_owner && counters->seen_ns))
		return true;
	if (counters->seen_ns) {
		if (new_program)
			deltas_mark(counters->plan, row, STATUS_OK, CAVEAT_DETACHED);
		return !new_program;
	}
	if (new_program || counters->froze || reconcile_task_falls_short(0, counters->unseen_ns)) {
		deltas_mark(counters->plan, row, STATUS_LOST, CAVEAT_NONE);
		return false;
	}
	/* The CPU clock is only catching up. The counters gave this time to the last interval. */
	counters->froze = true;
	row->ran = counters->plan->proc_mask || counters->plan->layout->accounts || row->partial;
	return true;
}
