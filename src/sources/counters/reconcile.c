#include "sources/counters/reconcile.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "pmtop/events/generic.h"

/* A CPU clock trails the counters by up to a scheduler tick, and /proc rounds down to ticks. */
#define TICK_SLACK_NS (20 * NS_PER_MS)

/*
 * What counters miss of an exit, of each page that it unmaps, of each that it frees, and of a
 * wakeup. doc/architecture.md has what was measured.
 */
#define EXIT_NS (500 * NS_PER_US)
#define UNMAP_NS 150
#define FREE_NS 800
#define WAKEUP_NS (20 * NS_PER_US)

/* A command's clock also has the part of its exec that frees the copy of pmtop. */
#define EXEC_NS (300 * NS_PER_US)
#define EXEC_MAX_NS (5 * NS_PER_MS)

/* The page faults that the kernel takes in an exec, those of a small program, and many more. */
#define EXEC_FAULTS 8
#define PROGRAM_FAULTS 30
#define MANY_FAULTS 500

static bool is_counted_clock(const struct plan *plan, size_t slot)
{
	return plan_counts(plan, slot) &&
	       generic_is_clock(plan->layout->set->events[plan->layout->slots[slot].event].spec);
}

/* The enabled time stays that of the counters, which is what other events are divided by. */
static void add_to_clocks(const struct plan *plan, struct row *row, uint64_t ns)
{
	for (size_t slot = 0; ns && slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		if (!reading_has_count(reading) || !is_counted_clock(plan, slot))
			continue;
		if (reading->status == STATUS_IDLE) {
			*reading = reading_make(ns, ns, ns);
			continue;
		}
		reading->raw += (uint64_t)((double)ns * reading_coverage(reading));
		reading->count += ns;
	}
}

/*
 * Returns the time that the counters missed, once it is more than noise. Where they are ahead, up
 * to `credit_ns` is set against later intervals; the rest is time that a hypervisor took.
 */
static uint64_t take_gap(int64_t *gap_ns, uint64_t counted_ns, uint64_t clock_ns,
			 uint64_t credit_ns)
{
	int64_t gap = MAX(*gap_ns + (int64_t)clock_ns - (int64_t)counted_ns, -(int64_t)credit_ns);
	bool matters = gap > (int64_t)(counted_ns / 50);

	*gap_ns = matters ? 0 : gap;
	return matters ? (uint64_t)gap : 0;
}

void reconcile_task(const struct plan *plan, struct row *row, uint64_t counted_ns,
		    uint64_t clock_ns, int64_t *gap_ns)
{
	uint64_t missed_ns =
		take_gap(gap_ns, counted_ns, clock_ns, TICK_SLACK_NS + counted_ns / 16);

	if (counted_ns)
		add_to_clocks(plan, row, missed_ns);
}

bool reconcile_task_falls_short(uint64_t counted_ns, uint64_t missed_ns)
{
	return missed_ns > TICK_SLACK_NS + counted_ns / 16;
}

/*
 * Page faults are in the accounts too, and so are context switches, which need privilege. These
 * also give the time of a plan that has no counters, for the children that the accounts lack.
 */
static void open_own(struct reconciler *self, const struct plan *plan, pid_t command)
{
	union perf_attr events[] = { probe_dummy(), probe_dummy() };
	struct group group = { .members = events, .count = plan->layout->user_only ? 1 : 2 };
	struct proc_stat stat;

	events[0].fields.config = PERF_COUNT_SW_PAGE_FAULTS;
	events[1].fields.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	events[0].fields.exclude_kernel = events[1].fields.exclude_kernel = plan->layout->user_only;
	if (group_open(&group, command, -1, GROUP_TREE, self->own))
		self->own[0] = self->own[1] = -1;
	else if (!proc_stat(command, 0, &stat))
		self->first.faults = stat.minor_faults + stat.major_faults;
}

