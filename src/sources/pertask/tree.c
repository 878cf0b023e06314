#include "sources/pertask/tree.h"

#include <errno.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/model/row_sum.h"
#include "pmtop/model/total.h"
#include "sources/counters/deltas.h"
#include "sources/counters/reconcile.h"

#define LAST_READ_ATTEMPTS 50
#define REOPEN_ATTEMPTS 5

/* Less CPU time than this waits for a later remainder row. */
#define REMAINDER_MIN_NS NS_PER_MS

/* A difference of two estimates means nothing if it is of less than this share of the time. */
#define ESTIMATE_SHARE_MIN 10

/*
 * What the tree's groups counted, less what the rows of its tasks hold. The tasks are read a moment
 * before the tree, so a small difference is carried over to the next interval, where it cancels
 * out.
 */
struct balance {
	int64_t count, enabled_ns; /* each is negative while the tasks' rows are ahead */
	bool estimated;		   /* it is a difference of estimates, which is not carried over */
};

struct tree {
	struct plan *plan;
	const struct child *child;
	struct task *task;
	struct perf_counters *counters;
	struct row *carried; /* what earlier counters saw of this interval, or NULL */
	enum status status;  /* the result of opening the counters */
	bool read_failed;    /* the last read failed */
	struct tree_account account;
	struct reconciler reconciler;
	uint64_t counted_ns, reported_ns; /* the CPU time so far: by the counters, and in rows */
	struct balance *balances;	  /* by slot */
	struct frame_total total;	  /* in the plan's layout, whichever set is shown */
	uint64_t total_until;		  /* when its last interval ended; 0 before tree_begin() */
};

struct tree *tree_new(struct plan *plan, const struct child *child, struct task *task)
{
	struct tree *tree = xcalloc(1, sizeof(*tree));

	*tree = (struct tree){ .plan = plan,
			       .child = child,
			       .task = task_ref(task),
			       .counters = perf_counters_new(plan),
			       .balances =
				       xcalloc(plan->layout->slot_count, sizeof(struct balance)) };
	proc_cpu_time(child->pid, 0, &tree->account.cpu_ns);
	reconcile_start(&tree->reconciler, plan, child->pid, &tree->account);
	tree->status =
		perf_counters_status(perf_counters_add(tree->counters, child->pid, GROUP_TREE));
	return tree;
}

void tree_free(struct tree *tree)
{
	if (!tree)
		return;
	perf_counters_free(tree->counters);
	reconcile_end(&tree->reconciler);
	row_unref(tree->carried);
	plan_free(tree->plan);
	task_unref(tree->task);
	frame_total_clear(&tree->total);
	free(tree->balances);
	free(tree);
}

struct plan *tree_plan(const struct tree *tree)
{
	return tree->plan;
}

size_t tree_descriptors(const struct tree *tree)
{
	return perf_counters_descriptors(tree->counters);
}

/*
 * Returns what the counters saw since their last read, plus `carried`; or NULL if the read fails.
 */
static struct row *read_counters(struct tree *tree, struct perf_counters *counters,
				 struct row *carried)
{
	struct row *row = row_new(tree->plan->layout, ROW_TREE, tree->task, STATUS_OK);

	if (!perf_counters_read(counters, NULL, row, &row->cpu_ns)) {
		row_unref(row);
		return NULL;
	}
	if (!carried)
		return row;

	struct row *sum = row_sum_of(tree->plan->layout, ROW_TREE, tree->task,
				     (struct row *[]){ carried, row }, 2);

	row_unref(row);
	return sum;
}

static size_t count_members(const struct process_table *table)
{
	size_t count = 0;

	for (size_t i = 0; i < table->count; i++)
		count += table->items[i]->in_tree;
	return count;
}

/*
 * Opens counters on every process of the tree. Returns NULL if that fails, or if a task was created
 * meanwhile, because it may or may not have inherited them.
 */
static struct perf_counters *open_on_members(const struct plan *plan, struct process_table *table)
{
	struct attach_result opened = { .perf = perf_counters_new(plan) };
	bool whole = true;

	process_table_discover(table);

	size_t members = count_members(table);

