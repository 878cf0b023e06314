#include "sources/sampler/off_cpu.h"

#include <fnmatch.h>
#include <utlist.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/proc.h"
#include "pmtop/model/stack_pruning.h"
#include "sources/sampler/profile_target.h"

/*
 * A sampled wait stands for `period` waits, unless it would then weigh more than this share of all
 * the time so far, or than the limit. Such long waits are too few to estimate, so each counts for
 * its own time, with a stack or without.
 */
#define SCALED_SHARE_MAX 25
#define SCALED_MAX_NS NS_PER_S

#define PERIOD_MIN 6 /* other than 1. Then 5 and 7 take turns, as many loops are of 2 or 3 */
#define THREAD_IDS (4 << 20) /* the kernel's limit */

#define RECENT_SAMPLES_MIN 50
#define RECENT_SAMPLES_MAX 2000

/* A sample and the record of the same switch are closer together than this. */
#define SAME_SWITCH_NS NS_PER_MS

/* A younger wait would mostly be over before its stack had been read. */
#define WAIT_AGE_MIN_NS (2 * NS_PER_MS)

/* A wait may become long, and end, before it is next looked at. */
#define LOOK_AHEAD_NS (50 * NS_PER_MS)

/* The clock of a thread that runs has moved after this long. */
#define TICK_MAX_NS (50 * NS_PER_MS)

/* The rate of switches is judged over at least the first, and must stay low for the second. */
#define WINDOW_MIN_NS (20 * NS_PER_MS)
#define WINDOW_NS NS_PER_S

struct sleeper {
	pid_t tid, pid;
	uint64_t since, period;
	uint64_t added_until; /* by off_cpu_flush(); or 0 */
	bool checked, doubted;
	uint64_t certain_until; /* if it is doubted; or 0 */
	bool sampled;
	bool unseen;  /* no record told of its start */
	bool may_run; /* it was runnable then, with this CPU time */
	uint64_t cpu_ns;
	struct stack_frame **frames; /* from the leaf to the command; or NULL */
	size_t count;
	uint64_t read_at;	     /* of a stack that is no sample */
	struct sleeper *prev, *next; /* among the stackless; prev is NULL otherwise */
	UT_hash_handle hh;
};

static bool was_sampled(const struct off_cpu *self, pid_t tid)
{
	return self->sampled && self->sampled[(unsigned)tid % THREAD_IDS / 8] >> (tid & 7) & 1;
}

static void set_sampled(struct off_cpu *self, pid_t tid, bool sampled)
{
	if (sampled == was_sampled(self, tid))
		return;
	if (!self->sampled)
		self->sampled = xcalloc(THREAD_IDS / 8, 1);
	self->sampled[(unsigned)tid % THREAD_IDS / 8] ^= (uint8_t)(1 << (tid & 7));
}

static struct sleeper *find(const struct off_cpu *self, pid_t tid)
{
	struct sleeper *sleeper;

	HASH_FIND_INT(self->sleepers, &tid, sleeper);
	return sleeper;
}

static void drop_stack(struct sleeper *sleeper)
{
	while (sleeper->count)
		stack_frame_unref(sleeper->frames[--sleeper->count]);
	free(sleeper->frames);
	sleeper->frames = NULL;
}

static void stop_awaiting_stack(struct off_cpu *self, struct sleeper *sleeper)
{
	if (sleeper->prev)
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist */
		DL_DELETE(self->stackless, sleeper);
	sleeper->prev = NULL;
}

static void forget(struct off_cpu *self, struct sleeper *sleeper)
{
	if (!sleeper)
		return;
	HASH_DEL(self->sleepers, sleeper); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	stop_awaiting_stack(self, sleeper);
	drop_stack(sleeper);
	free(sleeper);
}

void off_cpu_free(struct off_cpu *self)
{
	while (self->sleepers)
		forget(self, self->sleepers);
	free(self->sampled);
}

static uint32_t unsampled_node(struct off_cpu *self, const struct sleeper *sleeper)
{
	struct process *process = processes_get(self->processes, sleeper->pid);

	struct stack_frame *mark = stack_frame_intern(self->stacks->frames, SYMBOL_UNSAMPLED, "");
	uint32_t node = stack_table_child(
		self->stacks,
		stack_table_child(self->stacks, 0,
				  process_stack_root(self->processes, process, sleeper->tid)),
		mark);

	stack_frame_unref(mark);
	return node;
}

static bool is_long(const struct off_cpu *self, const struct sleeper *sleeper, uint64_t now)
{
	uint64_t limit_ns = MIN(self->added_ns / SCALED_SHARE_MAX, SCALED_MAX_NS);

	return sleeper->period == 1 ||
	       subtract_capped(now, sleeper->since) > limit_ns / sleeper->period;
}

/*
 * How many waits a short one with a sample stands for. That is about the period. But taking samples
 * lengthens the waits around them, so the time of all recent waits is the better guide.
 */