void reconcile_start(struct reconciler *self, const struct plan *plan, pid_t command,
		     const struct tree_account *so_far)
{
	*self = (struct reconciler){ .first = *so_far,
				     .last = *so_far,
				     .attached = !command,
				     .gap_ns = -(int64_t)(command ? EXEC_NS : TICK_SLACK_NS),
				     .own = { -1, -1 } };
	if (command)
		open_own(self, plan, command);
	proc_machine(&self->machine_first);
	self->machine_last = self->machine_first;
}

void reconcile_end(struct reconciler *self)
{
	group_close(self->own, ARRAY_SIZE(self->own));
	self->own[0] = self->own[1] = -1;
}

/* Forks share their pages, and no more are freed than were faulted in. */
static uint64_t exits_ns(const struct tree_account *account, uint64_t tasks, uint64_t faults)
{
	uint64_t pages = tasks * (account->peak_rss_bytes / (uint64_t)getpagesize());

	return tasks * EXIT_NS + pages * UNMAP_NS + MIN(pages, faults) * FREE_NS;
}

/* No task takes longer to end than it took to set up. */
static uint64_t cap_by_work(const struct reconciler *self, uint64_t ns)
{
	uint64_t work_ns = self->counted_ns + MIN(15 * self->counted_ns, EXEC_MAX_NS);

	return MIN(ns, work_ns + (self->attached ? self->first.cpu_ns : 0));
}

/* What the accounts may still owe for earlier intervals. It comes in when their tasks next run. */
static uint64_t lag_ns(const struct reconciler *self, uint64_t counted_ns)
{
	uint64_t recent_ns = self->last_counted_ns + counted_ns;

	return recent_ns ? MIN(MIN(self->last.running * TICK_SLACK_NS, 2 * self->counted_ns),
			       recent_ns + 2 * TICK_SLACK_NS)
			 : 0;
}

/*
 * How many tasks started or slept is not known until the command ends. Neither was seen to cost
 * half as much as the time that was counted.
 */
static uint64_t interval_slack_ns(const struct reconciler *self, const struct tree_account *account,
				  uint64_t counted_ns, uint64_t forks)
{
	return cap_by_work(self, exits_ns(account, account->exits, UINT64_MAX)) +
	       (account->has_protected
			? MIN(exits_ns(account, forks, 0) + counted_ns / 16, counted_ns)
			: counted_ns);
}

/* Counters also run during interrupts, and while a hypervisor has taken the CPU. */
static bool is_ahead(uint64_t counted_ns, uint64_t accounted_ns, const struct tree_account *account,
		     uint64_t stolen_ns)
{
	return counted_ns > accounted_ns + accounted_ns / 50 + stolen_ns +
				    (1 + account->running) * TICK_SLACK_NS;
}

/* The clocks have been given the kernel's account, which is whole only for a launched command. */
static void mark_detached(const struct reconciler *self, const struct plan *plan, struct row *row,
			  bool saw_nothing)
{
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		if (!plan_counts(plan, slot) || !reading_has_count(reading) ||
		    (is_counted_clock(plan, slot) && !self->attached))
			continue;
		if (!is_counted_clock(plan, slot) &&
		    (saw_nothing || reading->status == STATUS_IDLE))
			*reading = (struct reading){ .status = STATUS_LOST };
		else
			reading->caveat = CAVEAT_DETACHED;
	}
}

static bool read_own(struct reconciler *self)
{
	size_t count = GROUP_WORDS + 1 + (self->own[1] >= 0);

	return self->own[0] >= 0 && perf_read(self->own[0], self->own_words, count) == (int)count;
}

/*
 * The page faults that the accounts have and the counters lack, beyond those of setting up each
 * program. `tasks` is of the whole machine, but a process sleeps as it ends, or is waited for.
 */
static uint64_t missed_faults(const struct reconciler *self, const struct tree_account *account,
			      uint64_t tasks)
{
	return subtract_capped(account->faults,
			       self->first.faults + self->own_words[GROUP_WORDS] +
				       EXEC_FAULTS * MIN(tasks, account->sleeps + 1));
}

