#include "sources/percpu/cpu_counters.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "sources/counters/deltas.h"
#include "sources/percpu/spacers.h"

/* Tasks that can run in one interval. The maps are allocated whole, at about 400 bytes each. */
#define PROCESSES_MAX 16384
#define THREADS_MAX 32768

#define FROZEN_SLACK_NS NS_PER_MS

/*
 * A task that ran this long has been counted by every group, unless it is scheduled in step with
 * the rotation of the groups.
 */
#define LOCKSTEP_NS (100 * NS_PER_MS)

struct cpu {
	bool open;
	int fds[ACCOUNTING_EVENTS(ACCOUNTING_COUNTERS_MAX)];
	struct spacers spacers;
	struct accounting_sums before[ACCOUNTING_BUCKETS];
	struct task *name;
};

struct cpu_counters {
	const struct plan *plan;
	struct accounting *accounting;
	struct cpu *cpus;
	size_t cpu_count, task_max;
	unsigned side;
	struct accounting_settings settings;
	uint64_t blind[ACCOUNTING_CPU_WORDS]; /* CPUs that ran without counters in this interval */
	struct task *names[ACCOUNTING_CPU], *nobody;
	struct pmus fresh_pmus; /* read in this refresh, if a CPU needed them; else all zeros */
};

static void close_cpu(struct cpu_counters *self, int number)
{
	struct cpu *cpu = &self->cpus[number];

	for (size_t i = ACCOUNTING_EVENTS(self->plan->descriptors); cpu->open && i--;) {
		if (cpu->fds[i] >= 0)
			accounting_set_counter(self->accounting, number, i, -1);
		perf_close(cpu->fds[i]);
	}
	spacers_close(&cpu->spacers);
	cpu->open = false;
}

/* Opens a cpu-clock event in the group of `leader`, or alone if that is -1. */
static int open_clock(int number, int leader, int *fd)
{
	union perf_attr clock = probe_dummy();

	clock.fields.config = PERF_COUNT_SW_CPU_CLOCK;
	*fd = perf_open(&clock, -1, number, leader);
	return MIN(*fd, 0);
}

/* A dummy event keeps the place of one that the BPF program counts by itself. */
static int open_group(const struct cpu_counters *self, const struct group *planned, size_t first,
		      int number)
{
	struct group group = group_copy(planned);

	for (size_t i = 0; i < group.count; i++)
		if (self->settings.switches >> (first + i) & 1)
			group.members[i].fields.config = PERF_COUNT_SW_DUMMY;

	int result = group_open(&group, -1, number, GROUP_WAITING, self->cpus[number].fds + first);

	group_free(&group);
	return result;
}

static int open_cpu(struct cpu_counters *self, const struct pmus *pmus, int number)
{
	struct cpu *cpu = &self->cpus[number];
	struct accounting_cpu state;
	size_t first = 0, counters = self->plan->descriptors;
	int result = 0;

	memset(cpu->fds, -1, sizeof(cpu->fds));
	cpu->open = true;
	for (const struct group *group = self->plan->groups;
	     !result && group < self->plan->groups + self->plan->group_count;
	     first += group++->count) {
		if (group->pmu && !pmu_counts_on(pmus_find_type(pmus, group->pmu->type), number))
			continue;
		spacers_open(&cpu->spacers, number, self->plan, group);
		result = open_group(self, group, first, number);
		if (result)
			memset(cpu->fds + first, -1, group->count * sizeof(int));
		else if (self->settings.own_clocks)
			result = open_clock(number, cpu->fds[first], &cpu->fds[counters + first]);
		result = result ? result : perf_enable(cpu->fds[first]);
	}

	if (!result && self->settings.own_clocks)
		result = open_clock(number, -1, &cpu->fds[ACCOUNTING_EVENTS(counters) - 1]);
	for (size_t i = 0; !result && i < ACCOUNTING_EVENTS(counters); i++)
		if (cpu->fds[i] >= 0)
			result = accounting_set_counter(self->accounting, number, i, cpu->fds[i]);
	if (!result && !(result = accounting_run(self->accounting, number, ACCOUNTING_REBASE,
						 self->side, &state)))
		cpu->before[ACCOUNTING_CPU] = state.published[ACCOUNTING_CPU];
	if (result)
		close_cpu(self, number);
	return result;
}

