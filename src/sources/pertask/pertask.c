#include "pmtop/sources/pertask/pertask.h"

#include <stdlib.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/model/cgroup_row.h"
#include "sources/accounts/accounts.h"
#include "sources/counters/replan.h"
#include "sources/pertask/read_tasks.h"
#include "sources/pertask/tree.h"
#include "sources/tasks/cgroup_table.h"

/*
 * When there are too few descriptors for all tasks, the source first waits this long to see which
 * tasks are busy.
 */
#define SURVEY_NS (120 * NS_PER_MS)

/* How often a launched tree is searched for new processes. */
#define TREE_POLL_NS (50 * NS_PER_MS)

/* How often the clocks of the processes of -p are read, as they go when those are reaped. */
#define NAMED_POLL_NS (100 * NS_PER_MS)

struct pertask {
	struct source source;
	struct request request;
	struct plan *plan; /* NULL while the tasks use the tree's plan */
	struct replan replan, tree_replan;
	struct process_table table;
	struct cgroup_table usage;
	struct descriptor_budget budget;
	struct accounts accounts;
	bool begun, surveyed;
	uint64_t read_at, poll_named_at;

	const struct child *child;
	struct tree *tree;
	uint64_t poll_tree_at;
	bool branched; /* the tree has had more than one process */
};

static bool on_tree_plan(const struct pertask *self)
{
	return self->tree && !self->plan;
}

/*
 * While the launched command is a single process, its row is a copy of the tree's. Groups of its
 * own would count the same thing, and compete for the counters.
 */
static bool root_mirrors_tree(const struct pertask *self)
{
	return on_tree_plan(self) && !self->branched && !self->request.threads;
}

static void update_counting(struct pertask *self)
{
	self->budget.counting =
		!on_tree_plan(self) || (self->request.members && !root_mirrors_tree(self));
}

/* Queues every selected task. Returns how many threads they have. */
static size_t offer_all(struct pertask *self)
{
	size_t threads = 0;

	update_counting(self);
	budget_clear(&self->budget);
	for (size_t i = 0; i < self->table.count; i++) {
		struct task_entry *process = self->table.items[i];

		if (!process->selected || task_has_exited(process))
			continue;
		threads += process->details.threads;
		if (!self->request.threads)
			budget_offer(&self->budget, process);
		else if (!process->threads || self->begun)
			task_entry_list_threads(process);
		for (size_t t = 0; t < process->thread_count; t++)
			if (!task_has_exited(process->threads[t]))
				budget_offer(&self->budget, process->threads[t]);
	}
	return threads;
}

static void enable_counters_of(const struct task_entry *entry, bool enable)
{
	if (entry->counters && entry->counters->attachment.perf)
		perf_counters_enable(entry->counters->attachment.perf, enable);
	for (size_t i = 0; i < entry->thread_count; i++)
		enable_counters_of(entry->threads[i], enable);
}

/* Trial groups are opened on pmtop itself, where its own row's counters would compete with them. */
static void enable_own_counters(const struct pertask *self, bool enable)
{
	const struct task_entry *own = process_table_find(&self->table, getpid());

	if (own)
		enable_counters_of(own, enable);
}

static void release_all(struct pertask *self)
{
	budget_clear(&self->budget);
	process_table_release_all(&self->table);
	plan_free(self->plan);
	self->plan = NULL;
}

static bool start_over(struct pertask *self, struct error *error)
{
	const struct request *request = &self->request;
	const struct task_entry *root =
		self->child ? process_table_find(&self->table, self->child->pid) : NULL;

	enable_own_counters(self, false);
	release_all(self);
	self->replan = (struct replan){ 0 };
	if (!self->tree || request->set != tree_plan(self->tree)->layout->set ||
	    request->user_only != tree_plan(self->tree)->options.user_only)
		self->plan = plan_new(request->set,
				      &(struct probe_options){ .user_only = request->user_only });
	if (self->child && !self->tree) {
		if (!root)
			return error_fail(
				error, "the command ended before it could be counted; try again");
		self->budget.reserved = self->plan->descriptors;
		self->tree = tree_new(self->plan, self->child, root->task);
		self->plan = NULL;
	}
	self->budget.plan = self->plan ? self->plan : tree_plan(self->tree);
	self->begun = self->budget.begun = self->surveyed = false;
	return true;
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct pertask *self = (struct pertask *)source;
	bool restart = !self->budget.plan || request->generation != self->request.generation;

	self->request = *request;
	self->accounts.named = request->selection;
	self->budget.topdown_pid = request->topdown_pid;
	/* The tree's row adds up all its tasks, whichever of them are shown. */
	if (self->child) {
		self->request.selection = (struct selection){ 0 };
		self->request.all_details = true;
	}
	if (!process_table_configure(&self->table, &self->request, error) ||
	    (restart && !start_over(self, error)))
		return false;
	call_accounts_configure(&self->accounts.calls, &self->table, request);
	if (budget_covers(&self->budget, offer_all(self)))
		self->surveyed = true;
	return true;
}

