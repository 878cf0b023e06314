#include "sources/sampler/sampling_events.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "sources/counters/deltas.h"
#include "sources/counters/open_threads.h"

enum {
	WORD_VALUE,
	WORD_ENABLED,
	WORD_RUNNING,
	WORD_LOST,
	WORD_COUNT
};

struct sums {
	uint64_t *words;       /* laid out for deltas_accumulate() */
	uint64_t cpu_ns, lost; /* the first is of tasks only */
};

struct sampling_events {
	const struct plan *plan;
	const struct cpu_rings *rings;
	const struct sampling_periods *periods;
	bool counts_lost;
	bool on_cpus, shares_cpus; /* all groups are on CPUs; or those that suit that */
	unsigned turn, turns;
	struct open_event *events; /* by id, as the kernel's ids only increase */
	size_t event_count;
	struct sums closed;   /* what the events that are no longer open had counted */
	struct sums reported; /* what all had counted at the last restart */

	/* Of the process that is being opened. */
	pid_t pid;
	enum group_mode mode;
	enum event_part part;
	size_t first_event;
};

static bool is_in_part(const struct sampling_events *self, const struct group *group,
		       enum event_part part)
{
	if (part == PART_UNINHERITED)
		return !group_can_inherit(group);
	return part == PART_ALL ||
	       sampling_periods_suit_cpus(self->periods, group) == (part == PART_FOR_CPUS);
}

static void conform(const struct sampling_events *self, struct perf_event_attr *attr)
{
	cpu_rings_conform(self->rings, attr);
	attr->exclude_idle |= self->pid < 0 && perf_is_clock(attr);
	/* Avoid PERF_FORMAT_GROUP: it gives the lost count of one inherited copy, not the sum. */
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			    (self->counts_lost ? PERF_FORMAT_LOST_RECORDS : 0);
}

static void track(const struct sampling_events *self, struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->context_switch = self->periods->off_cpu;
}

/* Takes over the descriptor. `ring` is NULL for an event that writes no records. */
static int add_event(struct sampling_events *self, struct open_event event,
		     const struct cpu_ring *ring)
{
	int result = perf_id(event.fd, &event.id);

	if (result)
		perf_close(event.fd);
	else
		APPEND(self->events, self->event_count, event);
	return result || !ring ? result : perf_redirect(event.fd, ring->fd);
}

/*
 * `event` describes the leader. No event has PERF_SAMPLE_PERIOD, with which software events would
 * take a sample at every occurrence.
 */
static int open_group(struct sampling_events *self, struct open_event event,
		      const struct cpu_ring *ring, bool tracks)
{
	struct group group = group_copy(event.group);
	bool rests =
		sampling_periods_take_turns(self->periods, event.group) && event.turn != self->turn;
	int fds[GROUP_MEMBERS_MAX];

	for (size_t i = 0; i < group.count; i++) {
		group.members[i].fields.freq = 0;
		group.members[i].fields.sample_period =
			sampling_periods_of(self->periods, event.group, i, event.turn);
		conform(self, &group.members[i].fields);
	}
	if (tracks)
		track(self, &group.members[0].fields);

	int result =
		group_open(&group, event.tid, ring->cpu,
			   rests && self->mode == GROUP_TREE ? GROUP_DESCENDANTS : self->mode, fds);

	if (!result && rests)
		perf_disable(fds[0]);
	for (size_t i = 0, opened = result ? 0 : group.count; i < opened; i++) {
		event.fd = fds[i];
		event.member = i;
		event.period = group.members[i].fields.sample_period;

		int added = add_event(self, event, ring);

		result = result ? result : added;
	}
	group_free(&group);
	return result;
}

/* `ring` is NULL for every CPU. */
static int open_dummy(struct sampling_events *self, pid_t tid, const struct cpu_ring *ring,
		      enum event_role role)
{
	union perf_attr dummy = probe_dummy();
	struct open_event event = {
		.pid = self->pid, .tid = tid, .role = role, .part = self->part
	};

	dummy.fields.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (role == ROLE_TRACKER) {
		conform(self, &dummy.fields);
		track(self, &dummy.fields);
	}

	int result = group_open(&(struct group){ .members = &dummy, .count = 1 }, tid,
				ring ? ring->cpu : -1,
				role == ROLE_ANCHOR ? GROUP_ALONE : self->mode, &event.fd);

	return result ? result : add_event(self, event, role == ROLE_TRACKER ? ring : NULL);
}

