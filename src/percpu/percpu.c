#include "pmtop/percpu/percpu.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/percpu/cpu_counters.h"
#include "pmtop/percpu/uncore.h"
#include "pmtop/pertask/harvest.h"
#include "pmtop/pmu/replan.h"
#include "pmtop/sys/cgroups.h"
#include "pmtop/sys/clock.h"

/* A plan with its counters. */
struct counter_set {
	struct plan *plan;
	struct cpu_counters *cpus;
	struct uncore *uncore;
	struct replan replan;
	bool threads;
	struct row *first_cpu; /* its row of the last interval, where trials run; or NULL */
};

struct percpu {
	struct source source;
	struct request request;
	struct counter_set shown;
	struct process_table table;
	struct descriptor_budget budget; /* attaches nothing here, but keeps each task's totals */
	struct cgroups cgroups;
	bool begun;
	uint64_t sampled_at;

	const struct child *child;
	struct counter_set first; /* kept for the summary, once another set is shown */
	struct row_sum run, run_uncore;
	uint64_t started;
};

static void close_counter_set(struct counter_set *set)
{
	cpu_counters_free(set->cpus);
	uncore_free(set->uncore);
	plan_free(set->plan);
	row_unref(set->first_cpu);
	*set = (struct counter_set){ 0 };
}

static bool open_counter_set(struct counter_set *set, const struct request *request,
			     struct error *error)
{
	set->plan = plan_new(request->set, &(struct probe_options){ .user_only = request->user_only,
								    .machine = true });
	set->threads = request->threads;
	set->cpus = cpu_counters_new(set->plan, request->threads, error);
	set->uncore = set->cpus ? uncore_new(set->plan) : NULL;
	return set->cpus;
}

bool percpu_check(struct error *error)
{
	struct request request = { .set = eventset_new("") };
	struct counter_set set = { 0 };
	bool works = open_counter_set(&set, &request, error);

	close_counter_set(&set);
	eventset_unref(request.set);
	return works;
}

static void release_tasks(struct percpu *self)
{
	budget_clear(&self->budget);
	for (size_t i = 0; i < self->table.count; i++)
		harvest_release(&self->budget, self->table.items[i]);
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct percpu *self = (struct percpu *)source;
	bool restart = !self->shown.plan || request->generation != self->request.generation;

	self->request = *request;
	/* The rows must add up, so choosing among them is left to the view. */
	self->request.selection = (struct selection){ 0 };
	if (!process_table_configure(&self->table, &self->request, error))
		return false;
	if (!restart)
		return true;
	release_tasks(self);
	if (self->started && !self->first.plan) {
		self->first = self->shown;
		self->shown = (struct counter_set){ 0 };
	}
	close_counter_set(&self->shown);
	self->begun = false;

	bool opened = open_counter_set(&self->shown, request, error);

	self->budget.plan = self->shown.plan;
	for (size_t i = 0; opened && request->threads && i < self->table.count; i++)
		task_entry_list_threads(self->table.items[i]);
	return opened;
}

static bool prepare(UNUSED struct source *source, UNUSED uint64_t deadline)
{
	return false;
}

/* /proc gives start times in whole ticks. */
static uint64_t start_of(const struct accounting_identity *who)
{
	return who->start_ns - who->start_ns % proc_ticks_to_ns(1);
}

/* A task that lives on has its id to itself. */
static bool is_entry_of(const struct task_entry *entry, const struct accounting_identity *who)
{
	return entry && !entry->bpf_row && !entry->reported &&
	       (entry->task->start_ns == start_of(who) || (!who->exited && !entry->gone));
}

static struct task_entry *find_entry(struct percpu *self, const struct accounting_identity *who,
				     pid_t *listed)
{
	struct task_entry *process =
		process_table_find_started(&self->table, (pid_t)who->pid, start_of(who));

	if (!who->tid || !process)
		return is_entry_of(process, who) ? process : NULL;
	if (*listed != process->pid)
		task_entry_list_threads(process);
	*listed = process->pid;
	for (size_t i = 0; !process->reported && i < process->thread_count; i++) {
		if (process->threads[i]->tid == (pid_t)who->tid &&
		    is_entry_of(process->threads[i], who)) {
			process->threads_accounted = true;
			return process->threads[i];
		}
	}
	return NULL;
}