static void note_branching(struct pertask *self)
{
	for (size_t i = 0; !self->branched && i < self->table.count; i++) {
		const struct task_entry *process = self->table.items[i];

		self->branched = process->in_tree && (process->pid != self->child->pid ||
						      process->details.child_faults);
	}
}

/* Returns the remainder row, or NULL. */
static struct row *read_tree(struct pertask *self, struct frame *frame)
{
	note_branching(self);

	struct row *remainder = tree_read(
		self->tree, frame,
		&(struct tree_interval){ .table = &self->table,
					 .read_at = self->read_at,
					 .churn = self->table.births &&
						  (self->branched || self->request.threads),
					 .single_process = root_mirrors_tree(self) });

	update_counting(self);
	return remainder;
}

/* Usage is read right after the tasks' clocks, so that little time passes in between. */
static void read_cgroups(struct pertask *self, struct frame *frame)
{
	if (self->request.cgroup_usage && !self->request.selection.pid_count)
		cgroup_table_read(&self->usage, frame, &self->table);
	else
		cgroup_table_clear(&self->usage);
}

/* The selected processes' CPU time in this interval, with that of threads that had no row. */
static uint64_t time_of_processes(const struct process_table *table)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < table->count; i++)
		if (table->items[i]->selected && table->items[i]->last_ran == table->round)
			ns += table->items[i]->last_used_ns;
	return ns;
}

/* The kernel measures the machine's busy time in ticks, so a small difference means nothing. */
static void note_unseen(struct frame *frame, uint64_t busy_ns)
{
	uint64_t unseen_ns = subtract_capped(busy_ns, frame->total->cpu_ns);

	if (unseen_ns > 40 * NS_PER_MS + frame->span_ns / 5 + busy_ns / 20)
		frame->unseen_ns = unseen_ns;
}

static void note_unseen_threads(struct frame *frame, uint64_t processes_ns)
{
	uint64_t unseen_ns = cpu_time_beyond(processes_ns, frame->total->cpu_ns, frame->span_ns);

	if (unseen_ns >= frame->span_ns / 100)
		frame->unseen_ns = unseen_ns;
}

static enum status status_before_counting(struct descriptor_budget *budget,
					  struct task_entry *entry)
{
	return status_first(budget_counters_of(budget, entry)->attachment.status, STATUS_PENDING);
}

static struct refresh start_refresh(struct pertask *self)
{
	const struct plan *plan = self->budget.plan;
	struct refresh refresh = refresh_start(&self->table, plan->layout, &self->request);

	refresh.frame->multiplexing = plan->trials.multiplexing;
	return refresh;
}

static struct frame *end_interval(struct pertask *self)
{
	uint64_t busy_ns = self->table.machine.busy_ns;
	struct refresh refresh = start_refresh(self);
	struct frame *frame = refresh.frame;

	refresh_discover(&refresh);

	uint64_t now = clock_now();

	frame->span_ns = MAX(now - self->read_at, 1);
	self->read_at = now;
	read_tasks(&refresh, &self->request);
	if (!self->tree)
		read_cgroups(self, frame);
	accounts_read(&self->accounts, &refresh, &self->request, NULL);

	struct row *remainder = self->tree ? read_tree(self, frame) : NULL;
	uint64_t processes_ns = frame->threads ? time_of_processes(&self->table) : 0;

	refresh_finish(&refresh, budget_offer);
	if (remainder)
		frame_add(frame, remainder);
	frame_finish(frame);
	if (!self->child)
		note_unseen_threads(frame, processes_ns);
	if (!self->child && selection_is_all(&self->request.selection))
		note_unseen(frame, subtract_capped(self->table.machine.busy_ns, busy_ns));
	cgroup_row_add_unseen(frame->total, cgroup_rows_unseen(frame, &self->request.selection));
	/* No task is uncounted, because the tree's own groups count all of them. */
	if (on_tree_plan(self) && !row_uncounted(frame->total) && !self->request.members)
		frame->uncounted = 0;
	return frame;
}

static uint64_t poll_named(struct pertask *self)
{
	const struct selection *named = &self->request.selection;

	if (!self->begun || !named->pid_count || self->request.threads)
		return WORK_DONE;
	if (clock_now() < self->poll_named_at)
		return self->poll_named_at;
	for (size_t i = 0; i < named->pid_count; i++) {
		struct task_entry *process = process_table_find(&self->table, named->pids[i]);

		if (process)
			proc_cpu_time(process->pid, 0, &process->polled_ns);
	}
	return self->poll_named_at = clock_now() + NAMED_POLL_NS;
}

