#include "pmtop/pertask/reconcile.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "pmtop/model/generic.h"

/* A CPU clock trails the counters by up to a scheduler tick, and /proc rounds down to ticks. */
#define TICK_SLACK_NS (20 * NS_PER_MS)

/* What counters miss of an exit, of freeing a page then, and of a wakeup: thrice what was seen. */
#define EXIT_NS (500 * NS_PER_US)
#define PAGE_NS 250
#define WAKEUP_NS (20 * NS_PER_US)

/* A command's clock also has the part of its exec that frees the copy of pmtop. */
#define EXEC_NS (300 * NS_PER_US)
#define EXEC_MAX_NS (5 * NS_PER_MS)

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

/* Without any counter, nothing would show the children that the accounts lack. */
static int open_clock(pid_t command)
{
	union perf_attr dummy = probe_dummy();
	int fd;

	return group_open(&(struct group){ .members = &dummy, .count = 1 }, command, -1, GROUP_TREE,
			  &fd)
		       ? -1
		       : fd;
}

void reconcile_start(struct reconciler *self, const struct plan *plan, pid_t command,
		     const struct tree_account *so_far)
{
	*self = (struct reconciler){ .first = *so_far,
				     .last = *so_far,
				     .attached = !command,
				     .gap_ns = -(int64_t)(command ? EXEC_NS : TICK_SLACK_NS),
				     .clock = command && !plan->descriptors ? open_clock(command)
									    : -1 };
	proc_machine(&self->machine_first);
	self->machine_last = self->machine_first;
}

void reconcile_end(struct reconciler *self)
{
	perf_close(self->clock);
	self->clock = -1;
}

static uint64_t exit_cost_ns(uint64_t peak_rss_bytes)
{
	return EXIT_NS + peak_rss_bytes / (uint64_t)getpagesize() * PAGE_NS;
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
	uint64_t exit_ns = exit_cost_ns(account->peak_rss_bytes);

	return cap_by_work(self, account->exits * exit_ns) +
	       (account->has_protected ? MIN(forks * exit_ns + counted_ns / 16, counted_ns)
				       : counted_ns);
}

static uint64_t run_slack_ns(const struct reconciler *self, const struct tree_account *account)
{
	uint64_t tasks = 1 + self->machine_last.forks - self->machine_first.forks;

	return cap_by_work(self, tasks * exit_cost_ns(account->peak_rss_bytes) +
					 account->sleeps * WAKEUP_NS +
					 self->counted_ns / (account->running ? 1 : 50));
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

static uint64_t read_clock(const struct reconciler *self)
{
	uint64_t words[GROUP_WORDS + 1];

	return perf_read(self->clock, words, ARRAY_SIZE(words)) == (int)ARRAY_SIZE(words)
		       ? subtract_capped(words[GROUP_WORD_ENABLED], self->counted_ns)
		       : 0;
}

/* At a command's end, its usage shows what was too little to see in any one interval. */
static bool run_falls_short(const struct reconciler *self, const struct tree_account *account)
{
	return account->ended && !self->last.ended && !self->detached &&
	       self->accounted_ns > self->counted_ns + run_slack_ns(self, account);
}

bool reconcile_interval(struct reconciler *self, const struct plan *plan, struct row *row,
			const struct tree_account *account)
{
	struct proc_machine before = self->machine_last;
	uint64_t counted_ns = self->clock < 0 ? row->cpu_ns : read_clock(self);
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
	if (missed_ns > late_ns + interval_slack_ns(self, account, counted_ns,
						    self->machine_last.forks - before.forks) ||
	    run_falls_short(self, account)) {
		mark_detached(self, plan, row, counted_ns < missed_ns / 32);
		self->detached = true;
	}
	if (account->ended && !self->last.ended)
		self->unwaited = is_ahead(
			self->counted_ns + self->all_missed_ns, self->accounted_ns, account,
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

		*reading = reading_make(lacks ? reading->count : (uint64_t)used, usage->cpu_ns,
					usage->cpu_ns);
		reading->caveat = caveat ? caveat : lacks ? CAVEAT_UNWAITED : CAVEAT_NONE;
	}
}