/* The other records come with the first group that is always on, and that every new task gets. */
static int open_groups(struct sampling_events *self, pid_t tid, const struct cpu_ring *ring)
{
	const struct plan *plan = self->plan;
	bool tracked = self->part == PART_FOR_TASKS || self->part == PART_UNINHERITED;
	struct open_event event = { .pid = self->pid, .tid = tid, .part = self->part };
	int result = 0;

	for (event.group = plan->groups; !result && event.group < plan->groups + plan->group_count;
	     event.words += GROUP_WORDS + event.group++->count) {
		if (!pmu_counts_on(event.group->pmu, ring->cpu) ||
		    !is_in_part(self, event.group, self->part))
			continue;

		bool turns = sampling_periods_take_turns(self->periods, event.group),
		     tracks = !tracked && !turns && group_can_inherit(event.group);

		for (event.turn = 0; !result && event.turn <= turns; event.turn++)
			result = open_group(self, event, ring, tracks);
		tracked |= tracks;
	}
	return result || tracked ? result : open_dummy(self, tid, ring, ROLE_TRACKER);
}

static int open_thread(pid_t tid, void *context)
{
	struct sampling_events *self = context;
	/*
	 * The anchor is an event that is not inherited. It stops the kernel from swapping this
	 * thread's events with a child's inherited copies, which a rate change can't reach.
	 */
	int result = open_dummy(self, tid, NULL, ROLE_ANCHOR);

	result = result ? result : open_dummy(self, tid, NULL, ROLE_CPU_TIME);
	for (size_t i = 0; !result && i < self->rings->count; i++)
		result = open_groups(self, tid, &self->rings->items[i]);
	return result;
}

/* An event tied to one CPU has no useful enabled time of its own. */
static void add_enabled_time(const struct sampling_events *self, enum event_part part, uint64_t ns,
			     uint64_t *words)
{
	const struct plan *plan = self->plan;

	for (size_t g = 0; g < plan->group_count; words += GROUP_WORDS + plan->groups[g++].count)
		words[GROUP_WORD_ENABLED] += is_in_part(self, &plan->groups[g], part) ? ns : 0;
}

static void add_counts(const struct sampling_events *self, const struct open_event *event,
		       struct sums *sums)
{
	uint64_t words[WORD_COUNT] = { 0 };

	if (event->fd < 0 || event->role == ROLE_ANCHOR ||
	    perf_read(event->fd, words, WORD_COUNT) <= WORD_RUNNING)
		return;
	sums->lost += words[WORD_LOST];
	if (event->role == ROLE_CPU_TIME) {
		sums->cpu_ns += event->pid > 0 ? words[WORD_ENABLED] : 0;
		add_enabled_time(self, event->part, words[WORD_ENABLED], sums->words);
	}
	if (event->role != ROLE_SAMPLING)
		return;
	sums->words[event->words + GROUP_WORDS + event->member] += words[WORD_VALUE];
	if (!event->member)
		sums->words[event->words + GROUP_WORD_RUNNING] += words[WORD_RUNNING];
}

static bool is_chosen(pid_t pid, pid_t choice)
{
	return choice == EVERY_TASK ? pid > 0 : pid == choice;
}

/* Leaders are closed last, or each of their siblings would briefly become a group. */
static void close_from(struct sampling_events *self, size_t first, pid_t pid)
{
	for (size_t i = first; i < self->event_count; i++)
		if (is_chosen(self->events[i].pid, pid))
			add_counts(self, &self->events[i], &self->closed);
	for (size_t i = self->event_count; i-- > first;) {
		if (is_chosen(self->events[i].pid, pid)) {
			perf_close(self->events[i].fd);
			self->events[i].fd = -1;
		}
	}
}

void sampling_events_close(struct sampling_events *self, pid_t pid)
{
	close_from(self, 0, pid);
}

void sampling_events_forget_closed(struct sampling_events *self)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->event_count; i++)
		if (self->events[i].fd >= 0)
			self->events[kept++] = self->events[i];
	self->event_count = kept;
}

static int start_over(UNUSED size_t threads, void *context)
{
	struct sampling_events *self = context;

	close_from(self, self->first_event, EVERY_TASK);
	return 0;
}

int sampling_events_open_task(struct sampling_events *self, const struct profile_task *task,
			      enum group_mode mode, bool *raced)
{
	self->pid = task->pid;
	self->mode = mode;
	self->part = self->shares_cpus ? PART_FOR_TASKS : PART_ALL;
	self->first_event = self->event_count;
	*raced = false;

	int result =
		task->tid ? open_thread(task->tid, self)
			  : threads_open(task->pid, true,
					 &(struct thread_visitor){ start_over, open_thread, self },
					 raced);

	if (result)
		start_over(0, self);
	return result;
}

int sampling_events_open_uninherited(struct sampling_events *self, pid_t tid)
{
	int result = 0;

	self->pid = tid;
	self->mode = GROUP_ALONE;
	self->part = PART_UNINHERITED;
	for (size_t i = 0; !result && i < self->rings->count; i++)
		result = open_groups(self, tid, &self->rings->items[i]);
	return result;
}