/* A CPU that was offline is missing from the list that its PMU had then. */
static void reopen_cpu(struct cpu_counters *self, int number)
{
	if (!self->fresh_pmus.items)
		pmus_read(&self->fresh_pmus);
	close_cpu(self, number);
	open_cpu(self, &self->fresh_pmus, number);
}

static struct task *name_task(const char *name)
{
	return task_new(&(struct task){ .command = name });
}

static bool is_chosen(const struct cpu_counters *self, size_t number)
{
	return !self->plan->options.cpus || cpu_list_has(self->plan->options.cpus, (int)number);
}

static bool open_all(struct cpu_counters *self, struct error *error)
{
	for (size_t number = 0; number < self->cpu_count; number++) {
		int result = is_chosen(self, number)
				     ? open_cpu(self, &self->plan->pmus, (int)number)
				     : 0;

		if (result && result != -ENODEV && result != -ENXIO)
			return error_fail(error,
					  "cannot count on CPU %zu: %s; check ulimit -n, and see: "
					  "pmtop doctor",
					  number, strerror(-result));
	}
	return accounting_attach(self->accounting, error);
}

static bool check_permission(const struct plan *plan, struct error *error)
{
	union perf_attr dummy = probe_dummy();
	struct cpu_list online = cpu_list_online();
	int result = probe_open(&dummy, -1, online.count ? online.items[0] : 0);

	free(online.items);
	if (result == -EACCES)
		return error_fail(error, "-a needs CAP_PERFMON and CAP_BPF%s; %s",
				  diagnose_paranoid() > 2
					  ? ", and at this perf_event_paranoid CAP_SYS_ADMIN"
					  : "",
				  advice_gain_privilege("run: sudo pmtop -a"));
	if (result && plan->layout->note)
		return error_fail(error, "-a cannot count: %s", plan->layout->note);
	return plan->descriptors <= ACCOUNTING_COUNTERS_MAX ||
	       error_usage(error,
			   "-a takes at most %d counters a CPU, and this set needs %zu; count "
			   "fewer events",
			   ACCOUNTING_COUNTERS_MAX, plan->descriptors);
}

static bool needs_exits(const struct plan *plan)
{
	return plan->layout->accounts & ~(ACCOUNT_BIT(ACCOUNT_DURATION) | ACCOUNTS_RSS);
}

static bool is_software(const struct group *group)
{
	for (size_t i = 0; i < group->count; i++)
		if (group->members[i].fields.type != PERF_TYPE_SOFTWARE &&
		    group->members[i].fields.type != PERF_TYPE_TRACEPOINT)
			return false;
	return true;
}

static bool counts_every_switch(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
	       !attr->exclude_kernel && !attr->exclude_idle;
}

static struct accounting_settings choose_settings(const struct plan *plan, enum row_by by)
{
	struct accounting_settings settings = { .by_thread = by == BY_THREAD,
						.some_cpus = plan->options.cpus != NULL,
						.exits = needs_exits(plan),
						.preemptions = (plan->layout->accounts &
								ACCOUNT_BIT(ACCOUNT_QUEUED)) != 0 };

	for (const struct group *group = plan->groups; group < plan->groups + plan->group_count;
	     group++) {
		__u32 software = is_software(group);

		settings.leaders |= 1U << settings.counters;
		for (size_t i = 0; i < group->count; i++, settings.counters++) {
			settings.software |= software << settings.counters;
			settings.switches |=
				(software & counts_every_switch(&group->members[i].fields))
				<< settings.counters;
			settings.clocks |= (software & perf_is_clock(&group->members[i].fields))
					   << settings.counters;
		}
	}
	/* Comparing cgroups costs more than software counters do, and accounts are kept by task. */
	settings.by_cgroup =
		by == BY_CGROUP && settings.leaders & ~settings.software && !plan->layout->accounts;
	return settings;
}

struct cpu_counters *cpu_counters_new(const struct plan *plan, enum row_by by, struct error *error)
{
	static const char *const buckets[ACCOUNTING_CPU] = { "[idle]", "[outside]", "[remainder]" };

	if (!accounting_available(error) || !check_permission(plan, error))
		return NULL;

	struct cpu_counters *self = xcalloc(1, sizeof(*self));