static uint64_t work(struct source *source, uint64_t deadline)
{
	struct pertask *self = (struct pertask *)source;
	bool polls_tree = self->tree && self->begun && self->request.members;
	uint64_t samples_due =
		self->begun ? accounts_work(&self->accounts, &self->table) : WORK_DONE;
	uint64_t named_due = poll_named(self);

	if (!self->surveyed) {
		self->surveyed = true;
		clock_pause(SURVEY_NS);
		frame_unref(end_interval(self));
	}
	/* A command's processes often exit before the next refresh, so look for them sooner. */
	if (polls_tree && clock_now() >= self->poll_tree_at) {
		self->poll_tree_at = clock_now() + TREE_POLL_NS;
		process_table_discover(&self->table);
		note_branching(self);
		offer_all(self);
	}
	if (budget_work(&self->budget, deadline))
		return WORK_LEFT;
	return MIN(polls_tree ? self->poll_tree_at : WORK_DONE, MIN(samples_due, named_due));
}

static void begin(struct source *source)
{
	struct pertask *self = (struct pertask *)source;

	/* The first reading of every thread's files is slow. A second gives an exact baseline. */
	if (self->budget.plan->layout->accounts & ACCOUNTS_BY_THREAD)
		frame_unref(end_interval(self));
	frame_unref(end_interval(self));
	if (self->tree)
		tree_begin(self->tree);
	self->begun = self->budget.begun = true;
}

static struct plan *better_plan(struct pertask *self, struct replan *replan, struct plan *plan,
				const struct row *total)
{
	if (!replan_is_due(replan, plan, total))
		return NULL;
	enable_own_counters(self, false);

	struct plan *better = replan_try(replan, plan);

	enable_own_counters(self, true);
	return better;
}

static void move_tasks_to(struct pertask *self, const struct plan *plan)
{
	budget_change_plan(&self->budget, self->table.items, self->table.count, plan);
	offer_all(self);
}

static void review_tree_plan(struct pertask *self, const struct row *total)
{
	struct plan *better = better_plan(self, &self->tree_replan, tree_plan(self->tree), total);
	struct plan *old = better ? tree_change_plan(self->tree, better, &self->table) : NULL;

	if (old) {
		self->budget.reserved = tree_descriptors(self->tree);
		if (on_tree_plan(self))
			move_tasks_to(self, better);
	}
	plan_free(old ? old : better);
}

/* Just after a refresh every counter has been read, so they can be replaced at no loss. */
static void review_plans(struct pertask *self, struct frame *frame)
{
	struct plan *better =
		self->plan ? better_plan(self, &self->replan, self->plan, frame->total) : NULL;

	if (better) {
		move_tasks_to(self, better);
		plan_free(self->plan);
		self->plan = better;
	}
	if (self->tree)
		review_tree_plan(self, frame->total);
	if (self->budget.plan->trials.multiplexing.held && !frame->multiplexing.held)
		frame_mark_counters_held(frame);
}

static struct frame *next(struct source *source)
{
	struct pertask *self = (struct pertask *)source;

	if (!self->begun) {
		struct refresh refresh = start_refresh(self);

		return refresh_list_tasks(&refresh, status_before_counting);
	}

	struct frame *frame = end_interval(self);

	call_accounts_finish(&self->accounts.calls, frame);
	review_plans(self, frame);
	return frame;
}

static void read_details(struct source *source, struct frame *frame, const size_t *rows,
			 size_t count)
{
	refresh_read_late_details(&((struct pertask *)source)->table, frame, rows, count,
				  read_tasks_check);
}

static struct frame *summarize(struct source *source)
{
	struct pertask *self = (struct pertask *)source;
	bool survivors = false;

	for (size_t i = 0; i < self->table.count; i++)
		survivors |=
			self->table.items[i]->in_tree && !task_has_exited(self->table.items[i]);
	return call_accounts_summarize(&self->accounts.calls, tree_summary(self->tree, survivors));
}

static void destroy(struct source *source)
{
	struct pertask *self = (struct pertask *)source;

	release_all(self);
	budget_free(&self->budget);
	process_table_free(&self->table);
	cgroup_table_clear(&self->usage);
	accounts_free(&self->accounts);
	tree_free(self->tree);
	free(self);
}

struct source *pertask_new(const struct child *child)
{
	struct pertask *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ .configure = configure,
					.work = work,
					.begin = begin,
					.next = next,
					.free = destroy,
					.read_details = read_details,
					.summarize = summarize };
	self->child = child;
	process_table_init(&self->table, child ? child->pid : 0);
	budget_init(&self->budget, &self->table);
	return &self->source;
}
