#include "pmtop/sources/percpu/percpu.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/events/generic.h"
#include "pmtop/linux/bpf/cgroups.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/kept_files.h"
#include "pmtop/linux/self.h"
#include "pmtop/model/row_sum.h"
#include "pmtop/model/total.h"
#include "sources/counters/replan.h"
#include "sources/counters/uncore.h"
#include "sources/percpu/bpf_rows.h"
#include "sources/percpu/cpu_counters.h"
#include "sources/tasks/cgroup_table.h"

/* A plan with its counters. */
struct counter_set {
	struct plan *plan;
	struct cpu_counters *cpus;
	struct uncore *uncore;
	struct replan replan;
	enum row_by by;
	struct row *first_cpu; /* last interval's row for the CPU that trials run on; or NULL */
};

struct percpu {
	struct source source;
	struct request request;
	struct counter_set shown;
	const struct cpu_list *cpus;
	struct process_table table;
	struct cgroups cgroups;
	struct cgroup_table usage;
	struct accounts accounts;
	bool begun;
	uint64_t read_at;
	uint64_t span_ns;	/* of the last interval */
	size_t last_ran;	/* processes, in that */
	bool lacks_first_waits; /* this interval does; see bpf_waits_first_ns() */

	const struct child *child;
	struct counter_set first; /* kept for the summary, once another set is shown */
	struct frame_total total;
	bool launched; /* the command's first interval has begun */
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
			     const struct cpu_list *cpus, struct error *error)
{
	set->plan = plan_new(request->set, &(struct probe_options){ .user_only = request->user_only,
								    .machine = true,
								    .cpus = cpus });
	set->by = request->threads				     ? BY_THREAD
		  : request->only_cgroups && cgroups_id_gives_path() ? BY_CGROUP
								     : BY_PROCESS;
	set->cpus = cpu_counters_new(set->plan, set->by, error);
	set->uncore = set->cpus ? uncore_new(set->plan) : NULL;
	return set->cpus;
}

bool percpu_check(struct error *error)
{
	struct request request = { .set = eventset_new("") };
	struct counter_set set = { 0 };
	bool works = open_counter_set(&set, &request, NULL, error);

	close_counter_set(&set);
	eventset_unref(request.set);
	return works;
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct percpu *self = (struct percpu *)source;
	bool restart = !self->shown.plan || request->generation != self->request.generation;

	self->request = *request;
	/* The rows must add up to the whole machine, so it is the view that filters them. */
	self->request.selection = (struct selection){ 0 };
	self->accounts.named = request->selection;
	self->request.cgroup_usage &= !self->cpus; /* which is of all CPUs */
	/* The tasks that take a row's CPU are named with their cgroups. */
	for (size_t i = 0; i < request->set->event_count; i++)
		self->request.cgroup |=
			generic_account(request->set->events[i].spec) == ACCOUNT_QUEUED;
	self->table.cgroup_if_changed =
		!request->cgroup && !request->all_details && !request->threads;
	if (!process_table_configure(&self->table, &self->request, error))
		return false;
	call_accounts_configure(&self->accounts.calls, &self->table, request);
	if (!restart)
		return true;
	process_table_release_all(&self->table);
	if (self->launched && !self->first.plan) {
		self->first = self->shown;
		self->shown = (struct counter_set){ 0 };
	}
	close_counter_set(&self->shown);
	self->begun = false;

	bool opened = open_counter_set(&self->shown, request, self->cpus, error);

	for (size_t i = 0; opened && request->threads && i < self->table.count; i++)
		task_entry_list_threads(self->table.items[i]);
	return opened;
}

/* The summary adds up the CPUs, which have neither machine-wide events nor tasks' accounts. */
static void add_to_total(struct percpu *self, const struct frame *frame)
{
	const struct layout *layout = frame->layout;
	struct frame *whole = frame_new(frame->layout);
	struct task *name = task_new(
		&(struct task){ .command = self->cpus ? "the chosen CPUs" : "the whole machine" });

	whole->total = row_sum_of(layout, ROW_SUM, name, frame->cpus, frame->cpu_count);
	for (size_t slot = 0; slot < layout->slot_count; slot++) {
		const struct row *row =
			layout_account(layout, slot) ? frame->total : frame->machine;

		if (layout_account(layout, slot) ||
		    layout->events[layout->slots[slot].event].machine_wide)
			whole->total->readings[slot] =
				row ? row->readings[slot]
				    : (struct reading){ .status = STATUS_PENDING };
	}
	whole->whole_machine = true;
	whole->some_cpus = self->cpus;
	whole->span_ns = frame->span_ns;
	whole->time_ns = clock_wall();
	whole->boot_ns = clock_boot();
	frame_total_add(&self->total, whole);
	frame_unref(whole);
	task_unref(name);
}