	for (size_t i = 0; whole && i < table->count; i++) {
		const struct task_entry *process = table->items[i];

		if (!process->in_tree || task_has_exited(process))
			continue;

		int result = perf_counters_add_process(&opened, process->pid, GROUP_DESCENDANTS);

		/* EACCES is accepted, because the old counters lost a setuid process too. */
		whole = (!result || result == -ESRCH || result == -EACCES) && !opened.caveat;
	}
	process_table_discover(table);
	if (whole && count_members(table) == members)
		return opened.perf;
	perf_counters_free(opened.perf);
	return NULL;
}

struct plan *tree_change_plan(struct tree *tree, struct plan *plan, struct process_table *table)
{
	struct plan *old = tree->plan;
	struct perf_counters *counters = NULL;

	for (int attempt = 0; !counters && attempt < REOPEN_ATTEMPTS; attempt++)
		counters = open_on_members(plan, table);

	/* The old and new counters overlapped for a moment, so drop the new ones' first read. */
	struct row *dropped = counters ? read_counters(tree, counters, NULL) : NULL;
	struct row *carried = dropped ? read_counters(tree, tree->counters, tree->carried) : NULL;

	row_unref(dropped);
	if (!carried) {
		perf_counters_free(counters);
		return NULL;
	}
	perf_counters_free(tree->counters);
	row_unref(tree->carried);
	tree->plan = plan;
	tree->counters = counters;
	tree->carried = carried;
	tree->status = STATUS_OK;
	return old;
}

void tree_begin(struct tree *tree)
{
	if (!tree->total_until)
		tree->total_until = clock_now();
}

/* Sets *saw_more if the tree's own groups counted tasks that the kernel's accounts lack. */
static struct row *read_groups(struct tree *tree, bool *saw_more)
{
	struct row *row = tree->status == STATUS_OK
				  ? read_counters(tree, tree->counters, tree->carried)
				  : NULL;
	bool read = row;

	if (read) {
		row_unref(tree->carried);
		tree->carried = NULL;
		*saw_more = reconcile_interval(&tree->reconciler, tree->plan, row, &tree->account);
	} else {
		row = row_new(tree->plan->layout, ROW_TREE, tree->task, STATUS_OK);
	}
	if (!read || tree->read_failed)
		deltas_mark(tree->plan, row,
			    read ? STATUS_OK : status_first(tree->status, STATUS_LOST),
			    CAVEAT_LATE_READ);
	tree->read_failed = !read;
	return row;
}

/* From the command's process, or from its main thread where the rows are threads. */
static void take_name(struct tree *tree, struct task *task)
{
	struct task fields = task_fields(task), *old = tree->task;

	fields.tid = 0;
	tree->task = task->tid ? task_new(&fields) : task_ref(task);
	task_unref(old);
}

static struct row *sum_members(struct tree *tree, const struct frame *members)
{
	struct row_sum sum =
		row_sum_start(members->layout, frame_interval(members), ROW_TREE, tree->task);
	char state = 'X';

	for (size_t i = 0; i < members->row_count; i++) {
		const struct row *member = members->rows[i];

		row_sum_add(&sum, member);
		if (member->task->pid == tree->child->pid &&
		    (!member->task->tid || member->task->tid == member->task->pid))
			take_name(tree, member->task);
		if (!member->exited && state != 'R')
			state = member->state;
	}

	struct row *row = row_sum_finish(&sum);

	row_set_task(row, tree->task);
	row->state = state;
	row->exited = state == 'X';
	return row;
}

static void copy_counted_slots(const struct tree *tree, struct row *row, const struct row *own)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (plan_counts(tree->plan, slot))
			row_copy_slot(row, own, slot);
}

static bool is_scaled(const struct reading *reading)
{
	return reading->running_ns < reading->enabled_ns;
}

/* Returns whether the tree's groups have seen more than `skew_ns` that the tasks' have not. */
static bool add_to_balances(struct tree *tree, const struct row *own, const struct row *tasks,
			    uint64_t skew_ns)
{
	bool missed = false;

	for (size_t slot = 0; slot < own->slot_count; slot++) {
		const struct reading *whole = &own->readings[slot], *part = &tasks->readings[slot];
		struct balance *balance = &tree->balances[slot];

		if (!plan_counts(tree->plan, slot))
			continue;
		balance->count = balance->estimated ? 0 : balance->count;
		balance->estimated = is_scaled(whole) || is_scaled(part);
		/* After a failed read, the tree's next one has this interval too. */
		balance->count += (int64_t)whole->count - (int64_t)part->count;
		balance->enabled_ns += (int64_t)whole->enabled_ns - (int64_t)part->enabled_ns;
		missed |= balance->enabled_ns > (int64_t)skew_ns;
	}
	return missed;
}