static int open_cpus(struct sampling_events *self, enum event_part part)
{
	int result = 0;

	self->pid = EVERY_CPU;
	self->mode = GROUP_ALONE;
	self->part = part;
	for (size_t i = 0; !result && i < self->rings->count; i++) {
		result = open_dummy(self, -1, &self->rings->items[i], ROLE_CPU_TIME);
		result = result ? result : open_groups(self, -1, &self->rings->items[i]);
	}
	if (result)
		sampling_events_close(self, EVERY_CPU);
	return result;
}

int sampling_events_open_cpus(struct sampling_events *self)
{
	int result = open_cpus(self, PART_ALL);

	self->on_cpus = !result;
	return result;
}

/* Opening and closing take time, in which both kinds of event would sample the same thread. */
static void hand_over_to_cpus(struct sampling_events *self)
{
	uint64_t now = clock_now();

	for (struct open_event *event = self->events; event < self->events + self->event_count;
	     event++)
		if (event->fd >= 0 && event->role == ROLE_SAMPLING &&
		    is_in_part(self, event->group, PART_FOR_CPUS))
			event->handed_over_at = now;
}

static bool was_in_charge(const struct open_event *event, uint64_t time)
{
	return !event->handed_over_at ||
	       (time >= event->handed_over_at) == (event->pid == EVERY_CPU);
}

bool sampling_events_share_cpus(struct sampling_events *self)
{
	bool any = false;

	for (size_t g = 0; g < self->plan->group_count; g++)
		any |= is_in_part(self, &self->plan->groups[g], PART_FOR_CPUS);
	self->shares_cpus = any && !open_cpus(self, PART_FOR_CPUS);
	if (self->shares_cpus)
		hand_over_to_cpus(self);
	return self->shares_cpus;
}

bool sampling_events_count_cpus(const struct sampling_events *self, size_t slot)
{
	const struct plan *plan = self->plan;

	for (size_t g = 0; self->shares_cpus && g < plan->group_count; g++)
		for (size_t i = 0; i < plan->groups[g].output_count; i++)
			if (plan->groups[g].outputs[i].slot == slot)
				return is_in_part(self, &plan->groups[g], PART_FOR_CPUS);
	return self->on_cpus;
}

struct sampling_events *sampling_events_new(const struct plan *plan, const struct cpu_rings *rings,
					    const struct sampling_periods *periods)
{
	struct sampling_events *self = xcalloc(1, sizeof(*self));
	union perf_attr trial = probe_dummy();

	trial.fields.read_format = PERF_FORMAT_LOST_RECORDS;
	*self = (struct sampling_events){ .plan = plan,
					  .rings = rings,
					  .periods = periods,
					  .counts_lost = probe_open(&trial, 0, -1) == 0,
					  .closed.words =
						  xcalloc(deltas_words(plan), sizeof(uint64_t)),
					  .reported.words =
						  xcalloc(deltas_words(plan), sizeof(uint64_t)) };
	return self;
}

void sampling_events_free(struct sampling_events *self)
{
	if (!self)
		return;
	close_from(self, 0, EVERY_TASK);
	close_from(self, 0, EVERY_CPU);
	free(self->events);
	free(self->closed.words);
	free(self->reported.words);
	free(self);
}

static int compare_ids(const void *id, const void *event)
{
	return COMPARE(*(const uint64_t *)id, ((const struct open_event *)event)->id);
}

const struct open_event *sampling_events_find(const struct sampling_events *self,
					      const struct perf_record *record)
{
	if (record->kind != RECORD_SAMPLE || !self->event_count)
		return NULL;

	const struct open_event *event =
		bsearch(&record->id, self->events, self->event_count, sizeof(*event), compare_ids);

	return event && event->role == ROLE_SAMPLING && was_in_charge(event, record->time) ? event
											   : NULL;
}

/* A sample counts for each slot that its event is part of. An event can be subtracted from one. */
void open_event_weigh(const struct open_event *event, const struct plan *plan, uint64_t time,
		      struct sample_sum *weights)
{
	const struct layout *layout = plan->layout;
	const struct group *group = event->group;
	int type = layout->core_count ? plan_core_type(plan, group) : -1;
	uint64_t period = time < event->changed_at ? event->earlier_period : event->period;

	memset(weights, 0, profile_counts_length(layout) * sizeof(*weights));
	for (size_t i = 0; i < group->output_count; i++) {
		const struct group_output *output = &group->outputs[i];
		struct sample_sum sample = { output->sign > 0,
					     output->sign * (int64_t)MIN(period, INT64_MAX) };

		if (output->member != event->member)
			continue;
		sample_sum_add(&weights[output->slot], sample);
		if (type >= 0)
			sample_sum_add(
				&weights[profile_core_index(layout, output->slot, (size_t)type)],
				sample);
	}
}

