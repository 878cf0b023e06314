#include "pmtop/sources/why/why_source.h"

#include "pmtop/linux/clock.h"
#include "sources/why/findings.h"
#include "sources/why/sample.h"
#include "sources/why/tally.h"
#include "sources/why/turn.h"

/* The mean time between two rounds of samples. It starts short, for a command that soon exits. */
#define GAP_NS (10 * NS_PER_MS)
#define GAP_FIRST_NS (500 * NS_PER_US)
#define GAP_OF_WINDOW_NS (25 * NS_PER_MS)

/* A round goes on to no further process after this long, and rests for some times as long. */
#define ROUND_MAX_NS (8 * NS_PER_MS)

#define REST_FACTOR 5
#define REST_MAX_NS (60 * NS_PER_MS)

/* On a loaded machine, a process's turn is cut short after this long and so many threads. */
#define TURN_MAX_NS (150 * NS_PER_MS)
#define TURN_THREADS_MIN 16
#define LAST_ROUND_MAX_NS (50 * NS_PER_MS)

#define STARTED_MAX 512 /* threads whose accounts are read before the watch begins */
#define FORGET_NS (5 * NS_PER_S)

struct why_source {
	struct source source;
	struct watch watch;
	struct tally tally;
	struct chain chain;
	struct profile_task *tasks;
	size_t task_count;
	const struct child *child;
	uint64_t window_ns;

	bool begun, exit_reported;
	size_t next_target;
	uint64_t next_round, next_forgetting;
	uint64_t part_starts[RECENT_PARTS]; /* of the parts of each struct recent */
	uint64_t exited_at;		    /* or 0 */
	unsigned short seed[3];
};

/* Stands in for a target that was gone before it could be looked at. */
static struct watched_process *add_missing(struct watch *watch, pid_t pid)
{
	struct watched_process *process = watched_find_process(watch, pid);

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD_INT(watch->processes, pid, process);
	}
	watched_end_process(watch, process);
	return process;
}

static void add_target(struct why_source *self, const struct profile_task *task)
{
	struct watch *watch = &self->watch;
	struct watched_process *process = watched_process(watch, task->pid);

	if (!process || (task->start_ns && !proc_is_running(task->pid, task->tid, task->start_ns)))
		process = add_missing(watch, task->pid);
	if (!process->is_target)
		APPEND(watch->targets, watch->target_count, process);
	process->is_target = true;
	process->is_whole_target |= !task->tid;
	process->launched = self->child;
	if (!process->gone && !process->listed_at)
		watched_list_threads(watch, process);
	for (size_t i = 0; i < process->count; i++)
		process->threads[i]->is_target |=
			!task->tid || process->threads[i]->tid == task->tid;
}

static bool configure(struct source *source, const struct request *request,
		      UNUSED struct error *error)
{
	struct why_source *self = (struct why_source *)source;

	if (self->watch.counts)
		return true;
	self->watch.counts = running_counts_new(request);
	for (size_t i = 0; i < self->task_count; i++)
		add_target(self, &self->tasks[i]);
	return true;
}

static void begin(struct source *source)
{
	struct why_source *self = (struct why_source *)source;
	struct watch *watch = &self->watch;
	size_t started = 0;

	if (self->begun)
		return;
	self->begun = true;
	if (self->child)
		sample_on_cpu(watch, watch->targets[0]);
	watch->started_at = clock_now();
	for (size_t i = 0; i < RECENT_PARTS; i++)
		self->part_starts[i] = watch->started_at;
	for (size_t i = 0; i < watch->target_count; i++) {
		struct watched_process *process = watch->targets[i];

		turn_start(process);
		for (size_t j = 0; j < process->count; j++) {
			process->threads[j]->listed_at = watch->started_at;
			if (process->threads[j]->is_target && started++ < STARTED_MAX)
				sample_start(process->threads[j]);
		}
	}
}

static bool has_live_target(const struct watched_process *process)
{
	if (process->is_whole_target)
		return !process->gone;
	for (size_t i = 0; i < process->count; i++)
		if (process->threads[i]->is_target && !process->threads[i]->gone)
			return true;
	return false;
}

static void sample_target_thread(struct why_source *self, struct watched_thread *thread,
				 const struct choice *likeliest)
{
	if (!thread->is_target || !sample_thread(&self->watch, thread))
		return;
	chain_follow(&self->watch, thread, likeliest, &self->chain);
	tally_add(&self->tally, &self->watch, &self->chain);
}

/* Returns whether some of its threads have yet to be sampled for the first time. */
static bool sample_target(struct why_source *self, struct watched_process *process, uint64_t limit)
{
	struct watch *watch = &self->watch;
	struct turn turn;

	turn_take(watch, process, &turn);
	for (size_t i = 0; !process->is_whole_target && i < turn.count; i++)
		sample_thread(watch, turn.threads[i]);

	struct choice likeliest = choose_in_resting(process);

	size_t first = (size_t)nrand48(self->seed);

	for (size_t i = 0; process->is_whole_target && i < turn.count &&
			   (i < TURN_THREADS_MIN || clock_now() < limit);
	     i++)
		sample_target_thread(self, turn.threads[(first + i) % turn.count], &likeliest);
	for (size_t i = 0; !process->is_whole_target && i < process->count; i++)
		sample_target_thread(self, process->threads[i], &likeliest);
	if (process->is_zombie)
		watched_end_process(watch, process);
	tally_merge_gone(watch, process);
	return turn.has_more;
}