/* Gives what has built up, for the remainder's row. */
static struct reading take_balance(struct balance *balance, const struct reading *whole)
{
	uint64_t count = (uint64_t)MAX(balance->count, 0),
		 enabled_ns = (uint64_t)MAX(balance->enabled_ns, 0);
	struct reading reading = reading_make(count, enabled_ns, enabled_ns);

	if (!reading_has_count(whole))
		return (struct reading){ .status = whole->status };
	balance->count -= (int64_t)count;
	balance->enabled_ns -= (int64_t)enabled_ns;
	reading.caveat = whole->caveat;
	if (!balance->estimated)
		return reading;
	reading.running_ns = (uint64_t)((double)enabled_ns * reading_coverage(whole));
	reading.raw = (uint64_t)((double)count * reading_coverage(whole));
	reading.caveat = whole->caveat ? whole->caveat : CAVEAT_DIFFERENCE;
	if (enabled_ns < whole->enabled_ns / ESTIMATE_SHARE_MIN)
		reading = (struct reading){ .status = STATUS_STARVED, .enabled_ns = enabled_ns };
	return reading;
}

/* Whether the tree's groups saw more than those of its tasks, whose sum is `tasks`. */
static bool tasks_fall_short(struct tree *tree, const struct frame *frame, const struct row *own,
			     const struct row *tasks, uint64_t read_at)
{
	uint64_t busy_cpus = 1 + tasks->cpu_ns / frame->span_ns;
	uint64_t skew_ns = tasks->exited ? 0 : 2 * busy_cpus * (clock_now() - read_at);

	if (frame->layout == tree->plan->layout && tree->plan->descriptors)
		return add_to_balances(tree, own, tasks, skew_ns);
	return own->cpu_ns > tasks->cpu_ns + tasks->cpu_ns / 16 + skew_ns + REMAINDER_MIN_NS;
}

/* Returns the CPU time that the tree has used beyond its tasks' rows, and counts it as reported. */
static uint64_t take_cpu_remainder(struct tree *tree, const struct row *own,
				   const struct row *tasks, bool fell_short)
{
	/* Counters also run while a hypervisor has taken the CPU, so clocks come first. */
	tree->counted_ns += fell_short ? own->cpu_ns : tasks->cpu_ns;
	tree->reported_ns += tasks->cpu_ns;

	uint64_t rest_ns = subtract_capped(MAX(tree->counted_ns, tree->reconciler.accounted_ns),
					   tree->reported_ns);

	if (!fell_short && rest_ns < REMAINDER_MIN_NS)
		return 0;
	tree->reported_ns += rest_ns;
	return rest_ns;
}

/*
 * Adds an interval to the total. Events from /proc are taken from `tasks`, or without it have this
 * status. A failed read of the groups loses nothing, as the next one has its counts.
 */
static void add_to_total(struct tree *tree, const struct row *own, const struct row *tasks,
			 enum status status)
{
	if (!tree->total_until)
		return;

	struct frame *frame = frame_new(tree->plan->layout);
	struct row *row = frame->total = row_new(frame->layout, ROW_TREE, tree->task, status);

	for (size_t slot = 0; slot < row->slot_count; slot++) {
		if (!plan_counts(tree->plan, slot)) {
			if (tasks)
				row_copy_slot(row, tasks, slot);
		} else if (tree->read_failed) {
			row->readings[slot].status = STATUS_IDLE;
		} else {
			row_copy_slot(row, own, slot);
			if (row->readings[slot].caveat == CAVEAT_LATE_READ)
				row->readings[slot].caveat = CAVEAT_NONE;
		}
	}
	row->ran = !tasks || tasks->ran;
	frame->multiplexing = tree->plan->trials.multiplexing;
	frame->time_ns = clock_wall();
	frame->boot_ns = clock_boot();
	frame->span_ns = clock_now() - tree->total_until;
	tree->total_until += frame->span_ns;
	frame_total_add(&tree->total, frame);
	frame_unref(frame);
}

