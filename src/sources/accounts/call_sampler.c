#include "sources/accounts/call_sampler.h"

#include <errno.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/self.h"
#include "sources/accounts/file_positions.h"

#define PERIOD_NS (10 * NS_PER_MS)
#define SAMPLES_AT_ONCE 8

/* With no more threads than this, sleepers are sampled too, and new tasks are looked for often. */
#define FEW_THREADS 64

/* A look for new tasks and at files' positions takes at most 1 part in this many of the time. */
#define SURVEY_PERIOD_NS (50 * NS_PER_MS)
#define SURVEY_SHARE 50

struct sampled_thread {
	pid_t tid;
	struct call_report task; /* the ids of its row */
	uint64_t until;		 /* its time has been reported up to here */
	char *name;		 /* of what it was last seen in; or NULL */
	bool sampled;		 /* in this interval */
	bool asleep;		 /* its process has not run since it was sampled */
	bool listed;		 /* among its process's threads, in this interval */
	bool denied, is_new;
	struct file_positions positions; /* of its process, if it is the leader */
	UT_hash_handle hh;
};

struct call_sampler {
	const struct call_target *target;
	struct call_sink sink;
	struct sampled_thread *threads;
	struct pids turns; /* the threads that are sampled in this interval */
	size_t next;
	uint32_t steps;
	uint64_t due, survey_due;
	bool started;
};

static struct sampled_thread *find(const struct call_sampler *self, pid_t tid)
{
	struct sampled_thread *thread;

	HASH_FIND(hh, self->threads, &tid, sizeof(tid), thread);
	return thread;
}

static void clear_thread(struct sampled_thread *thread)
{
	file_positions_clear(&thread->positions);
	free(thread->name);
}

static void drop(struct call_sampler *self, struct sampled_thread *thread)
{
	HASH_DEL(self->threads, thread); /* NOLINT(clang-analyzer-*): uthash */
	clear_thread(thread);
	free(thread);
}

static bool has_few(const struct call_sampler *self)
{
	return HASH_COUNT(self->threads) <= FEW_THREADS;
}

static void report_marks(const struct call_sampler *self, struct call_report task, bool denied)
{
	task.denied = denied;
	task.incomplete = !denied;
	self->sink.take(self->sink.context, &task);
}

static void add_thread(struct call_sampler *self, struct call_report task, pid_t tid)
{
	struct sampled_thread *thread = find(self, tid);
	struct proc_stat stat;

	if (thread)
		thread->listed = true;
	if (thread || (self->target->threads && proc_stat(task.pid, tid, &stat)))
		return;
	if (self->target->threads) {
		task.tid = tid;
		task.start_ns = stat.start_ns;
	}
	thread = xcalloc(1, sizeof(*thread));
	*thread = (struct sampled_thread){ .tid = tid,
					   .task = task,
					   .until = clock_now(),
					   .listed = true,
					   .is_new = self->started };
	HASH_ADD(hh, self->threads, tid, sizeof(tid), thread);
	APPEND(self->turns.items, self->turns.count, tid);
	if (thread->is_new)
		report_marks(self, task, false);
}

static void add_threads(struct call_sampler *self, pid_t pid, uint64_t start_ns)
{
	struct pids tids = { 0 };

	proc_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		add_thread(self, (struct call_report){ .pid = pid, .start_ns = start_ns },
			   tids.items[i]);
	free(tids.items);
}

static bool is_wanted(const struct call_target *target, const struct task_entry *process)
{
	const struct selection named = { .pids = target->pids.items,
					 .pid_count = target->pids.count };

	return process->selected && !task_has_exited(process) &&
	       (target->everyone ||
		(target->root ? process->in_tree : selection_names(&named, process->pid)));
}

static void add_processes(struct call_sampler *self, const struct process_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct task_entry *process = table->items[i];

		if (is_wanted(self->target, process) &&
		    (process->last_ran == table->round || !find(self, process->pid)))
			add_threads(self, process->pid, process->task->start_ns);
	}
}

static void add_children(struct call_sampler *self, const struct sampled_thread *parent)
{
	struct pids children = proc_calls_children(parent->task.pid, parent->tid);
	struct proc_stat stat;

	for (size_t i = 0; i < children.count && has_few(self); i++)
		if (!find(self, children.items[i]) && !proc_stat(children.items[i], 0, &stat))
			add_threads(self, children.items[i], stat.start_ns);
	free(children.items);
}

/* Threads share their positions, so those say nothing about a thread's row. */
static void look_at_files(const struct call_sampler *self, struct sampled_thread *thread)
{
	if (self->target->files && !thread->denied && thread->tid == thread->task.pid &&
	    !thread->task.tid)
		file_positions_look(&thread->positions, &thread->task, thread->is_new, self->sink);
}