/*
 * With kernel mode counted, the accounts have more faults only where the kernel takes them for a
 * task, as in an mlock, which costs no time that the counters miss; and more switches only in
 * exits.
 */
static bool own_fall_short(const struct reconciler *self, const struct tree_account *account,
			   uint64_t tasks, uint64_t missed_ns)
{
	uint64_t faults = missed_faults(self, account, tasks),
		 switches = self->own_words[GROUP_WORDS + 1];

	return self->own[1] >= 0 && self->own_words[GROUP_WORD_ENABLED] >= self->counted_ns / 2 &&
	       ((faults > MANY_FAULTS && missed_ns > faults * FREE_NS + EXIT_NS) ||
		account->switches >
			switches + switches / 100 + 16 + 4 * tasks + missed_ns / NS_PER_MS);
}

/*
 * At a command's end, its usage shows what was too little to see in any one interval. A hypervisor
 * can hold up any exit for milliseconds, so a short gap counts only if a program's faults are
 * missing.
 */
static bool run_falls_short(const struct reconciler *self, const struct tree_account *account)
{
	if (!account->ended || self->last.ended || self->detached)
		return false;

	uint64_t tasks = 1 + self->machine_last.forks - self->machine_first.forks,
		 missed_ns = subtract_capped(self->accounted_ns, self->counted_ns);
	uint64_t slack_ns = exits_ns(account, tasks, account->faults) +
			    account->sleeps * WAKEUP_NS +
			    self->counted_ns / (account->running ? 1 : 500);
	bool lacks_program = !self->own_words[GROUP_WORDS] ||
			     missed_faults(self, account, tasks) > PROGRAM_FAULTS;

	return missed_ns > cap_by_work(self, slack_ns) + (lacks_program ? 0 : TICK_SLACK_NS) ||
	       own_fall_short(self, account, tasks, missed_ns);
}

bool reconcile_interval(struct reconciler *self, const struct plan *plan, struct row *row,
			const struct tree_account *account)
{
	struct proc_machine before = self->machine_last;
	uint64_t counted_ns =
		read_own(self) && !plan->descriptors
			? subtract_capped(self->own_words[GROUP_WORD_ENABLED], self->counted_ns)
			: row->cpu_ns;
	uint64_t gained_ns =
		subtract_capped(account->cpu_ns, self->first.cpu_ns + self->accounted_ns);
	/* A child that is reaped during a reading may be in no account until the next one. */
	uint64_t missed_ns =
		take_gap(&self->gap_ns, counted_ns, gained_ns, TICK_SLACK_NS + counted_ns);
	uint64_t late_ns = lag_ns(self, counted_ns);

	if (proc_machine(&self->machine_last))
		self->machine_last = before;
	self->counted_ns += counted_ns;
	self->accounted_ns += gained_ns;
	self->last_counted_ns = counted_ns;
	self->missed_ns = missed_ns;
	self->all_missed_ns += missed_ns;
	row->cpu_ns = counted_ns;
	add_to_clocks(plan, row, missed_ns);
	if (((!account->ended || self->detached) &&
	     missed_ns > late_ns + interval_slack_ns(self, account, counted_ns,
						     self->machine_last.forks - before.forks)) ||
	    run_falls_short(self, account)) {
		mark_detached(self, plan, row, counted_ns < missed_ns / 32);
		self->detached = true;
	}
	/* A child that the kernel reaps takes with it what earlier readings of its clock gave. */
	if (account->ended && !self->last.ended)
		self->unwaited =
			is_ahead(self->counted_ns + self->all_missed_ns,
				 subtract_capped(account->cpu_ns, self->first.cpu_ns), account,
				 self->machine_last.stolen_ns - self->machine_first.stolen_ns);
	self->last = *account;
	return is_ahead(counted_ns, gained_ns, account,
			self->machine_last.stolen_ns - before.stolen_ns);
}

