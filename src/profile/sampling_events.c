#include "pmtop/profile/sampling_events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/pmu/deltas.h"
#include "pmtop/pmu/threads.h"
#include "pmtop/sys/clock.h"

enum {
	WORD_VALUE,
	WORD_ENABLED,
	WORD_RUNNING,
	WORD_LOST,
	WORD_COUNT
};

enum role {
	ROLE_SAMPLING,
	ROLE_CPU_TIME, /* measures the thread's CPU time, which coverage is relative to */
	ROLE_ANCHOR,
};

struct open_event {
	int fd;
	pid_t pid;
	pid_t tid;
	enum role role;
	size_t words;  /* where its group's words start among the plan's */
	size_t member; /* its index in that group */
	bool clock;
};

/*
 * The kernel's event ids only increase, so an array of these stays sorted. They are kept after
 * their events are closed, because unread samples may still refer to them.
 */
struct identity {
	uint64_t id;
	struct sample_origin origin;
	uint64_t earlier_period, changed_at;
	bool clock, closed;
};

struct sums {
	uint64_t *words; /* laid out for deltas_accumulate(), without the enabled times */
	uint64_t cpu_ns, lost;
};

struct sampling_events {
	const struct plan *plan;
	const struct cpu_rings *rings;
	struct profile_rate rate;
	bool counts_lost;
	struct open_event *events;
	size_t event_count;
	struct identity *identities;
	size_t identity_count;
	struct sums closed;   /* what the events that are no longer open had counted */
	struct sums reported; /* what all had counted at the last restart */

	/* Of the process that is being opened. */
	pid_t pid;
	enum group_mode mode;
	size_t first_event;
};

/*
 * The kernel reads a later rate change on a clock event as nanoseconds, even if the event was
 * opened with a frequency. So clocks always get a period.
 */
static uint64_t rate_value(struct profile_rate rate, bool clock)
{
	const uint64_t shortest_timer_ns = 10000;

	if (clock)
		return MAX(rate.period ? rate.period : NS_PER_S / rate.frequency,
			   shortest_timer_ns);
	return rate.period ? rate.period : rate.frequency;
}