/* A sample stands for the time since the one before it. */
static void report_time(const struct call_sampler *self, struct sampled_thread *thread,
			uint64_t now)
{
	struct call_report report = thread->task;

	report.name = thread->name;
	report.ns = subtract_capped(now, thread->until);
	thread->until += report.ns;
	if (report.name && report.ns)
		self->sink.take(self->sink.context, &report);
}

/* Returns false if the thread is gone. */
static bool sample(const struct call_sampler *self, struct sampled_thread *thread)
{
	char name[PATH_MAX];

	/* The thread that looks would always find itself reading. */
	if (thread->tid == gettid())
		return true;

	int result = proc_calls_current(self->target, thread->task.pid, thread->tid, name);

	if (result == -ESRCH)
		return false;
	xreplace(&thread->name, *name ? name : NULL);
	thread->denied = result == -EPERM;
	thread->sampled = true;
	report_time(self, thread, clock_now());
	return true;
}

static void survey(struct call_sampler *self)
{
	uint64_t start = clock_now();

	/* New threads join the end of the list, and so are looked at too. */
	for (struct sampled_thread *thread = self->threads; thread && has_few(self);
	     thread = thread->hh.next) {
		if (thread->tid == thread->task.pid)
			add_threads(self, thread->task.pid, thread->task.start_ns);
		if (self->target->root)
			add_children(self, thread);
		look_at_files(self, thread);
	}
	self->survey_due = start + MAX(SURVEY_PERIOD_NS, SURVEY_SHARE * (clock_now() - start));
}

uint64_t call_sampler_work(struct call_sampler *self)
{
	uint64_t now = clock_now();

	if (now < self->due)
		return self->due;
	if (now >= self->survey_due && !self->target->everyone)
		survey(self);
	for (size_t left = MIN(self->turns.count, SAMPLES_AT_ONCE); left; left--) {
		struct sampled_thread *thread =
			find(self, self->turns.items[self->next++ % self->turns.count]);

		if (thread && !sample(self, thread))
			drop(self, thread);
	}
	/* Steps of the golden ratio keep the samples out of step with the program's timers. */
	self->steps += UINT32_C(0x9e3779b9);
	return self->due = now + PERIOD_NS / 2 + (PERIOD_NS * self->steps >> 32);
}

/* Returns false if the thread is gone. */
static bool end_interval(struct call_sampler *self, struct sampled_thread *thread,
			 const struct process_table *table, uint64_t now)
{
	const struct task_entry *process = process_table_find(table, thread->task.pid);
	bool few = has_few(self), ran = !process || process->last_ran == table->round;

	if ((process ? !is_wanted(self->target, process) : !self->target->root) ||
	    ((few || !process) && !sample(self, thread)))
		return false;

	/* Most of a machine's threads are other users', and no sample is spent on those. */
	bool foreign = !few && process && self_uid() && process->task->uid != self_uid();

	if (foreign && ran && !thread->listed)
		return false;
	thread->asleep = !ran && (thread->sampled || thread->asleep);
	if (thread->denied || foreign || !(thread->sampled || thread->asleep))
		report_marks(self, thread->task, thread->denied || foreign);
	else
		report_time(self, thread, now);
	if (ran || !thread->positions.known)
		look_at_files(self, thread);
	thread->until = MAX(thread->until, now);
	thread->sampled = thread->listed = false;
	if (few || !(thread->asleep || foreign))
		APPEND(self->turns.items, self->turns.count, thread->tid);
	return true;
}

bool call_sampler_read(struct call_sampler *self, const struct process_table *table)
{
	struct sampled_thread *thread, *next;
	uint64_t now = clock_now();

	add_processes(self, table);
	free(self->turns.items);
	self->turns = (struct pids){ 0 };
	HASH_ITER(hh, self->threads, thread, next)
		if (!end_interval(self, thread, table, now))
			drop(self, thread);
	return !table->births;
}

struct call_sampler *call_sampler_new(const struct call_target *target,
				      const struct process_table *table, struct call_sink sink)
{
	struct call_sampler *self = xcalloc(1, sizeof(*self));

	self->target = target;
	self->sink = sink;
	add_processes(self, table);
	self->started = true;
	return self;
}

void call_sampler_free(struct call_sampler *self)
{
	if (!self)
		return;
	for (struct sampled_thread *thread = self->threads; thread; thread = thread->hh.next)
		clear_thread(thread);
	HASH_FREE(self->threads);
	free(self->turns.items);
	free(self);
}