/* Turns the sum of the tasks into the tree's row. */
static void complete_total(struct tree *tree, struct row *row, const struct row *own,
			   const struct layout *layout, bool churn)
{
	bool own_set = layout == tree->plan->layout;

	if (tree->plan->descriptors && !tree->read_failed)
		row->cpu_unknown = row->cpu_lower_bound = false;
	row->ran |= own->cpu_ns || row->cpu_ns;
	row->partial &= !own_set;
	/* An idle sum has missed work only if the tree's own groups saw CPU time. */
	for (size_t slot = 0; churn && slot < row->slot_count; slot++)
		if (row->ran || row->readings[slot].status == STATUS_OK)
			reading_mark_unseen(&row->readings[slot]);
	if (own_set)
		copy_counted_slots(tree, row, own);
	add_to_total(tree, own, own_set ? row : NULL, STATUS_PENDING);
	/* An account's coverage is the share of the tree's CPU time in tasks that were seen. */
	for (size_t slot = 0; churn && slot < row->slot_count; slot++)
		if (layout_account(layout, slot) && row->readings[slot].status == STATUS_OK)
			row->readings[slot].enabled_ns =
				MAX(row->readings[slot].enabled_ns, row->cpu_ns);
	if (row->waits)
		row->waits->incomplete |= churn;
}

struct row *tree_read(struct tree *tree, struct frame *frame, const struct tree_interval *interval)
{
	bool own_set = frame->layout == tree->plan->layout;
	bool saw_more = false;

	tree_account_update(&tree->account, interval->table, tree->child);

	struct row *own = read_groups(tree, &saw_more), *remainder = NULL;
	bool churn = interval->churn || (saw_more && interval->table->births);

	if (interval->single_process && !churn && frame->row_count && frame->rows[0]->ran)
		copy_counted_slots(tree, frame->rows[0], own);

	struct row *total = sum_members(tree, frame);
	bool fell_short = (tree->plan->descriptors || churn || saw_more) &&
			  tasks_fall_short(tree, frame, own, total, interval->read_at);
	uint64_t rest_ns = take_cpu_remainder(tree, own, total, fell_short);

	if (fell_short || rest_ns) {
		remainder = row_new_remainder(frame->layout, STATUS_UNSEEN);
		remainder->cpu_ns = rest_ns;
		for (size_t slot = 0; own_set && slot < remainder->slot_count; slot++)
			if (plan_counts(tree->plan, slot))
				remainder->readings[slot] =
					take_balance(&tree->balances[slot], &own->readings[slot]);
	}
	total->cpu_ns += rest_ns;
	complete_total(tree, total, own, frame->layout, churn);
	frame->total = total;
	row_unref(own);
	return remainder;
}

/* Adds what the groups counted since the last interval. Returns that, for the caller to free. */
static struct row *read_rest(struct tree *tree)
{
	struct row *rest = NULL;
	int attempts = 0;
	bool ignored;

	do {
		row_unref(rest);
		rest = read_groups(tree, &ignored);
	} while (tree->read_failed && tree->status == STATUS_OK && attempts++ < LAST_READ_ATTEMPTS);
	add_to_total(tree, rest, NULL, STATUS_IDLE);
	return rest;
}

struct frame *tree_summary(struct tree *tree, bool survivors)
{
	if (!survivors)
		tree->account = tree_account_of_run(&tree->child->usage);

	struct row *rest = read_rest(tree);
	struct frame *summary = frame_total_summarize(&tree->total, tree->child->status);
	struct row *row = summary->total;

	if (tree->read_failed)
		copy_counted_slots(tree, row, rest);
	row_unref(rest);
	row->exited = true;
	row->cpu_ns = MAX(tree->reported_ns, tree->reconciler.accounted_ns);
	if (tree->reconciler.unwaited)
		row->cpu_ns = MAX(row->cpu_ns, tree->reconciler.counted_ns);
	reconcile_run(&tree->reconciler, tree->plan, row, &tree->child->usage, survivors);
	summary->usage_caveat = reconcile_usage_caveat(&tree->reconciler, survivors);
	return summary;
}