static void make_sampling(const struct sampling_events *self, struct perf_event_attr *attr)
{

	attr->freq = !self->rate.period && !perf_is_clock(attr);
	attr->sample_period = rate_value(self->rate, perf_is_clock(attr));
	/*
	 * With PERF_SAMPLE_PERIOD and a fixed period, software events other than the clocks would
	 * take a sample at every occurrence.
	 */
	if (attr->freq || perf_is_clock(attr) ||
	    (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	cpu_rings_conform(self->rings, attr);
	attr->exclude_idle |= self->pid < 0 && perf_is_clock(attr);
	/* Avoid PERF_FORMAT_GROUP: it gives the lost count of one inherited copy, not the sum. */
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			    (self->counts_lost ? PERF_FORMAT_LOST_RECORDS : 0);
}

static int open_group(struct sampling_events *self, const struct group *planned, size_t words,
		      pid_t tid, const struct cpu_ring *ring, bool tracks_maps)
{
	struct group group = group_copy(planned);
	struct perf_event_attr *leader = &group.members[0].fields;
	int fds[GROUP_MEMBERS_MAX];

	for (size_t i = 0; i < group.count; i++)
		make_sampling(self, &group.members[i].fields);
	leader->mmap = leader->mmap2 = leader->comm = leader->comm_exec = leader->task =
		tracks_maps;

	int result = group_open(&group, tid, ring->cpu, self->mode, fds);

	for (size_t i = 0, opened = result ? 0 : group.count; i < opened; i++) {
		const struct perf_event_attr *attr = &group.members[i].fields;
		struct identity identity = { .origin = { planned, i, attr->sample_period,
							 self->pid },
					     .clock = perf_is_clock(attr) };

		APPEND(self->events, self->event_count,
		       (struct open_event){ fds[i], self->pid, tid, ROLE_SAMPLING, words, i,
					    perf_is_clock(attr) });
		if (!result && !(result = perf_redirect(fds[i], ring->fd)) &&
		    !(result = perf_id(fds[i], &identity.id)))
			APPEND(self->identities, self->identity_count, identity);
	}
	group_free(&group);
	return result;
}

static int open_helper(struct sampling_events *self, pid_t tid, int cpu, enum role role)
{
	union perf_attr dummy = probe_dummy();
	int fd;

	dummy.fields.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	int result = group_open(&(struct group){ .members = &dummy, .count = 1 }, tid, cpu,
				role == ROLE_CPU_TIME ? self->mode : GROUP_ALONE, &fd);

	if (!result)
		APPEND(self->events, self->event_count,
		       (struct open_event){ .fd = fd, .pid = self->pid, .tid = tid, .role = role });
	return result;
}

static int open_groups(struct sampling_events *self, pid_t tid, const struct cpu_ring *ring)
{
	const struct plan *plan = self->plan;
	bool tracks_maps = true;
	int result = 0;

	for (size_t g = 0, words = 0; !result && g < plan->group_count;
	     words += GROUP_WORDS + plan->groups[g++].count) {
		if (pmu_counts_on(plan->groups[g].pmu, ring->cpu)) {
			result = open_group(self, &plan->groups[g], words, tid, ring, tracks_maps);
			tracks_maps = false;
		}
	}
	return result;
}

static int open_thread(pid_t tid, void *context)
{
	struct sampling_events *self = context;
	/*
	 * The anchor is an event that is not inherited. It stops the kernel from swapping this
	 * thread's events with a child's inherited copies, which a rate change can't reach.
	 */
	int result = open_helper(self, tid, -1, ROLE_ANCHOR);

	result = result ? result : open_helper(self, tid, -1, ROLE_CPU_TIME);
	for (size_t i = 0; !result && i < self->rings->count; i++)
		result = open_groups(self, tid, &self->rings->items[i]);
	return result;
}

static void add_counts(const struct open_event *event, struct sums *sums)
{
	uint64_t words[WORD_COUNT] = { 0 };

	if (event->role == ROLE_ANCHOR || perf_read(event->fd, words, WORD_COUNT) <= WORD_RUNNING)
		return;
	sums->lost += words[WORD_LOST];
	if (event->role == ROLE_CPU_TIME) {
		sums->cpu_ns += words[WORD_ENABLED];
		return;
	}
	sums->words[event->words + GROUP_WORDS + event->member] += words[WORD_VALUE];
	if (!event->member)
		sums->words[event->words + GROUP_WORD_RUNNING] += words[WORD_RUNNING];
}

/* Leaders are closed last, or each of their siblings would briefly become a group. */
static void close_from(struct sampling_events *self, size_t first, pid_t pid)
{
	size_t kept = first;

	for (size_t i = first; i < self->event_count; i++)
		if (!pid || self->events[i].pid == pid)
			add_counts(&self->events[i], &self->closed);
	for (size_t i = self->event_count; i-- > first;)
		if (!pid || self->events[i].pid == pid)
			perf_close(self->events[i].fd);
	for (size_t i = first; i < self->event_count; i++)
		if (pid && self->events[i].pid != pid)
			self->events[kept++] = self->events[i];
	self->event_count = kept;
}

void sampling_events_close(struct sampling_events *self, pid_t pid)
{
	close_from(self, 0, pid);
	for (size_t i = 0; i < self->identity_count; i++)
		self->identities[i].closed |= !pid || self->identities[i].origin.pid == pid;
}

void sampling_events_forget_closed(struct sampling_events *self)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->identity_count; i++)
		if (!self->identities[i].closed)
			self->identities[kept++] = self->identities[i];
	self->identity_count = kept;
}

static int start_over(UNUSED size_t threads, void *context)
{
	struct sampling_events *self = context;

	close_from(self, self->first_event, 0);
	return 0;
}