/* A task that /proc never showed has only what the BPF program noted. */
static void name_untracked(struct percpu *self, const struct accounting_identity *who,
			   struct row *row)
{
	const struct task_entry *process =
		who->tid ? process_table_find(&self->table, (pid_t)who->pid) : NULL;
	const char *cgroup = self->request.cgroup
				     ? cgroups_path(&self->cgroups, who->cgroup2, who->cgroup1)
				     : NULL;
	char name[sizeof(who->name) + 1] = "";

	memcpy(name, who->name, sizeof(who->name));

	struct task *task =
		task_new(&(struct task){ .pid = (pid_t)who->pid,
					 .tid = (pid_t)who->tid,
					 .ppid = (pid_t)who->ppid,
					 .uid = who->uid,
					 .start_ns = start_of(who),
					 .command = name,
					 .user = procinfo_user_name(who->uid),
					 .cmdline = process ? process->task->cmdline : NULL,
					 .cgroup = cgroup });

	row_set_task(row, task);
	task_unref(task);
	row->exited = who->exited;
	row->state = who->exited ? 'X' : 'R';
	row->stale = !who->exited;
	for (size_t slot = 0; slot < row->slot_count; slot++)
		row->readings[slot].total = row->readings[slot].count;
}

/* Leaves in the interval only the rows that no watch took. */
static void assign_to_entries(struct percpu *self, struct cpu_interval *interval)
{
	size_t untracked = 0;
	pid_t listed = 0;

	self->cgroups.fresh = false;
	for (struct accounted_task *task = interval->tasks;
	     task < interval->tasks + interval->count; task++) {
		struct task_entry *entry = find_entry(self, &task->who, &listed);

		if (!entry) {
			name_untracked(self, &task->who, task->row);
			interval->tasks[untracked++].row = task->row;
			continue;
		}
		entry->bpf_row = task->row;
		/* It may have called exec since /proc was read, and it can't be read again. */
		if (task->who.exited) {
			name_untracked(self, &task->who, task->row);
			task_entry_set_last_name(entry, task->row->task->command);
		}
	}
	interval->count = untracked;
}

static void add_to_run(struct percpu *self, const struct frame *frame)
{
	for (size_t i = 0; i < frame->cpu_count; i++)
		row_sum_add(&self->run, frame->cpus[i]);
	for (size_t slot = 0; frame->machine && slot < frame->machine->slot_count; slot++)
		accumulator_add(&self->run_uncore.accumulators[slot],
				&frame->machine->readings[slot]);
}

/* For an interval whose tasks nobody wants. */
static void drop_tasks(struct cpu_interval *interval)
{
	for (size_t i = 0; i < interval->count; i++)
		row_unref(interval->tasks[i].row);
	for (size_t i = 0; i < ACCOUNTING_CPU; i++)
		row_unref(interval->accounts[i]);
	free(interval->tasks);
}

/* Makes counters that have been running for a moment count from now. */
static void skip_interval(struct cpu_counters *cpus, struct layout *layout)
{
	struct frame *frame = frame_new(layout);
	struct cpu_interval interval;

	cpu_counters_read(cpus, frame, &interval);
	drop_tasks(&interval);
	frame_unref(frame);
}

/* Ends an interval. Where the plan no longer suits the counters, a new one counts the next. */
static void read_counter_set(struct percpu *self, struct counter_set *set, struct frame *frame,
			     struct cpu_interval *interval)
{
	struct plan *better = self->begun && replan_is_due(&set->replan, set->plan, set->first_cpu)
				      ? replan_try(&set->replan, set->plan)
				      : NULL;
	struct error ignored; /* the old counters go on */
	struct cpu_counters *next =
		better ? cpu_counters_new(better, set->threads, &ignored) : NULL;

	if (set == &self->shown) {
		uint64_t now = clock_now();

		frame->span_ns = MAX(now - self->sampled_at, 1);
		self->sampled_at = now;
	}
	cpu_counters_read(set->cpus, frame, interval);
	frame->machine = uncore_read(set->uncore, !self->begun);
	frame->multiplexing = set->plan->trials.multiplexing;
	row_unref(set->first_cpu);
	set->first_cpu = frame->cpu_count ? row_ref(frame->cpus[0]) : NULL;
	if (!next) {
		plan_free(better);
		return;
	}
	skip_interval(next, better->layout);
	cpu_counters_take_totals(next, set->cpus);
	cpu_counters_free(set->cpus);
	if (set == &self->shown)
		budget_change_plan(&self->budget, self->table.items, self->table.count, better);
	plan_free(set->plan);
	set->plan = better;
	set->cpus = next;
}