bool sampling_events_are_open_on(const struct sampling_events *self, pid_t tid)
{
	for (size_t i = 0; i < self->event_count; i++)
		if (self->events[i].tid == tid && self->events[i].fd >= 0)
			return true;
	return false;
}

static bool has_id_up_to(const void *event, const void *id)
{
	return compare_ids(id, event) >= 0;
}

struct profile_task *sampling_events_threads(const struct sampling_events *self, uint64_t *last_id,
					     size_t *count)
{
	struct profile_task *threads = NULL;

	*count = 0;
	for (size_t i = bisect(self->events, self->event_count, sizeof(*self->events), last_id,
			       has_id_up_to);
	     i < self->event_count; i++) {
		const struct open_event *event = &self->events[i];

		if (event->role == ROLE_ANCHOR && event->fd >= 0)
			APPEND(threads, *count,
			       (struct profile_task){ .pid = event->pid, .tid = event->tid });
		*last_id = event->id;
	}
	return threads;
}

enum period_change sampling_events_update_periods(struct sampling_events *self)
{
	enum period_change change = PERIODS_SET;
	uint64_t now = clock_now();

	for (struct open_event *event = self->events; event < self->events + self->event_count;
	     event++) {
		uint64_t period = event->role == ROLE_SAMPLING
					  ? sampling_periods_of(self->periods, event->group,
								event->member, event->turn)
					  : 0;

		if (period == event->period || event->fd < 0)
			continue;
		event->earlier_period = event->period;
		event->period = period;
		event->changed_at = now;
		if (perf_set_period(event->fd, period))
			change = PERIODS_REFUSED;
		else if (event->pid > 0 && change == PERIODS_SET)
			change = PERIODS_SET_ON_TASKS;
	}
	return change;
}

/*
 * Unlike a change of period, enabling and disabling reach inherited copies. For a moment both of a
 * pair are on, or neither. Every other round has it the other way, so that the two cancel out.
 */
bool sampling_events_next_turn(struct sampling_events *self)
{
	const struct open_event *end = self->events + self->event_count, *second = self->events;
	bool overlaps = self->turns++ & 2;

	while (second < end && !(second->turn && second->fd >= 0 && second->period > 1))
		second++;
	if (second == end)
		return false;
	self->turn = !self->turn;
	for (second = self->events; second < end; second++) {
		if (!second->turn || second->fd < 0)
			continue;

		int next = (self->turn ? second : second - 1)->fd,
		    last = (self->turn ? second - 1 : second)->fd;

		if (overlaps)
			perf_enable(next);
		perf_disable(last);
		if (!overlaps)
			perf_enable(next);
	}
	return true;
}

uint64_t sampling_events_cpu_ns(const struct sampling_events *self)
{
	uint64_t ns = self->closed.cpu_ns, words[WORD_COUNT];

	for (size_t i = 0; i < self->event_count; i++)
		if (self->events[i].role == ROLE_CPU_TIME && self->events[i].pid > 0 &&
		    self->events[i].fd >= 0 &&
		    perf_read(self->events[i].fd, words, WORD_COUNT) > WORD_RUNNING)
			ns += words[WORD_ENABLED];
	return ns;
}

static uint64_t since(uint64_t now, uint64_t *reported, bool restart)
{
	uint64_t change = subtract_capped(now, *reported);

	if (restart)
		*reported += change;
	return change;
}

void sampling_events_read(struct sampling_events *self, struct profile *profile, bool restart)
{
	const struct plan *plan = self->plan;
	struct sums sums = self->closed;
	struct task *placeholder = task_new(&(struct task){ 0 });
	AUTO_FREE struct accumulator *accumulators =
		xcalloc(plan->layout->slot_count, sizeof(*accumulators));
	uint64_t *words = sums.words = xmemdup(sums.words, deltas_words(plan) * sizeof(uint64_t));

	for (size_t i = 0; i < self->event_count; i++)
		add_counts(self, &self->events[i], &sums);
	for (size_t i = 0; i < deltas_words(plan); i++)
		words[i] = since(words[i], &self->reported.words[i], restart);
	profile->cpu_ns = since(sums.cpu_ns, &self->reported.cpu_ns, restart);
	profile->lost = since(sums.lost, &self->reported.lost, restart);
	for (size_t g = 0; g < plan->group_count; words += GROUP_WORDS + plan->groups[g++].count)
		if (plan_core_type(plan, &plan->groups[g]) < 0)
			words[GROUP_WORD_RUNNING] = words[GROUP_WORD_ENABLED];
	profile->total = row_new(plan->layout, ROW_SUM, placeholder, STATUS_OK);
	deltas_accumulate(plan, sums.words, NULL, accumulators, profile->total);
	deltas_store(plan, accumulators, profile->total);
	task_unref(placeholder);
	free(sums.words);
}
