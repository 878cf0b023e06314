#include "pmtop/sources/fixed/one_run.h"

#include <unistd.h>

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/sources/counters/perf_counters.h"
#include "sources/counters/reconcile.h"

/* More than the copy of pmtop touches on its way to the exec. */
#define BEFORE_EXEC_BYTES ((uint64_t)512 << 10)

/* The kernel's peak goes on across an exec, and so starts at what the fork shared with pmtop. */
static bool may_be_own(uint64_t peak_rss_bytes)
{
	struct proc_stat own;

	return proc_stat(getpid(), 0, &own) || peak_rss_bytes < own.rss_bytes + BEFORE_EXEC_BYTES;
}

static struct row *read_total(const struct plan *plan, struct perf_counters *counters,
			      enum status status, const struct child *child,
			      struct reconciler *reconciler)
{
	struct task *task = task_new(&(struct task){ .pid = child->pid });
	struct row *row = row_new(plan->layout, ROW_TREE, task, STATUS_OK);
	struct tree_account account = tree_account_of_run(&child->usage);

	if (status == STATUS_OK && !perf_counters_read(counters, NULL, row, &row->cpu_ns))
		status = STATUS_LOST;
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (!plan_counts(plan, slot) || status != STATUS_OK)
			row_set_status(row, slot, plan_counts(plan, slot) ? status : STATUS_UNSEEN);
	reconcile_interval(reconciler, plan, row, &account);
	row->cpu_ns += reconciler->missed_ns;
	reconcile_run(reconciler, plan, row, &child->usage, false);
	row->ran = row->exited = true;
	task_unref(task);
	return row;
}

bool one_run_count(struct one_run *run, const struct plan *plan, char *const argv[],
		   struct error *error)
{
	struct tree_account before_exec = { 0 };
	struct reconciler reconciler;
	struct child child;

	if (!child_start(&child, argv, CHILD_OUTPUT_DISCARDED, error))
		return false;

	struct perf_counters *counters = perf_counters_new(plan);
	enum status status =
		perf_counters_status(perf_counters_add(counters, child.pid, GROUP_TREE));

	child_await_ready(&child);
	proc_cpu_time(child.pid, 0, &before_exec.cpu_ns);
	reconcile_start(&reconciler, plan, child.pid, &before_exec);

	uint64_t started = clock_now();
	bool ran = child_release(&child, error);

	if (ran) {
		child_reap(&child);

		uint64_t span_ns = clock_now() - started;

		*run = (struct one_run){ .summary = frame_new(plan->layout),
					 .user_ns = child.usage.user_ns,
					 .system_ns = subtract_capped(child.usage.cpu_ns,
								      child.usage.user_ns),
					 .peak_rss_bytes = child.usage.peak_rss_bytes,
					 .left_orphans = child.left_orphans,
					 .rss_is_bound = may_be_own(child.usage.peak_rss_bytes) };
		run->summary->elapsed_ns = run->summary->span_ns = span_ns;
		run->summary->kind = FRAME_SUMMARY;
		run->summary->exit_status = child.status;
		run->summary->total = read_total(plan, counters, status, &child, &reconciler);
		run->summary->usage_caveat = reconcile_usage_caveat(&reconciler, false);
	}
	reconcile_end(&reconciler);
	perf_counters_free(counters);
	return ran;
}