static double weigh_short_wait(struct short_waits *recent, const struct sleeper *sleeper,
			       uint64_t ns)
{
	if (recent->period != sleeper->period)
		*recent = (struct short_waits){ .period = sleeper->period };
	if (recent->samples == RECENT_SAMPLES_MAX)
		*recent = (struct short_waits){ recent->period, recent->samples / 2,
						recent->all_ns / 2, recent->sampled_ns / 2 };

	double factor = recent->samples < RECENT_SAMPLES_MIN
				? (double)recent->period
				: (double)recent->all_ns / (double)MAX(recent->sampled_ns, 1);

	recent->all_ns += ns;
	recent->sampled_ns += sleeper->sampled ? ns : 0;
	recent->samples += sleeper->sampled;
	return MIN(factor, 2 * (double)recent->period);
}

static void add_time(struct off_cpu *self, const struct sleeper *sleeper, uint64_t now)
{
	if (!sleeper->sampled && target_filters(self->processes->target) &&
	    !process_is_in_target(self->processes, processes_get(self->processes, sleeper->pid)))
		return;

	uint64_t ns = subtract_capped(now, MAX(sleeper->since, sleeper->added_until));
	/* A thread with events of its own has no sample in its first period, and may end in it. */
	bool scaled = !is_long(self, sleeper, now) &&
		      (!self->by_thread || was_sampled(self, sleeper->tid));

	/* Idle threads must not let the waits of a busy one be scaled up further. */
	self->added_ns += sleeper->unseen ? 0 : ns;
	if (scaled) {
		ns = (uint64_t)((double)ns * weigh_short_wait(&self->recent, sleeper, ns));
		if (!sleeper->sampled)
			return;
	}
	stack_pruning_make_room(self->stacks);

	uint32_t node = sleeper->count ? 0 : unsampled_node(self, sleeper);

	for (size_t i = sleeper->count; i--;)
		node = stack_table_child(self->stacks, node, sleeper->frames[i]);
	sample_sum_add(stack_table_sums(self->stacks, node),
		       (struct sample_sum){ sleeper->count && !sleeper->added_until, (int64_t)ns });
}

/* For a wait whose end had no record. */
static void give_up(struct off_cpu *self, struct sleeper *sleeper)
{
	if (sleeper && sleeper->certain_until > MAX(sleeper->since, sleeper->added_until) &&
	    is_long(self, sleeper, sleeper->certain_until))
		add_time(self, sleeper, sleeper->certain_until);
	forget(self, sleeper);
}

static struct sleeper *start_wait(struct off_cpu *self, const struct perf_record *record)
{
	struct sleeper *sleeper = xcalloc(1, sizeof(*sleeper));

	give_up(self, find(self, record->tid));
	sleeper->tid = record->tid;
	sleeper->pid = record->pid;
	sleeper->since = record->time;
	sleeper->period = self->period;
	HASH_ADD_INT(self->sleepers, tid, sleeper);
	return sleeper;
}

static struct sleeper *start_stackless_wait(struct off_cpu *self, const struct perf_record *record)
{
	struct sleeper *sleeper = start_wait(self, record);

	DL_APPEND(self->stackless, sleeper);
	return sleeper;
}

