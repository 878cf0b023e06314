#include "pmtop/pertask/one_run.h"

#include <unistd.h>

#include "pmtop/pertask/perf_counters.h"
#include "pmtop/pertask/usage.h"
#include "pmtop/sys/clock.h"
#include "pmtop/sys/proc.h"

/* More than the copy of pmtop touches on its way to the exec. */
#define BEFORE_EXEC_BYTES ((uint64_t)512 << 10)

/* The kernel's peak goes on across an exec, and so starts at what the fork shared with pmtop. */
static bool may_be_own(uint64_t peak_rss_bytes)
{
	struct proc_stat own;

	return proc_stat(getpid(), 0, &own) || peak_rss_bytes < own.rss_bytes + BEFORE_EXEC_BYTES;
}

static struct row *read_total(const struct plan *plan, struct perf_counters *counters,
			      enum status status, const struct child *child)
{
	struct task *task = task_new(&(struct task){ .pid = child->pid });
	struct row *row = row_new(plan->layout, ROW_TREE, task, STATUS_OK);

	if (status == STATUS_OK && !perf_counters_read(counters, NULL, row, &row->cpu_ns))
		status = STATUS_LOST;
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		int64_t count = usage_count(&child->own_usage, plan, slot);

		if (count >= 0)
			row->readings[slot] = reading_make((uint64_t)count, child->own_usage.cpu_ns,
							   child->own_usage.cpu_ns);
		else if (!plan_counts(plan, slot))
			row_set_status(row, slot, STATUS_UNSEEN);
		else if (status != STATUS_OK)
			row_set_status(row, slot, status);
	}
	row->cpu_ns = row->cpu_ns ? row->cpu_ns : child->own_usage.cpu_ns;
	row->ran = row->exited = true;
	task_unref(task);
	return row;
}

bool one_run_count(struct one_run *run, const struct plan *plan, char *const argv[],
		   struct error *error)
{

	struct child child;

	if (!child_start(&child, argv, CHILD_OUTPUT_DISCARDED, error))
		return false;

	struct perf_counters *counters = perf_counters_new(plan);
	enum status status =
		perf_counters_status(perf_counters_add(counters, child.pid, GROUP_TREE));

	child_await_ready(&child);

	uint64_t started = clock_now();
	bool ran = child_release(&child, error);

	if (ran) {
		child_reap(&child);

		uint64_t span_ns = clock_now() - started;

		*run = (struct one_run){ .summary = frame_new(plan->layout),
					 .user_ns = child.own_usage.user_ns,
					 .system_ns = subtract_capped(child.own_usage.cpu_ns,
								      child.own_usage.user_ns),
					 .peak_rss_bytes = child.peak_rss_bytes,
					 .left_orphans = child.left_orphans,
					 .rss_is_bound = may_be_own(child.peak_rss_bytes) };
		run->summary->elapsed_ns = run->summary->span_ns = span_ns;
		run->summary->exit_status = child.status;
		run->summary->total = read_total(plan, counters, status, &child);
	}
	perf_counters_free(counters);
	return ran;
}