static void read_for_summary(struct percpu *self, struct counter_set *set)
{
	struct frame *frame = frame_new(set->plan->layout);
	struct cpu_interval interval;

	read_counter_set(self, set, frame, &interval);
	add_to_run(self, frame);
	drop_tasks(&interval);
	frame_unref(frame);
}

static struct frame *take(struct percpu *self, const struct focus *focus)
{
	struct harvest harvest = harvest_start(&self->table, &self->budget, &self->request, focus);
	struct frame *frame = harvest.frame;
	uint64_t started = clock_since_boot();
	struct cpu_interval interval;

	frame->whole_machine = true;
	read_counter_set(self, &self->shown, frame, &interval);
	process_table_discover(&self->table);
	process_table_rescan(&self->table);
	assign_to_entries(self, &interval);
	harvest.accounted = true;
	harvest.accounting_failed = interval.failed;
	harvest_read(&harvest);
	harvest_finish(&harvest);
	process_table_end_interval(&self->table, started);
	for (size_t i = 0; i < interval.count; i++)
		frame_add(frame, interval.tasks[i].row);
	if (interval.count)
		frame_sort(frame);
	for (size_t i = 0; i < ACCOUNTING_CPU; i++)
		if (interval.accounts[i])
			frame_add(frame, interval.accounts[i]);
	free(interval.tasks);
	frame_finish(frame);
	if (self->first.plan)
		read_for_summary(self, &self->first);
	else if (self->started)
		add_to_run(self, frame);
	return frame;
}

static void begin(struct source *source)
{
	struct percpu *self = (struct percpu *)source;

	frame_unref(take(self, &focus_nothing));
	harvest_clear_totals(self->table.items, self->table.count);
	cpu_counters_clear_totals(self->shown.cpus);
	self->begun = true;
	if (self->child && !self->started) {
		struct task *name = task_new(&(struct task){ .command = "the whole machine" });

		row_sum_start(&self->run, self->shown.plan->layout, ROW_SUM, name);
		row_sum_start(&self->run_uncore, self->shown.plan->layout, ROW_SUM, name);
		task_unref(name);
		self->started = clock_now();
	}
}

static struct frame *sample(struct source *source, const struct focus *focus)
{
	struct percpu *self = (struct percpu *)source;
	struct frame *frame = self->begun
				      ? take(self, focus)
				      : harvest_list(&self->table, &self->budget, &self->request);

	frame->whole_machine = true;
	return frame;
}

static struct frame *summarize(struct source *source)
{
	struct percpu *self = (struct percpu *)source;
	const struct layout *layout = (self->first.plan ? self->first : self->shown).plan->layout;
	struct frame *summary =
		frame_new((self->first.plan ? self->first : self->shown).plan->layout);

	summary->total = row_sum_finish(&self->run);
	for (size_t slot = 0; slot < layout->slot_count; slot++) {
		struct reading *reading = &summary->total->readings[slot];

		if (layout->events[layout->slots[slot].event].machine_wide)
			*reading = accumulator_finish(&self->run_uncore.accumulators[slot]);
		reading->total = reading->count;
	}
	self->run.row = NULL;
	summary->whole_machine = true;
	summary->span_ns = self->sampled_at - self->started;
	summary->time_ns = clock_wall();
	summary->boot_ns = clock_boot();
	summary->exit_status = self->child->status;
	return summary;
}

static void destroy(struct source *source)
{
	struct percpu *self = (struct percpu *)source;

	release_tasks(self);
	budget_free(&self->budget);
	process_table_free(&self->table);
	cgroups_free(&self->cgroups);
	if (self->run.row)
		row_unref(row_sum_finish(&self->run));
	if (self->run_uncore.row)
		row_unref(row_sum_finish(&self->run_uncore));
	close_counter_set(&self->shown);
	close_counter_set(&self->first);
	free(self);
}

struct source *percpu_new(const struct child *child)
{
	struct percpu *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ configure, prepare, begin, sample, summarize, destroy };
	self->child = child;
	process_table_init(&self->table, 0);
	budget_init(&self->budget);
	return &self->source;
}
