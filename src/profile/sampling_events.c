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
};

struct sums {
	uint64_t *words; /* laid out for deltas_accumulate(), without the enabled times */
	uint64_t cpu_ns, lost;
};

struct sampling_events {
	const struct plan *plan;
	const struct profile_target *target;
	const struct cpu_rings *rings;
	struct profile_rate rate;
	bool held, counts_lost, raced;
	struct open_event *events;
	size_t event_count, first_of_process;
	struct identity *identities;
	size_t identity_count;
	struct pids processes, threads; /* the threads are not sorted */
	size_t first_thread;
	struct sums closed; /* what the events that are no longer open had counted */
	enum group_mode mode;
};

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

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
	cpu_rings_conform(attr);
	attr->freq = !self->rate.period && !is_clock(attr);
	attr->sample_period = rate_value(self->rate, is_clock(attr));
	/*
	 * With PERF_SAMPLE_PERIOD and a fixed period, software events other than the clocks would
	 * take a sample at every occurrence.
	 */
	if (attr->freq || is_clock(attr) ||
	    (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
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
		struct identity identity = { .origin = { planned, i, attr->sample_period } };

		APPEND(self->events, self->event_count,
		       (struct open_event){ fds[i], ROLE_SAMPLING, words, i, is_clock(attr) });
		if (!result && !(result = perf_redirect(fds[i], ring->fd)) &&
		    !(result = perf_id(fds[i], &identity.id)))
			APPEND(self->identities, self->identity_count, identity);
	}
	group_free(&group);
	return result;
}

static int open_helper(struct sampling_events *self, pid_t tid, enum role role)
{
	union perf_attr dummy = probe_dummy();
	int fd;

	dummy.fields.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	int result = group_open(&(struct group){ .members = &dummy, .count = 1 }, tid, -1,
				role == ROLE_CPU_TIME ? self->mode : GROUP_ALONE, &fd);

	if (!result)
		APPEND(self->events, self->event_count,
		       (struct open_event){ .fd = fd, .role = role });
	return result;
}

static int open_thread(pid_t tid, void *context)
{
	struct sampling_events *self = context;
	/*
	 * The anchor is an event that is not inherited. It stops the kernel from swapping this
	 * thread's events with a child's inherited copies, which a rate change can't reach.
	 */
	int result = open_helper(self, tid, ROLE_ANCHOR);

	result = result ? result : open_helper(self, tid, ROLE_CPU_TIME);
	for (size_t r = 0; !result && r < self->rings->count; r++) {
		bool tracks_maps = true;

		for (size_t g = 0, words = 0; !result && g < self->plan->group_count;
		     words += GROUP_WORDS + self->plan->groups[g++].count) {
			if (pmu_counts_on(self->plan->groups[g].pmu, self->rings->items[r].cpu)) {
				result = open_group(self, &self->plan->groups[g], words, tid,
						    &self->rings->items[r], tracks_maps);
				tracks_maps = false;
			}
		}
	}
	if (!result)
		APPEND(self->threads.items, self->threads.count, tid);
	return result;
}

static void add_up(const struct sampling_events *self, size_t first, struct sums *sums)
{
	for (const struct open_event *event = self->events + first;
	     event < self->events + self->event_count; event++) {
		uint64_t words[WORD_COUNT] = { 0 };

		if (event->role == ROLE_ANCHOR ||
		    perf_read(event->fd, words, WORD_COUNT) <= WORD_RUNNING)
			continue;
		sums->lost += words[WORD_LOST];
		if (event->role == ROLE_CPU_TIME) {
			sums->cpu_ns += words[WORD_ENABLED];
			continue;
		}
		sums->words[event->words + GROUP_WORDS + event->member] += words[WORD_VALUE];
		if (!event->member)
			sums->words[event->words + GROUP_WORD_RUNNING] += words[WORD_RUNNING];
	}
}

static void close_from(struct sampling_events *self, size_t first)
{
	if (self->event_count > first)
		add_up(self, first, &self->closed);
	while (self->event_count > first)
		perf_close(self->events[--self->event_count].fd);
}

static int start_over(UNUSED size_t threads, void *context)
{
	struct sampling_events *self = context;

	close_from(self, self->first_of_process);
	self->threads.count = self->first_thread;
	return 0;
}

static bool is_running(const struct profile_task *task)
{
	struct proc_stat stat;

	return !proc_stat(task->pid, task->tid, &stat) &&
	       (!task->start_ns || task->start_ns == stat.start_ns) &&
	       (stat.state != 'Z' || (!task->tid && stat.threads > 1));
}

/* Lists pmtop's descendants: the command's tree, including the orphans that pmtop has adopted. */
static struct pids launched_tree(void)
{
	struct pids all, tree = { 0 };
	struct proc_stat stat;

	proc_processes(&all);

	pid_t *parents = xcalloc(all.count, sizeof(*parents));

	for (size_t i = 0; i < all.count; i++)
		parents[i] = proc_stat(all.items[i], 0, &stat) ? 0 : stat.ppid;
	for (size_t done = 0; done <= tree.count && done <= all.count; done++) {
		pid_t parent = done ? tree.items[done - 1] : getpid();

		for (size_t i = 0; i < all.count; i++)
			if (parents[i] == parent)
				APPEND(tree.items, tree.count, all.items[i]);
	}
	free(parents);
	free(all.items);
	return tree;
}

/* Lists the target's tasks that are running now. The caller frees the array. */
static struct profile_target running_tasks(const struct sampling_events *self)
{
	struct profile_target now = { 0 };
	struct pids below = { 0 };