/* The counter in /proc that counts the same as a slot, in every mode; or none. */
static enum proc_counter equal_in_proc(const struct plan *plan, size_t slot)
{
	size_t event = plan->layout->slots[slot].event;
	const struct generic_event *generic = generic_find(plan->layout->set->events[event].spec);

	if (!plan_counts(plan, slot))
		return plan->procs[slot];
	if (!generic || generic->type != PERF_TYPE_SOFTWARE ||
	    plan->layout->events[event].scope != SCOPE_ALL)
		return PROC_NONE;
	return generic->config == PERF_COUNT_SW_PAGE_FAULTS	   ? PROC_FAULTS
	       : generic->config == PERF_COUNT_SW_PAGE_FAULTS_MIN  ? PROC_MINOR_FAULTS
	       : generic->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ  ? PROC_MAJOR_FAULTS
	       : generic->config == PERF_COUNT_SW_CONTEXT_SWITCHES ? PROC_SWITCHES
								   : PROC_NONE;
}

/* Returns -1 if the usage lacks the slot's event. */
static int64_t usage_count(const struct child_usage *usage, const struct plan *plan, size_t slot)
{
	const struct {
		enum proc_counter counter;
		enum account account;
		uint64_t count;
	} known[] = {
		{ PROC_CPU_TIME, 0, usage->cpu_ns },
		{ PROC_FAULTS, 0, usage->minor_faults + usage->major_faults },
		{ PROC_MINOR_FAULTS, 0, usage->minor_faults },
		{ PROC_MAJOR_FAULTS, 0, usage->major_faults },
		{ PROC_SWITCHES, 0, usage->voluntary + usage->involuntary },
		{ 0, ACCOUNT_VOLUNTARY, usage->voluntary },
		{ 0, ACCOUNT_INVOLUNTARY, usage->involuntary },
		{ 0, ACCOUNT_READ_BYTES, usage->read_bytes },
		{ 0, ACCOUNT_WRITE_BYTES, usage->write_bytes },
		{ 0, ACCOUNT_USER_TIME, usage->user_ns },
		{ 0, ACCOUNT_SYSTEM_TIME, usage->cpu_ns - usage->user_ns },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].counter == equal_in_proc(plan, slot) &&
		    known[i].account == layout_account(plan->layout, slot))
			return (int64_t)known[i].count;
	return -1;
}

enum caveat reconcile_usage_caveat(const struct reconciler *self, bool survivors)
{
	return survivors ? CAVEAT_SURVIVORS : self->unwaited ? CAVEAT_UNWAITED : CAVEAT_NONE;
}

/* Whether tasks were seen to do more than the usage has. User and system time are too rough. */
static bool usage_lacks(const struct row *row, enum account account, uint64_t seen, uint64_t used,
			const struct child_usage *usage)
{
	if (account == ACCOUNT_USER_TIME || account == ACCOUNT_SYSTEM_TIME)
		return seen > used && row->cpu_ns > usage->cpu_ns + usage->cpu_ns / 100 + NS_PER_MS;
	return seen > used + used / 100;
}

void reconcile_run(const struct reconciler *self, const struct plan *plan, struct row *row,
		   const struct child_usage *usage, bool survivors)
{
	enum caveat caveat = reconcile_usage_caveat(self, survivors);

	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];
		int64_t used = usage_count(usage, plan, slot);

		if (plan_counts(plan, slot) && self->detached && reading->status == STATUS_OK &&
		    !is_counted_clock(plan, slot))
			reading->caveat = CAVEAT_DETACHED;
		if (used < 0 || (plan_counts(plan, slot) && (!self->detached || caveat)))
			continue;

		bool lacks = usage_lacks(row, layout_account(plan->layout, slot), reading->count,
					 (uint64_t)used, usage);
		uint64_t covered_ns = MAX(usage->cpu_ns, lacks ? reading->running_ns : 0);

		*reading = reading_make(lacks ? reading->count : (uint64_t)used, covered_ns,
					covered_ns);
		reading->caveat = caveat ? caveat : lacks ? CAVEAT_UNWAITED : CAVEAT_NONE;
	}
}