int sampling_events_open_task(struct sampling_events *self, const struct profile_task *task,
			      enum group_mode mode, bool *raced)
{
	self->pid = task->pid;
	self->mode = mode;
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

int sampling_events_open_cpus(struct sampling_events *self)
{
	int result = 0;

	self->pid = -1;
	self->mode = GROUP_ALONE;
	for (size_t i = 0; !result && i < self->rings->count; i++) {
		result = open_helper(self, -1, self->rings->items[i].cpu, ROLE_CPU_TIME);
		result = result ? result : open_groups(self, -1, &self->rings->items[i]);
	}
	if (result)
		sampling_events_close(self, 0);
	return result;
}

struct sampling_events *sampling_events_new(const struct plan *plan, const struct cpu_rings *rings,
					    struct profile_rate rate)
{
	struct sampling_events *self = xcalloc(1, sizeof(*self));
	union perf_attr trial = probe_dummy();

	trial.fields.read_format = PERF_FORMAT_LOST_RECORDS;
	*self = (struct sampling_events){ .plan = plan,
					  .rings = rings,
					  .rate = rate,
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
	close_from(self, 0, 0);
	free(self->events);
	free(self->identities);
	free(self->closed.words);
	free(self->reported.words);
	free(self);
}

bool sampling_events_are_open_on(const struct sampling_events *self, pid_t tid)
{
	for (size_t i = 0; i < self->event_count; i++)
		if (self->events[i].tid == tid)
			return true;
	return false;
}

bool sampling_events_set_rate(struct sampling_events *self, struct profile_rate rate)
{
	bool changed = true;
	uint64_t now = clock_now();

	self->rate = rate;
	for (const struct open_event *event = self->events;
	     event < self->events + self->event_count; event++)
		if (event->role == ROLE_SAMPLING)
			changed &= perf_set_period(event->fd, rate_value(rate, event->clock)) == 0;
	for (struct identity *identity = self->identities;
	     identity < self->identities + self->identity_count; identity++) {
		identity->earlier_period = identity->origin.period;
		identity->origin.period = rate_value(rate, identity->clock);
		identity->changed_at = now;
	}
	return changed;
}

static int compare_identities(const void *a, const void *b)
{
	return COMPARE(((const struct identity *)a)->id, ((const struct identity *)b)->id);
}

bool sampling_events_identify(const struct sampling_events *self, const struct perf_record *sample,
			      struct sample_origin *origin)
{
	const struct identity *identity =
		bsearch(&(struct identity){ .id = sample->id }, self->identities,
			self->identity_count, sizeof(*identity), compare_identities);

	if (!identity)
		return false;
	*origin = identity->origin;
	if (sample->period)
		origin->period = sample->period;
	else if (sample->time < identity->changed_at)
		origin->period = identity->earlier_period;
	return true;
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
	struct accumulator *accumulators = xcalloc(plan->layout->slot_count, sizeof(*accumulators));
	uint64_t *words = sums.words = xmemdup(sums.words, deltas_words(plan) * sizeof(uint64_t));

	for (size_t i = 0; i < self->event_count; i++)
		add_counts(&self->events[i], &sums);
	for (size_t i = 0; i < deltas_words(plan); i++)
		words[i] = since(words[i], &self->reported.words[i], restart);
	profile->cpu_ns = sums.cpu_ns = since(sums.cpu_ns, &self->reported.cpu_ns, restart);
	profile->lost = since(sums.lost, &self->reported.lost, restart);
	/* An event tied to one CPU has no useful enabled time of its own. */
	for (size_t g = 0; g < plan->group_count; words += GROUP_WORDS + plan->groups[g++].count) {
		words[GROUP_WORD_ENABLED] = sums.cpu_ns;
		if (plan_core_type(plan, &plan->groups[g]) < 0)
			words[GROUP_WORD_RUNNING] = sums.cpu_ns;
	}
	profile->total = row_new(plan->layout, ROW_SUM, placeholder, STATUS_OK);
	deltas_accumulate(plan, sums.words, NULL, accumulators, profile->total);
	deltas_store(plan, accumulators, profile->total);
	task_unref(placeholder);
	free(accumulators);
	free(sums.words);
}
