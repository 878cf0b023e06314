#include "pmtop/collect/machine.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/collect/harvest.h"
#include "pmtop/collect/percpu.h"
#include "pmtop/collect/uncore.h"
#include "pmtop/pmu/replan.h"
#include "pmtop/sys/cgroups.h"
#include "pmtop/sys/clock.h"

/* A plan with its counters. */
struct station {
	struct plan *plan;
	struct percpu *percpu;
	struct uncore *uncore;
	struct replan replan;
	bool threads;
	struct row *first_cpu; /* its row of the last interval, where trials run; or NULL */
};

struct machine {
	struct source source;
	struct request request;
	struct station shown;
	struct census census;
	struct budget budget; /* attaches nothing here, but keeps each task's totals */
	struct cgroups cgroups;
	bool begun;
	uint64_t sampled_at;

	const struct child *child;
	struct station first; /* kept for the summary, once another set is shown */
	struct row_sum run, run_wide;
	uint64_t started;
};

static void close_station(struct station *station)
{
	percpu_free(station->percpu);
	uncore_free(station->uncore);
	plan_free(station->plan);
	row_unref(station->first_cpu);
	*station = (struct station){ 0 };
}

static bool open_station(struct station *station, const struct request *request,
			 struct error *error)
{
	station->plan =
		plan_new(request->set, &(struct probe_options){ .user_only = request->user_only,
								.machine = true });
	station->threads = request->threads;
	station->percpu = percpu_new(station->plan, request->threads, error);
	station->uncore = station->percpu ? uncore_new(station->plan) : NULL;
	return station->percpu;
}

bool machine_check(struct error *error)
{
	struct request request = { .set = eventset_new("") };
	struct station station = { 0 };
	bool works = open_station(&station, &request, error);

	close_station(&station);
	eventset_unref(request.set);
	return works;
}

static void release_tasks(struct machine *self)
{
	budget_clear(&self->budget);
	for (size_t i = 0; i < self->census.count; i++)
		harvest_release(&self->budget, self->census.items[i]);
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct machine *self = (struct machine *)source;
	bool restart = !self->shown.plan || request->generation != self->request.generation;

	self->request = *request;
	/* The rows must add up, so choosing among them is left to the view. */
	self->request.selection = (struct selection){ 0 };
	if (!census_configure(&self->census, &self->request, error))
		return false;
	if (!restart)
		return true;
	release_tasks(self);
	if (self->started && !self->first.plan) {
		self->first = self->shown;
		self->shown = (struct station){ 0 };
	}
	close_station(&self->shown);
	self->begun = false;

	bool opened = open_station(&self->shown, request, error);

	self->budget.plan = self->shown.plan;
	for (size_t i = 0; opened && request->threads && i < self->census.count; i++)
		watch_list_threads(self->census.items[i]);
	return opened;
}

static bool prepare(UNUSED struct source *source, UNUSED uint64_t deadline)
{
	return false;
}

/* /proc gives start times in whole ticks. */
static uint64_t start_of(const struct credit_identity *who)
{
	return who->start_ns - who->start_ns % proc_ticks_to_ns(1);
}

/* A task that lives on has its id to itself. */
static bool is_watch_of(const struct watch *watch, const struct credit_identity *who)
{
	return watch && !watch->credit && !watch->reported &&
	       (watch->task->start_ns == start_of(who) || (!who->exited && !watch->gone));
}

static struct watch *find_watch(struct machine *self, const struct credit_identity *who,
				pid_t *listed)
{
	struct watch *process = census_find_started(&self->census, (pid_t)who->pid, start_of(who));

	if (!who->tid || !process)
		return is_watch_of(process, who) ? process : NULL;
	if (*listed != process->pid)
		watch_list_threads(process);
	*listed = process->pid;
	for (size_t i = 0; !process->reported && i < process->thread_count; i++) {
		if (process->threads[i]->tid == (pid_t)who->tid &&
		    is_watch_of(process->threads[i], who)) {
			process->threads_credited = true;
			return process->threads[i];
		}
	}
	return NULL;
}

/* A task that /proc never showed has only what the BPF program noted. */
static void name_stranger(struct machine *self, const struct credit_identity *who, struct row *row)
{
	const struct watch *process = who->tid ? census_find(&self->census, (pid_t)who->pid) : NULL;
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
static void hand_out(struct machine *self, struct percpu_interval *interval)
{
	size_t strangers = 0;
	pid_t listed = 0;

	self->cgroups.fresh = false;
	for (struct credited *task = interval->tasks; task < interval->tasks + interval->count;
	     task++) {
		struct watch *watch = find_watch(self, &task->who, &listed);

		if (!watch) {
			name_stranger(self, &task->who, task->row);
			interval->tasks[strangers++].row = task->row;
			continue;
		}
		watch->credit = task->row;
		/* It may have called exec since /proc was read, and it can't be read again. */
		if (task->who.exited) {
			name_stranger(self, &task->who, task->row);
			watch_set_last_name(watch, task->row->task->command);
		}
	}
	interval->count = strangers;
}

static void add_to_run(struct machine *self, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->cpu_count; i++)
		row_sum_add(&self->run, snapshot->cpus[i]);
	for (size_t slot = 0; snapshot->machine && slot < snapshot->machine->slot_count; slot++)
		tally_add(&self->run_wide.tallies[slot], &snapshot->machine->readings[slot]);
}

/* For an interval whose tasks nobody wants. */
static void drop_tasks(struct percpu_interval *interval)
{
	for (size_t i = 0; i < interval->count; i++)
		row_unref(interval->tasks[i].row);
	for (size_t i = 0; i < CREDIT_CPU; i++)
		row_unref(interval->accounts[i]);
	free(interval->tasks);
}