	*self = (struct cpu_counters){ .plan = plan,
				       .cpu_count = cpu_possible_count(),
				       .settings = choose_settings(plan, by),
				       .task_max = by == BY_THREAD ? THREADS_MAX : PROCESSES_MAX,
				       .nobody = name_task("") };
	self->cpus = xcalloc(self->cpu_count, sizeof(*self->cpus));
	for (size_t i = 0; i < self->cpu_count; i++) {
		char name[32];

		snprintf(name, sizeof(name), "cpu%zu", i);
		self->cpus[i].name = name_task(name);
		self->cpus[i].spacers.level = plan->trials.multiplexing.counters > 0;
	}
	for (size_t i = 0; i < ACCOUNTING_CPU; i++)
		self->names[i] = name_task(buckets[i]);
	self->accounting = accounting_new(&self->settings, self->cpu_count, self->task_max, error);
	if (self->accounting && open_all(self, error))
		return self;
	cpu_counters_free(self);
	return NULL;
}

void cpu_counters_free(struct cpu_counters *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->cpu_count; i++) {
		close_cpu(self, (int)i);
		task_unref(self->cpus[i].name);
	}
	for (size_t i = 0; i < ACCOUNTING_CPU; i++)
		task_unref(self->names[i]);
	accounting_free(self->accounting);
	task_unref(self->nobody);
	free(self->cpus);
	free(self);
}

struct accounting *cpu_counters_accounting(const struct cpu_counters *self)
{
	return self->accounting;
}

/*
 * A CPU's groups see only the time on their own core type, where a task's groups see all of it.
 * Stores the share of the time on each type, and returns the time on all.
 */
static uint64_t time_on_cores(const struct plan *plan, const struct accounting_sums *sums,
			      double *time_shares)
{
	uint64_t by_type[CORE_TYPES_MAX] = { 0 }, all_ns = 0;
	size_t types = 0; /* a bit for each that has a group */
	size_t first = 0;

	for (const struct group *group = plan->groups; group < plan->groups + plan->group_count;
	     first += group++->count) {
		int type = plan_core_type(plan, group);

		if (type < 0)
			continue;
		by_type[type] = MAX(by_type[type], sums->counters[first].enabled_ns);
		types |= (size_t)1 << type;
	}
	for (size_t type = 0; type < plan->pmus.cores; type++)
		all_ns += by_type[type];
	/*
	 * The clock and the counters are read a moment apart. That small difference must not be
	 * taken for time on another core type.
	 */
	if (types + 1 != (size_t)1 << plan->pmus.cores && sums->cpu_ns > all_ns + all_ns / 100)
		all_ns = sums->cpu_ns;
	for (size_t type = 0; all_ns && type < plan->pmus.cores; type++)
		time_shares[type] = (double)by_type[type] / (double)all_ns;
	return all_ns;
}

/* These two write a group as a read of it would. */
static void put_software_group(const struct cpu_counters *self, const struct accounting_sums *sums,
			       size_t first, size_t count, uint64_t *words)
{
	words[GROUP_WORD_ENABLED] = words[GROUP_WORD_RUNNING] = sums->cpu_ns;
	for (size_t i = 0; i < count; i++)
		words[GROUP_WORDS + i] = self->settings.clocks >> (first + i) & 1
						 ? sums->cpu_ns
						 : sums->counters[first + i].value;
}

static void put_hardware_group(const struct cpu_counters *self,
			       const struct accounting_counter *leader, size_t count,
			       uint64_t enabled_ns, uint64_t *words)
{
	/* The two clocks are read a moment apart, which must not look like multiplexing. */
	bool ran_throughout = self->settings.own_clocks && leader->running_ns &&
			      !self->plan->trials.multiplexing.counters &&
			      subtract_capped(leader->enabled_ns, leader->running_ns) <
				      leader->enabled_ns / 100 + 2 * NS_PER_US;

	words[GROUP_WORD_ENABLED] = enabled_ns;
	words[GROUP_WORD_RUNNING] = ran_throughout ? leader->enabled_ns : leader->running_ns;
	for (size_t i = 0; i < count; i++)
		words[GROUP_WORDS + i] = leader[i].value;
}

/* On a CPU that had no counters, a software group's time passes all the same. */
static void mark_zeros_pending(const struct layout *layout, struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		if (reading->status == STATUS_IDLE ||
		    (reading->status == STATUS_OK && !reading->raw &&
		     !layout->events[layout->slots[slot].event].hardware))
			*reading = (struct reading){ .status = STATUS_PENDING };
	}
}