	for (size_t i = 0; i < self->target->count; i++)
		if (is_running(&self->target->tasks[i]))
			APPEND(now.tasks, now.count, self->target->tasks[i]);
	if (self->target->descendants && !self->held)
		below = launched_tree();
	for (size_t i = 0; i < below.count; i++)
		if (below.items[i] != self->target->tasks[0].pid)
			APPEND(now.tasks, now.count,
			       (struct profile_task){ .pid = below.items[i] });
	free(below.items);
	return now;
}

/* Succeeds if any task could be opened, unless descriptors ran out. */
static int open_all(struct sampling_events *self)
{
	struct profile_target now = running_tasks(self);
	int failure = -ESRCH;

	self->processes.count = self->threads.count = 0;
	for (size_t i = 0; i < now.count && failure != -EMFILE; i++) {
		const struct profile_task *task = &now.tasks[i];
		bool raced = false;

		self->mode = self->held					? GROUP_TREE
			     : self->target->descendants		? GROUP_DESCENDANTS
			     : task->tid || !self->plan->inherit_thread ? GROUP_ALONE
									: GROUP_THREADS;
		self->first_of_process = self->event_count;
		self->first_thread = self->threads.count;

		int result = task->tid ? open_thread(task->tid, self)
				       : threads_open(task->pid, true,
						      &(struct thread_visitor){ start_over,
										open_thread, self },
						      &raced);

		self->raced |= raced || (result && result != -ESRCH);
		if (result)
			failure = start_over(0, self) + result;
		else
			APPEND(self->processes.items, self->processes.count, task->pid);
	}
	free(now.tasks);
	self->held = false;
	return self->processes.count && failure != -EMFILE ? 0 : failure;
}

static void explain(const struct sampling_events *self, int failure, struct error *error)
{
	if (failure == -EMFILE || failure == -ENFILE)
		error_fail(error,
			   "out of file descriptors: each thread takes %zu; raise ulimit -Hn, or "
			   "sample fewer events",
			   self->plan->descriptors * self->rings->count + 2);
	else if (failure == -EACCES || failure == -EPERM)
		error_fail(error, "cannot sample it: %s", status_reason(STATUS_DENIED));
	else if (failure == -ESRCH)
		error_fail(error, "the task has exited; choose another");
	else
		error_fail(error,
			   "the kernel refuses to sample these events (%s); try another rate, or "
			   "-e cpu-clock",
			   strerror(-failure));
}

struct sampling_events *sampling_events_new(const struct plan *plan,
					    const struct profile_target *target,
					    const struct cpu_rings *rings, struct profile_rate rate,
					    struct error *error)
{
	struct sampling_events *self = xcalloc(1, sizeof(*self));
	union perf_attr trial = probe_dummy();

	trial.fields.read_format = PERF_FORMAT_LOST_RECORDS;
	*self = (struct sampling_events){ .plan = plan,
					  .target = target,
					  .rings = rings,
					  .rate = rate,
					  .held = target->held,
					  .counts_lost = probe_open(&trial, 0, -1) == 0,
					  .closed.words =
						  xcalloc(deltas_words(plan), sizeof(uint64_t)) };

	int result = open_all(self);

	if (!result)
		return self;
	explain(self, result, error);
	sampling_events_free(self);
	return NULL;
}

void sampling_events_free(struct sampling_events *self)
{
	if (!self)
		return;
	close_from(self, 0);
	free(self->events);
	free(self->identities);
	free(self->processes.items);
	free(self->threads.items);
	free(self->closed.words);
	free(self);
}

const struct pids *sampling_events_processes(const struct sampling_events *self)
{
	return &self->processes;
}

static bool is_open_on(const struct sampling_events *self, pid_t tid)
{
	for (size_t i = 0; i < self->threads.count; i++)
		if (self->threads.items[i] == tid)
			return true;
	return false;
}

static bool has_inherited_copies(const struct sampling_events *self)
{
	struct profile_target now = running_tasks(self);
	bool found = false;

	for (size_t i = 0; i < now.count && !found; i++) {
		struct pids tids = { 0 };

		if (!now.tasks[i].tid)
			proc_threads(now.tasks[i].pid, &tids);
		for (size_t t = 0; t < tids.count && !found; t++)
			found = !is_open_on(self, tids.items[t]);
		free(tids.items);
	}
	free(now.tasks);
	return found;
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
	/*
	 * A new period applies to the opened events and to copies inherited from now on, but not to
	 * copies that already exist.
	 */
	if (!changed || has_inherited_copies(self)) {
		close_from(self, 0);
		return open_all(self) == 0;
	}
	for (struct identity *identity = self->identities;
	     identity < self->identities + self->identity_count; identity++) {
		identity->earlier_period = identity->origin.period;
		identity->origin.period = rate.period;
		identity->changed_at = now;
	}
	return true;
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

void sampling_events_read(const struct sampling_events *self, struct profile *profile)
{
	const struct plan *plan = self->plan;
	struct sums sums = self->closed;
	struct task *placeholder = task_new(&(struct task){ 0 });
	struct accumulator *accumulators = xcalloc(plan->layout->slot_count, sizeof(*accumulators));
	uint64_t *words = sums.words = xmemdup(sums.words, deltas_words(plan) * sizeof(uint64_t));

	add_up(self, 0, &sums);
	profile->cpu_ns = sums.cpu_ns;
	profile->lost = sums.lost;
	profile->raced = self->raced;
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

bool sampling_events_alive(const struct sampling_events *self)
{
	for (size_t i = 0; i < self->target->count; i++)
		if (is_running(&self->target->tasks[i]))
			return true;
	return false;
}