/* Frees the task rows of an interval that will not be shown. */
static void drop_tasks(struct cpu_interval *interval)
{
	for (size_t i = 0; i < interval->count; i++)
		row_unref(interval->tasks[i].row);
	for (size_t i = 0; i < ACCOUNTING_CPU; i++)
		row_unref(interval->buckets[i]);
	bpf_waits_free(&interval->waits);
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

/* Ends an interval. If the plan no longer suits the machine, a new plan counts the next one. */
static void read_counter_set(struct percpu *self, struct counter_set *set, struct frame *frame,
			     struct cpu_interval *interval)
{
	struct plan *better = self->begun && replan_is_due(&set->replan, set->plan, set->first_cpu)
				      ? replan_try(&set->replan, set->plan)
				      : NULL;
	struct error ignored; /* the old counters go on */
	struct cpu_counters *counters = better ? cpu_counters_new(better, set->by, &ignored) : NULL;

	if (set == &self->shown) {
		uint64_t now = clock_now();

		frame->span_ns = MAX(now - self->read_at, 1);
		self->read_at = now;
	}
	/* These come first, so that they cover the span. Reading the CPUs can take long. */
	frame->machine = uncore_read(set->uncore);
	cpu_counters_read(set->cpus, frame, interval);
	frame->multiplexing = set->plan->trials.multiplexing;
	row_unref(set->first_cpu);
	set->first_cpu = frame->cpu_count ? row_ref(frame->cpus[0]) : NULL;
	if (!counters) {
		plan_free(better);
		return;
	}
	skip_interval(counters, better->layout);
	cpu_counters_free(set->cpus);
	plan_free(set->plan);
	set->plan = better;
	set->cpus = counters;
}

static void read_for_summary(struct percpu *self, struct counter_set *set, uint64_t span_ns)
{
	struct frame *frame = frame_new(set->plan->layout);
	struct cpu_interval interval;

	frame->span_ns = span_ns;
	read_counter_set(self, set, frame, &interval);
	add_to_total(self, frame);
	drop_tasks(&interval);
	frame_unref(frame);
}

static struct frame *end_interval(struct percpu *self)
{
	struct refresh refresh =
		refresh_start(&self->table, self->shown.plan->layout, &self->request);
	struct frame *frame = refresh.frame;
	struct cpu_interval interval;
	uint64_t first_ns = bpf_waits_first_ns(&self->request, self->last_ran, self->span_ns);

	frame->whole_machine = true;
	frame->some_cpus = self->cpus;
	accounting_blame_after(cpu_counters_accounting(self->shown.cpus), first_ns);
	read_counter_set(self, &self->shown, frame, &interval);
	interval.waits.lacks_first_waits = self->lacks_first_waits;
	self->lacks_first_waits = first_ns;
	refresh_discover(&refresh);
	self->cgroups.accounting = cpu_counters_accounting(self->shown.cpus);
	bpf_rows_add(&refresh, &interval, &self->cgroups, &self->accounts, &self->request);
	if (self->request.cgroup_usage)
		cgroup_table_read(&self->usage, frame, &self->table);
	else
		cgroup_table_clear(&self->usage);
	frame_finish(frame);
	self->last_ran = self->begun ? frame->ran : 0;
	self->span_ns = frame->span_ns;
	if (self->first.plan)
		read_for_summary(self, &self->first, frame->span_ns);
	else if (self->launched)
		add_to_total(self, frame);
	return frame;
}

static uint64_t work(struct source *source, UNUSED uint64_t deadline)
{
	struct percpu *self = (struct percpu *)source;

	return self->begun ? accounts_work(&self->accounts, &self->table) : WORK_DONE;
}

static void begin(struct source *source)
{
	struct percpu *self = (struct percpu *)source;

	/* The first reading of every thread's files is slow. A second gives an exact baseline. */
	if (self->shown.plan->layout->accounts & ACCOUNTS_BY_THREAD)
		frame_unref(end_interval(self));
	frame_unref(end_interval(self));
	self->begun = true;
	self->launched = self->child;
}

static struct frame *next(struct source *source)
{
	struct percpu *self = (struct percpu *)source;

	if (self->begun) {
		struct frame *frame = end_interval(self);

		call_accounts_finish(&self->accounts.calls, frame);
		return frame;
	}

	struct refresh refresh =
		refresh_start(&self->table, self->shown.plan->layout, &self->request);

	refresh.frame->whole_machine = true;
	refresh.frame->multiplexing = self->shown.plan->trials.multiplexing;
	return refresh_list_tasks(&refresh, NULL);
}

static void read_details(struct source *source, struct frame *frame, const size_t *rows,
			 size_t count)
{
	refresh_read_late_details(&((struct percpu *)source)->table, frame, rows, count, NULL);
}

static struct frame *summarize(struct source *source)
{
	struct percpu *self = (struct percpu *)source;

	if (!self->total.head)
		read_for_summary(self, self->first.plan ? &self->first : &self->shown, 0);
	return call_accounts_summarize(&self->accounts.calls,
				       frame_total_summarize(&self->total, self->child->status));
}

static void destroy(struct source *source)
{
	struct percpu *self = (struct percpu *)source;

	process_table_free(&self->table);
	cgroups_free(&self->cgroups);
	accounts_free(&self->accounts);
	cgroup_table_clear(&self->usage);
	frame_total_clear(&self->total);
	close_counter_set(&self->shown);
	close_counter_set(&self->first);
	kept_files_stop();
	free(self);
}

struct source *percpu_new(const struct child *child, const struct cpu_list *cpus)
{
	struct percpu *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ .configure = configure,
					.work = work,
					.begin = begin,
					.next = next,
					.free = destroy,
					.read_details = read_details,
					.summarize = summarize };
	self->child = child;
	self->cpus = cpus;
	/* An event takes a descriptor on each CPU, so a large machine needs more than 1,024. */
	kept_files_start(self_raise_descriptor_limit());
	process_table_init(&self->table, 0);
	return &self->source;
}