static struct row *make_row(const struct cpu_counters *self, enum row_kind kind, struct task *task,
			    const struct accounting_sums *sums, bool blind)
{
	const struct plan *plan = self->plan;
	struct row *row = row_new(plan->layout, kind, task, STATUS_OK);
	AUTO_FREE struct accumulator *accumulators =
		plan->group_count ? xcalloc(row->slot_count, sizeof(*accumulators)) : NULL;
	uint64_t words[(GROUP_WORDS + 1) * ACCOUNTING_COUNTERS_MAX], *next = words;
	size_t first = 0;
	double time_shares[CORE_TYPES_MAX] = { 0 };
	uint64_t all_ns = row->core_count ? time_on_cores(plan, sums, time_shares) : 0;

	for (const struct group *group = plan->groups; group < plan->groups + plan->group_count;
	     first += group->count, next += GROUP_WORDS + group++->count) {
		const struct accounting_counter *leader = &sums->counters[first];
		bool by_type = row->core_count && plan_core_type(plan, group) >= 0;

		if (self->settings.software >> first & 1)
			put_software_group(self, sums, first, group->count, next);
		else
			put_hardware_group(self, leader, group->count,
					   by_type ? all_ns : leader->enabled_ns, next);
	}
	if (accumulators) {
		deltas_accumulate(plan, words, time_shares, accumulators, row);
		deltas_store(plan, accumulators, row);
	}
	row->ran = true;
	row->cpu_ns = sums->cpu_ns;
	row->partial = blind;
	for (size_t slot = 0; plan->layout->accounts && slot < row->slot_count; slot++)
		if (layout_account(plan->layout, slot) && row->readings[slot].status == STATUS_OK)
			row->readings[slot].status = STATUS_UNSUPPORTED;
	if (blind)
		mark_zeros_pending(plan->layout, row);
	return row;
}

/* Adds now - before to the sum. */
static void add_gain(struct accounting_sums *sum, const struct accounting_sums *now,
		     const struct accounting_sums *before)
{
	sum->cpu_ns += subtract_capped(now->cpu_ns, before->cpu_ns);
	for (size_t i = 0; i < ACCOUNTING_COUNTERS_MAX; i++) {
		sum->counters[i].value +=
			subtract_capped(now->counters[i].value, before->counters[i].value);
		sum->counters[i].enabled_ns += subtract_capped(now->counters[i].enabled_ns,
							       before->counters[i].enabled_ns);
		sum->counters[i].running_ns += subtract_capped(now->counters[i].running_ns,
							       before->counters[i].running_ns);
	}
}

/* After a CPU has been offline, however briefly, its events never count again. */
static bool is_frozen(const struct cpu_counters *self, const struct cpu *cpu,
		      const struct accounting_sums *gain)
{
	uint64_t enabled_ns = 0;
	bool any = false;

	for (size_t i = 0; i < self->plan->descriptors; i++) {
		any |= cpu->fds[i] >= 0;
		enabled_ns = MAX(enabled_ns, gain->counters[i].enabled_ns);
	}
	return any && enabled_ns + FROZEN_SLACK_NS + gain->cpu_ns / 200 < gain->cpu_ns;
}

static void read_cpu(struct cpu_counters *self, int number, struct accounting_sums *buckets,
		     struct frame *frame, struct cpu_interval *interval)
{
	struct cpu *cpu = &self->cpus[number];
	struct accounting_sums gain = { 0 };
	struct accounting_cpu state;
	int result = accounting_run(self->accounting, number, ACCOUNTING_FLUSH, self->side, &state);

	if (result && result != -ENXIO) {
		interval->failed = true;
		return;
	}

	uint64_t idle_ns = subtract_capped(state.published[ACCOUNTING_IDLE].cpu_ns,
					   cpu->before[ACCOUNTING_IDLE].cpu_ns);

	for (size_t i = 0; i < ACCOUNTING_CPU; i++)
		add_gain(&buckets[i], &state.published[i], &cpu->before[i]);
	add_gain(&gain, &state.published[ACCOUNTING_CPU], &cpu->before[ACCOUNTING_CPU]);
	memcpy(cpu->before, state.published, sizeof(cpu->before));

	bool blind = !result && (!cpu->open || is_frozen(self, cpu, &gain));