/* Makes counters that have been running for a moment count from now. */
static void skip_interval(struct percpu *percpu, struct layout *layout)
{
	struct snapshot *snapshot = snapshot_new(layout);
	struct percpu_interval interval;

	percpu_read(percpu, snapshot, &interval);
	drop_tasks(&interval);
	snapshot_unref(snapshot);
}

/* Ends an interval. Where the plan no longer suits the counters, a new one counts the next. */
static void read_station(struct machine *self, struct station *station, struct snapshot *snapshot,
			 struct percpu_interval *interval)
{
	struct plan *better =
		self->begun && replan_is_due(&station->replan, station->plan, station->first_cpu)
			? replan_try(&station->replan, station->plan)
			: NULL;
	struct error ignored; /* the old counters go on */
	struct percpu *next = better ? percpu_new(better, station->threads, &ignored) : NULL;

	if (station == &self->shown) {
		uint64_t now = clock_now();

		snapshot->span_ns = MAX(now - self->sampled_at, 1);
		self->sampled_at = now;
	}
	percpu_read(station->percpu, snapshot, interval);
	snapshot->machine = uncore_read(station->uncore, !self->begun);
	snapshot->multiplexing = station->plan->trials.multiplexing;
	row_unref(station->first_cpu);
	station->first_cpu = snapshot->cpu_count ? row_ref(snapshot->cpus[0]) : NULL;
	if (!next) {
		plan_free(better);
		return;
	}
	skip_interval(next, better->layout);
	percpu_take_totals(next, station->percpu);
	percpu_free(station->percpu);
	if (station == &self->shown)
		budget_change_plan(&self->budget, self->census.items, self->census.count, better);
	plan_free(station->plan);
	station->plan = better;
	station->percpu = next;
}

static void read_for_summary(struct machine *self, struct station *station)
{
	struct snapshot *snapshot = snapshot_new(station->plan->layout);
	struct percpu_interval interval;

	read_station(self, station, snapshot, &interval);
	add_to_run(self, snapshot);
	drop_tasks(&interval);
	snapshot_unref(snapshot);
}

static struct snapshot *take(struct machine *self, const struct focus *focus)
{
	struct harvest harvest = harvest_start(&self->census, &self->budget, &self->request, focus);
	struct snapshot *snapshot = harvest.snapshot;
	uint64_t started = clock_since_boot();
	struct percpu_interval interval;

	snapshot->whole_machine = true;
	read_station(self, &self->shown, snapshot, &interval);
	census_discover(&self->census);
	census_patrol(&self->census);
	hand_out(self, &interval);
	harvest.credited = true;
	harvest.credit_failed = interval.failed;
	harvest_read(&harvest);
	harvest_finish(&harvest);
	census_end_interval(&self->census, started);
	for (size_t i = 0; i < interval.count; i++)
		snapshot_add(snapshot, interval.tasks[i].row);
	if (interval.count)
		snapshot_sort(snapshot);
	for (size_t i = 0; i < CREDIT_CPU; i++)
		if (interval.accounts[i])
			snapshot_add(snapshot, interval.accounts[i]);
	free(interval.tasks);
	snapshot_finish(snapshot);
	if (self->first.plan)
		read_for_summary(self, &self->first);
	else if (self->started)
		add_to_run(self, snapshot);
	return snapshot;
}

static void begin(struct source *source)
{
	struct machine *self = (struct machine *)source;

	snapshot_unref(take(self, &focus_nothing));
	harvest_clear_totals(self->census.items, self->census.count);
	percpu_clear_totals(self->shown.percpu);
	self->begun = true;
	if (self->child && !self->started) {
		struct task *name = task_new(&(struct task){ .command = "the whole machine" });

		row_sum_start(&self->run, self->shown.plan->layout, ROW_SUM, name);
		row_sum_start(&self->run_wide, self->shown.plan->layout, ROW_SUM, name);
		task_unref(name);
		self->started = clock_now();
	}
}

static struct snapshot *sample(struct source *source, const struct focus *focus)
{
	struct machine *self = (struct machine *)source;
	struct snapshot *snapshot =
		self->begun ? take(self, focus)
			    : harvest_list(&self->census, &self->budget, &self->request);

	snapshot->whole_machine = true;
	return snapshot;
}

static struct snapshot *summarize(struct source *source)
{
	struct machine *self = (struct machine *)source;
	const struct layout *layout = (self->first.plan ? self->first : self->shown).plan->layout;
	struct snapshot *summary =
		snapshot_new((self->first.plan ? self->first : self->shown).plan->layout);

	summary->total = row_sum_finish(&self->run);
	for (size_t slot = 0; slot < layout->slot_count; slot++) {
		struct reading *reading = &summary->total->readings[slot];

		if (layout->events[layout->slots[slot].event].machine_wide)
			*reading = tally_finish(&self->run_wide.tallies[slot]);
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
	struct machine *self = (struct machine *)source;

	release_tasks(self);
	budget_free(&self->budget);
	census_free(&self->census);
	cgroups_free(&self->cgroups);
	if (self->run.row)
		row_unref(row_sum_finish(&self->run));
	if (self->run_wide.row)
		row_unref(row_sum_finish(&self->run_wide));
	close_station(&self->shown);
	close_station(&self->first);
	free(self);
}

struct source *machine_new(const struct child *child)
{
	struct machine *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ configure, prepare, begin, sample, summarize, destroy };
	self->child = child;
	census_init(&self->census, 0);
	budget_init(&self->budget);
	return &self->source;
}