/* Every stack ends in these, so they say nothing. */
static bool is_scheduler(const struct stack_frame *name)
{
	static const char *const patterns[] = { "__schedule",	    "schedule",
						"schedule_timeout", "schedule_hrtimeout*",
						"context_switch",   "prepare_task_switch",
						"*perf_*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], name->symbol, 0) == 0)
			return text_equal(name->object, OBJECT_KERNEL_NAME);
	return false;
}

void off_cpu_add_sample(struct off_cpu *self, const struct perf_record *sample,
			const struct named_stack *stack)
{
	size_t first = 0;

	if (sample->tid <= 0)
		return;
	set_sampled(self, sample->tid, true);
	while (first + 1 < stack->count && is_scheduler(stack_frame_meaning(stack->frames[first])))
		first++;

	struct sleeper *sleeper = start_wait(self, sample);

	sleeper->sampled = true;
	sleeper->frames = xresize(NULL, stack->count - first, sizeof(struct stack_frame *));
	while (first < stack->count)
		sleeper->frames[sleeper->count++] = stack_frame_ref(stack->frames[first++]);
}

void off_cpu_add_switch(struct off_cpu *self, const struct perf_record *record)
{
	struct sleeper *sleeper = find(self, record->tid);

	if (record->kind == RECORD_SWITCH_OUT) {
		self->switches++;
		/* The time of copying a stack is no part of the wait, and is longer than many. */
		if (sleeper && sleeper->sampled && record->time <= sleeper->since + SAME_SWITCH_NS)
			sleeper->since = record->time;
		else
			start_stackless_wait(self, record);
	} else if (sleeper) {
		/* What was read after it had woken is the stack of a later wait. */
		if (record->time < sleeper->read_at)
			drop_stack(sleeper);
		/* Across a loss of records it may be many waits, and must not be scaled up. */
		if (!sleeper->doubted || is_long(self, sleeper, record->time))
			add_time(self, sleeper, record->time);
		forget(self, sleeper);
	}
}

void off_cpu_add_thread(struct off_cpu *self, pid_t tid)
{
	set_sampled(self, tid, false);
	forget(self, find(self, tid));
}

void off_cpu_add_unseen(struct off_cpu *self, pid_t pid, pid_t tid, uint64_t since)
{
	struct proc_stat stat;

	if (find(self, tid) || proc_stat(pid, tid, &stat) || proc_stat_has_exited(&stat, true))
		return;

	struct sleeper *sleeper = start_stackless_wait(
		self, &(struct perf_record){ .pid = pid, .tid = tid, .time = since });

	sleeper->unseen = true;
	sleeper->period = 1;
	sleeper->may_run = stat.state == 'R';
	if (sleeper->may_run) {
		stop_awaiting_stack(self, sleeper);
		proc_cpu_time(pid, tid, &sleeper->cpu_ns);
	}
}

static bool is_young(const struct sleeper *sleeper, uint64_t now)
{
	return !sleeper->unseen && now < sleeper->since + WAIT_AGE_MIN_NS;
}

bool off_cpu_take_stackless(struct off_cpu *self, uint64_t now, bool all,
			    struct profile_task *thread)
{
	struct sleeper *oldest = self->stackless;

	if (!oldest || is_young(oldest, now) ||
	    (!all && !is_long(self, oldest, now + LOOK_AHEAD_NS)))
		return false;
	*thread = (struct profile_task){ .pid = oldest->pid, .tid = oldest->tid };
	stop_awaiting_stack(self, oldest);
	return true;
}

void off_cpu_give_stack(struct off_cpu *self, pid_t tid, struct stack_frame **frames, size_t count,
			uint64_t read_at)
{
	struct sleeper *sleeper = find(self, tid);

	sleeper->frames = frames;
	sleeper->count = count;
	sleeper->read_at = read_at;
}

void off_cpu_note_lost_records(struct off_cpu *self, uint64_t whole_until)
{
	self->losses++;
	for (struct sleeper *sleeper = self->sleepers; sleeper; sleeper = sleeper->hh.next) {
		if (!sleeper->doubted && !sleeper->may_run)
			sleeper->certain_until = whole_until;
		sleeper->checked = false;
		sleeper->doubted = true;
	}
}

/* A thread that exits is switched out too. Once is enough to look, as a sleeper can't exit. */
static bool still_waits(struct sleeper *sleeper)
{
	struct proc_stat stat;

	if (!sleeper->checked)
		sleeper->checked = !proc_stat(sleeper->pid, sleeper->tid, &stat) &&
				   !proc_stat_has_exited(&stat, true) &&
				   !(sleeper->doubted && stat.state == 'R');
	return sleeper->checked;
}

/* With no record since, it has either run all the time or not at all. */
static bool has_had_no_cpu(const struct sleeper *sleeper, uint64_t now)
{
	uint64_t cpu_ns;

	return now > sleeper->since + TICK_MAX_NS &&
	       !proc_cpu_time(sleeper->pid, sleeper->tid, &cpu_ns) && cpu_ns == sleeper->cpu_ns;
}

/* Which waits go on at this moment has nothing to do with which were sampled, so none is scaled. */
void off_cpu_flush(struct off_cpu *self, uint64_t now)
{
	for (struct sleeper *sleeper = self->sleepers, *next; sleeper; sleeper = next) {
		next = sleeper->hh.next;
		if ((is_young(sleeper, now) && !(sleeper->sampled && sleeper->period == 1)) ||
		    (sleeper->may_run && !has_had_no_cpu(sleeper, now)))
			continue;
		if (still_waits(sleeper)) {
			sleeper->period = 1;
			add_time(self, sleeper, now);
			sleeper->added_until = now;
		} else {
			give_up(self, sleeper);
		}
	}
}

uint64_t off_cpu_choose_period(struct off_cpu *self, struct profile_rate rate, uint64_t now,
			       bool overflowed)
{
	uint64_t window_ns = now - self->counted_since;

	if (window_ns < WINDOW_MIN_NS)
		return rate.period;

	/* A short burst may take as many samples as a tenth of the window does. */
	uint64_t needed =
		(uint64_t)((double)self->switches / to_seconds(MAX(window_ns, WINDOW_NS / 10)) /
			   (double)rate.frequency) +
		1;
	bool raises = overflowed || needed > 2 * rate.period,
	     lowers = window_ns >= WINDOW_NS && needed <= rate.period / 3;

	if (raises || window_ns >= WINDOW_NS) {
		self->switches = 0;
		self->counted_since = now;
	}
	if (overflowed)
		needed = MAX(needed, MIN(4 * rate.period, UINT32_MAX));
	return !raises && !lowers ? rate.period : needed > 1 ? MAX(needed, PERIOD_MIN) : 1;
}