	self->blind[number / 64 % ACCOUNTING_CPU_WORDS] |= (uint64_t)blind << number % 64;
	if (gain.cpu_ns) {
		struct row *row = make_row(self, ROW_CPU, cpu->name, &gain, blind || result);

		row->cpu = number;
		row->cpu_ns = subtract_capped(gain.cpu_ns, idle_ns);
		APPEND(frame->cpus, frame->cpu_count, row);
	}
	if (blind)
		reopen_cpu(self, number);
	else if (result)
		close_cpu(self, number);
}

static void add_task(const struct cpu_counters *self, const struct accounting_task *task,
		     struct cpu_interval *interval)
{
	struct accounted_task accounted = { .who = task->who };
	bool blind = false;

	for (size_t i = 0; i < ACCOUNTING_CPU_WORDS; i++) {
		accounted.cpus[i] = task->cpus[i];
		blind |= (task->cpus[i] & self->blind[i]) != 0;
	}
	accounted.row = make_row(self, task->who.is_cgroup ? ROW_SUM : ROW_TASK, self->nobody,
				 &task->sums, blind);
	interval->tasks[interval->count++] = accounted;
}

/* Rows that are made in order lie in order in memory, which speeds up every later pass. */
static void read_tasks(struct cpu_counters *self, struct cpu_interval *interval)
{
	size_t count;

	interval->failed |= accounting_drain(self->accounting, !self->side, &count) != 0;
	interval->tasks = xresize(NULL, count, sizeof(*interval->tasks));
	for (size_t i = 0; i < count; i++)
		add_task(self, accounting_drained(self->accounting, i), interval);
}

static bool in_lockstep(const struct row *task, const struct row *cpu)
{
	for (size_t slot = 0; slot < task->slot_count; slot++) {
		const struct reading *reading = &task->readings[slot];

		if (reading->enabled_ns >= LOCKSTEP_NS && reading->caveat != CAVEAT_ONE_CORE_TYPE &&
		    reading_coverage(reading) < reading_coverage(&cpu->readings[slot]) / 3)
			return true;
	}
	return false;
}

/*
 * Counts the tasks that ran on a CPU. If any of them was scheduled in step with the rotation of the
 * groups, reopens the CPU's counters with a different rotation.
 */
static void review_cpu(struct cpu_counters *self, const struct cpu_interval *interval,
		       struct row *row)
{
	struct cpu *cpu = &self->cpus[row->cpu];
	bool lockstep = false;
	__u32 last = 0;

	for (const struct accounted_task *task = interval->tasks;
	     task < interval->tasks + interval->count; task++) {
		if (task->cpus[row->cpu / 64 % ACCOUNTING_CPU_WORDS] >> row->cpu % 64 & 1) {
			row->tasks +=
				!task->who.is_cgroup && (!task->who.tid || task->who.pid != last);
			last = task->who.pid;
			lockstep |= in_lockstep(task->row, row);
		}
	}
	if (lockstep && cpu->open && cpu->spacers.level < SPACING_LEVEL_MAX) {
		cpu->spacers.level++;
		reopen_cpu(self, row->cpu);
	}
}

void cpu_counters_read(struct cpu_counters *self, struct frame *frame,
		       struct cpu_interval *interval)
{
	static const enum row_kind kinds[ACCOUNTING_CPU] = { ROW_IDLE, ROW_OUTSIDE, ROW_REMAINDER };
	struct accounting_sums buckets[ACCOUNTING_CPU] = { 0 };
	bool blind = false;

	*interval = (struct cpu_interval){ 0 };
	self->side = !self->side;
	memset(self->blind, 0, sizeof(self->blind));
	for (size_t number = 0; number < self->cpu_count; number++)
		if (is_chosen(self, number))
			read_cpu(self, (int)number, buckets, frame, interval);
	read_tasks(self, interval);
	if (needs_exits(self->plan))
		bpf_waits_read(&interval->waits, self->accounting, !self->side, self->task_max);
	for (size_t i = 0; i < frame->cpu_count; i++) {
		review_cpu(self, interval, frame->cpus[i]);
		blind |= frame->cpus[i]->partial;
	}
	pmus_free(&self->fresh_pmus);
	self->fresh_pmus = (struct pmus){ 0 };
	for (size_t i = 0; i < ACCOUNTING_CPU; i++) {
		if (buckets[i].cpu_ns)
			interval->buckets[i] =
				make_row(self, kinds[i], self->names[i], &buckets[i], blind);
	}
}