/* Returns whether some threads have yet to be sampled for the first time. */
static bool sample_round(struct why_source *self, uint64_t round_ns, uint64_t turn_ns)
{
	struct watch *watch = &self->watch;
	uint64_t start = clock_now();
	bool has_more = false, is_alive = false;

	watch->round++;
	memset(&watch->memory, 0, sizeof(watch->memory));
	for (size_t i = 0; i < watch->target_count && (!i || clock_now() < start + round_ns); i++) {
		has_more |= sample_target(self, watch->targets[self->next_target], start + turn_ns);
		self->next_target = (self->next_target + 1) % watch->target_count;
	}
	chain_end_round(watch);
	for (size_t i = 0; i < watch->target_count; i++) {
		is_alive |= has_live_target(watch->targets[i]);
		has_more |= !watch->targets[i]->round && !watch->targets[i]->gone;
	}
	if (!is_alive)
		self->exited_at = clock_now();
	return has_more;
}

static void extend_tallies(struct watch *watch, uint64_t now)
{
	for (size_t i = 0; i < watch->target_count; i++)
		for (size_t j = 0; j < watch->targets[i]->count; j++)
			tally_extend(watch->targets[i]->threads[j], now);
}

static void forget_old(struct why_source *self, uint64_t now)
{
	uint64_t *starts = self->part_starts;

	if (self->window_ns && now - starts[0] >= 2 * self->window_ns / (2 * RECENT_PARTS - 1)) {
		extend_tallies(&self->watch, now);
		memmove(starts + 1, starts, (RECENT_PARTS - 1) * sizeof(*starts));
		starts[0] = now;
		watched_age(&self->watch);
		tally_age(&self->tally, &self->watch, starts[RECENT_PARTS - 1]);
	}
	if (now >= self->next_forgetting) {
		watched_forget(&self->watch, subtract_capped(now, MAX(FORGET_NS, self->window_ns)));
		self->next_forgetting = now + NS_PER_S;
	}
}

/* Uneven, so that the samples keep in step with nothing in the target. */
static uint64_t next_gap(struct why_source *self, uint64_t now, uint64_t cost_ns)
{
	uint64_t usual = self->window_ns ? GAP_OF_WINDOW_NS : GAP_NS;
	uint64_t gap = MIN(GAP_FIRST_NS + (now - self->watch.started_at) / 4, usual);

	gap = MAX(gap, MIN(REST_FACTOR * cost_ns, REST_MAX_NS));
	return (uint64_t)((double)gap * (0.5 + erand48(self->seed)));
}

static uint64_t own_cpu_ns(void)
{
	struct timespec used;

	return clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) ? 0 : timespec_ns(used);
}

static uint64_t work(struct source *source, UNUSED uint64_t deadline)
{
	struct why_source *self = (struct why_source *)source;
	uint64_t start = clock_now();

	if (!self->begun || self->exited_at)
		return WORK_DONE;
	if (start >= self->next_round) {
		uint64_t used = own_cpu_ns();

		forget_old(self, start);

		bool has_more = sample_round(self, ROUND_MAX_NS, TURN_MAX_NS);
		uint64_t now = clock_now();

		self->next_round = has_more ? now : now + next_gap(self, now, own_cpu_ns() - used);
	}

	uint64_t again = task_stacks_work(self->watch.stacks);

	return MIN(again, self->next_round);
}

static bool is_due_now(struct source *source)
{
	const struct why_source *self = (struct why_source *)source;

	return self->exited_at && !self->exit_reported;
}

static struct frame *next(struct source *source)
{
	struct why_source *self = (struct why_source *)source;
	struct watch *watch = &self->watch;
	struct frame *frame = frame_new(running_counts_layout(watch->counts));
	struct why *why = xcalloc(1, sizeof(*why));
	uint64_t since = self->part_starts[RECENT_PARTS - 1];

	if (self->begun && !self->exited_at) {
		sample_round(self, LAST_ROUND_MAX_NS, LAST_ROUND_MAX_NS);
		extend_tallies(watch, clock_now());
	}

	struct why_step first = watched_step(watch->targets[0], NULL);

	why->task = first.task;
	why->processes = watch->target_count;
	why->span_ns = !self->begun ? 0 : (self->exited_at ? self->exited_at : clock_now()) - since;
	why->exited = self->exit_reported = self->exited_at;
	why->exit_status = self->child && why->exited ? proc_exit_status(self->child->pid) : -1;
	task_stacks_finish(watch->stacks);
	findings_make(why, watch, since);
	frame->kind = FRAME_WHY;
	frame->why = why;
	frame->span_ns = why->span_ns;
	frame->time_ns = clock_wall();
	frame->boot_ns = clock_boot();
	return frame;
}

static void free_source(struct source *source)
{
	struct why_source *self = (struct why_source *)source;
	struct watch *watch = &self->watch;

	tally_clear(&self->tally);
	watched_clear(watch);
	if (watch->counts)
		running_counts_free(watch->counts);
	run_queue_free(watch->run_queue);
	wakers_free(watch->wakers);
	task_stacks_free(watch->stacks);
	descriptors_free(watch->descriptors);
	free(watch->targets);
	free(self->chain.links);
	free(self->tasks);
	free(self);
}

struct source *why_source_new(const struct why_target *target)
{
	struct why_source *self = xcalloc(1, sizeof(*self));
	uint64_t seed = clock_now();

	self->source = (struct source){ .configure = configure,
					.work = work,
					.begin = begin,
					.next = next,
					.free = free_source,
					.is_due_now = is_due_now };
	self->tasks = xmemdup(target->tasks, target->count * sizeof(*target->tasks));
	self->task_count = target->count;
	self->child = target->child;
	self->window_ns = target->window_ns;
	memcpy(self->seed, &seed, sizeof(self->seed));
	self->watch.descriptors = descriptors_new();
	self->watch.stacks = task_stacks_new(target->no_inline);
	self->watch.wakers = wakers_new();
	self->watch.run_queue = run_queue_new(self->watch.wakers);
	return &self->source;
}
