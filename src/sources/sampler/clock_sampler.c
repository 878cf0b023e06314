#include "sources/sampler/clock_sampler.h"

#include <errno.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_calls.h"
#include "pmtop/linux/proc_relations.h"
#include "pmtop/linux/self.h"
#include "sources/sampler/ring_reader.h"
#include "sources/sampler/task_events.h"

#define FREQUENCY 199 /* a prime, to stay out of step with a program's timers */

/*
 * In code without unwind tables, the search for one sample's frames can take as long as many
 * samples take to come. So each step of it is charged about ten times what it costs, and while the
 * credit is used up, the processes that need searches have their samples passed over.
 */
#define STEP_CHARGE_NS NS_PER_US
#define CREDIT_NS NS_PER_S

#define EARLY_SAMPLES_MAX 1024

/* One that came before the symbols that it needs had been loaded. */
struct early_sample {
	struct perf_record record;
	struct mappings *mappings; /* as they were then */
	uint64_t ns;
};

struct sampled_process {
	struct profile_task task;
	int failure;
	bool is_withheld;   /* it may not be traced */
	uint64_t system_ns; /* that has been accounted for */
	uint64_t passed_ns; /* of samples that were passed over; the next one stands for them */
	bool needs_search;  /* its last sample did */
	struct early_sample *early;
	size_t early_count;
	struct task_events events; /* unless they are on the CPUs */
	UT_hash_handle hh;
};

struct clock_sampler {
	struct profile_builder *builder;
	struct hot_paths *paths;
	struct plan *plan;
	struct sampling_periods periods;
	struct cpu_rings rings;
	struct ring_reader *reader;
	struct sampling_events *events; /* NULL if nothing can be sampled */
	bool on_cpus, lost_records;
	uint64_t charged_until;
	size_t early_count; /* of all the processes */
	struct record_batch waiting;
	struct sampled_process *processes;
};

struct clock_sampler *clock_sampler_new(struct profile_builder *builder, struct hot_paths *paths)
{
	struct clock_sampler *self = xcalloc(1, sizeof(*self));
	struct profiler_options options = { .set = eventset_new("cpu-clock"),
					    .exact_set = true,
					    .rate.frequency = FREQUENCY,
					    .detail.stacks = true };
	struct error ignored;

	*self = (struct clock_sampler){ .builder = builder, .paths = paths };
	builder->processes.only_given = true;
	eventset_add_event(options.set, "cpu-clock", "cpu-clock", &ignored);
	self_raise_descriptor_limit();
	self->plan = sampling_plan_new(&options, &ignored);
	if (self->plan && cpu_rings_open(&self->rings, true, false, &ignored) &&
	    (self->reader = ring_reader_start(&self->rings, -1, &ignored))) {
		sampling_periods_init(&self->periods, self->plan, &options);
		self->events = sampling_events_new(self->plan, &self->rings, &self->periods);
		self->on_cpus = !sampling_events_open_cpus(self->events);
	}
	eventset_unref(options.set);
	return self;
}

static void free_early(struct early_sample *sample)
{
	perf_record_free(&sample->record);
	mappings_unref(sample->mappings);
}

static void forget_early(struct clock_sampler *self, struct sampled_process *process)
{
	self->early_count -= process->early_count;
	while (process->early_count)
		free_early(&process->early[--process->early_count]);
}

static void forget(struct clock_sampler *self, struct sampled_process *process)
{
	HASH_DEL(self->processes, process); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	task_events_close(&process->events);
	forget_early(self, process);
	free(process->early);
	free(process);
}

void clock_sampler_free(struct clock_sampler *self)
{
	if (!self)
		return;
	while (self->processes)
		forget(self, self->processes); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	sampling_events_free(self->events);
	ring_reader_stop(self->reader);
	cpu_rings_close(&self->rings);
	record_batch_free(&self->waiting);
	sampling_periods_free(&self->periods);
	plan_free(self->plan);
	free(self);
}

static struct path_sample *new_sample(pid_t pid, uint64_t time, uint64_t ns, size_t depth)
{
	struct path_sample *sample =
		xcalloc(1, sizeof(*sample) + depth * sizeof(struct stack_frame *));

	sample->pid = pid;
	sample->time = time;
	sample->ns = ns;
	return sample;
}

static struct sampled_process *find(const struct clock_sampler *self, pid_t pid)
{
	struct sampled_process *process;

	HASH_FIND_INT(self->processes, &pid, process);
	return process;
}

/* Returns false if the sample is early. */
static bool name_sample(struct clock_sampler *self, struct sampled_process *sampled,
			const struct perf_record *record, struct mappings *mappings, uint64_t ns)
{
	struct profile_builder *builder = self->builder;
	struct named_stack stack;

	stack_namer_name_by(&builder->namer, processes_get(&builder->processes, record->pid),
			    mappings, record, &stack);
	self->charged_until =
		MAX(self->charged_until, record->time) + stack.effort * STEP_CHARGE_NS;
	sampled->needs_search = stack.effort;

	size_t depth = stack.is_early ? 0 : named_stack_depth(&stack);
	struct path_sample *sample = new_sample(record->pid, record->time, ns, depth);

	sample->tid = record->tid;
	sample->cut = stack.cut;
	if (depth)
		profile_builder_place(builder, &stack);
	for (; sample->count < depth; sample->count++) {
		sample->kernel_count +=
			text_equal(stack_frame_meaning(stack.frames[sample->count])->object,
				   OBJECT_KERNEL_NAME);
		sample->frames[sample->count] = stack_frame_ref(stack.frames[sample->count]);
	}
	named_stack_free(&stack);
	if (depth)
		hot_paths_add(self->paths, sample);
	else
		free(sample);
	return !stack.is_early;
}

static bool is_passed_over(const struct clock_sampler *self, const struct sampled_process *sampled,
			   const struct perf_record *record)
{
	return sampled->needs_search && self->charged_until > record->time + CREDIT_NS;
}

static void add_sample(struct clock_sampler *self, const struct perf_record *record)
{
	struct processes *processes = &self->builder->processes;
	struct sampled_process *sampled = find(self, record->pid);
	struct process *process = sampled ? processes_get(processes, record->pid) : NULL;

	if (!process || !process->is_given)
		return;
	sampled->passed_ns += sampled->events.weight * (NS_PER_S / FREQUENCY);
	if (is_passed_over(self, sampled, record))
		return;

	struct mappings *mappings = process_mappings(processes, process, record->tid);

	if (!name_sample(self, sampled, record, mappings, sampled->passed_ns)) {
		if (self->early_count == EARLY_SAMPLES_MAX)
			return;
		APPEND(sampled->early, sampled->early_count,
		       (struct early_sample){ perf_record_copy_sample(record),
					      mappings_ref(mappings), sampled->passed_ns });
		self->early_count++;
	}
	sampled->passed_ns = 0;
}

static void name_early(struct clock_sampler *self, struct sampled_process *sampled)
{
	size_t kept = 0;

	for (size_t i = 0; i < sampled->early_count; i++) {
		struct early_sample *early = &sampled->early[i];
		bool is_passed = is_passed_over(self, sampled, &early->record);

		sampled->passed_ns += is_passed ? early->ns : 0;
		if (is_passed ||
		    name_sample(self, sampled, &early->record, early->mappings, early->ns))
			free_early(early);
		else
			sampled->early[kept++] = *early;
	}
	self->early_count -= sampled->early_count - kept;
	sampled->early_count = kept;
}

void clock_sampler_name_early(struct clock_sampler *self)
{
	for (struct sampled_process *sampled = self->processes; sampled; sampled = sampled->hh.next)
		name_early(self, sampled);
}

uint64_t clock_sampler_early_ns(const struct clock_sampler *self, pid_t pid)
{
	const struct sampled_process *sampled = find(self, pid);
	uint64_t ns = 0;

	for (size_t i = 0; sampled && i < sampled->early_count; i++)
		ns += sampled->early[i].ns;
	return ns;
}

/*
 * The kernel detaches a task's own events when it starts a setuid program, but those on the CPUs go
 * on. /proc can vouch only for the latest of a process's programs.
 */
static void check_new_program(struct clock_sampler *self, pid_t pid)
{
	const struct sampled_process *sampled = find(self, pid);

	if (!sampled || sampled->failure || !self->on_cpus || !self_uid())
		return;

	struct process *process = processes_get(&self->builder->processes, pid);

	process->is_given = process->execs_ahead == 1 && !proc_calls_denied(pid);
}

static void apply(void *context, const struct perf_record *record, uint64_t wall_ns)
{
	struct clock_sampler *self = context;

	self->lost_records |= record->kind == RECORD_LOST;
	if (record->kind == RECORD_EXEC)
		check_new_program(self, record->pid);
	if (record->kind == RECORD_SAMPLE)
		add_sample(self, record);
	else
		profile_builder_add(self->builder, record, wall_ns);
}

void clock_sampler_drain(struct clock_sampler *self)
{
	uint64_t complete_until = clock_now();

	if (!self->events)
		return;

	struct record_batch batch = ring_reader_take(self->reader);

	for (size_t i = 0; i < batch.count; i++) {
		profile_builder_preview(self->builder, &batch.records[i]);
		APPEND(self->waiting.records, self->waiting.count, batch.records[i]);
	}
	free(batch.records);
	processes_update_jit_maps(&self->builder->processes);
	record_batch_apply(&self->waiting, complete_until, apply, self);
	sampling_events_forget_closed(self->events);
	if (self->lost_records)
		processes_reread(&self->builder->processes);
	self->lost_records = false;
}

/* Events on the CPUs would also show the code of a process whose mappings may not be read. */
static int open_process(struct clock_sampler *self, struct sampled_process *sampled,
			const struct proc_stat *stat)
{
	struct processes *processes = &self->builder->processes;
	struct process *process = processes_get(processes, sampled->task.pid);

	sampled->events = (struct task_events){ .events = self->events,
						.task = sampled->task,
						.cpus = self->rings.count,
						.inherits = self->plan->inherit_thread,
						.weight = 1 };

	int result = self->on_cpus ? 0 : task_events_open(&sampled->events, stat->threads);

	if (result)
		return result;
	process->needs_maps = true;
	if (!process_mappings(processes, process, process->pid)->count && self_uid() != 0 &&
	    stat->owner != self_uid())
		return -EACCES;
	process->is_given = true;
	return 0;
}

int clock_sampler_add(struct clock_sampler *self, pid_t pid)
{
	struct sampled_process *process = find(self, pid);
	struct proc_stat stat;

	if (process || !self->events)
		return process ? process->failure : -EACCES;
	if (proc_stat(pid, 0, &stat))
		return -ESRCH;
	/* The record of its fork would undo what is set here. */
	clock_sampler_drain(self);
	process = xcalloc(1, sizeof(*process));
	process->task = (struct profile_task){ pid, 0, stat.start_ns };
	process->system_ns = stat.system_ns;
	process->failure = open_process(self, process, &stat);
	process->is_withheld = process->failure && proc_calls_denied(pid);
	/* Any samples are of an earlier process with this PID. */
	hot_paths_forget(self->paths, pid);
	HASH_ADD_INT(self->processes, task.pid, process);
	return process->failure;
}

/* Of a program that had exited before it was checked, only the effective user still tells. */
static bool is_withheld(const struct sampled_process *sampled, const struct process *code,
			const struct proc_stat *stat)
{
	struct proc_relations relations;

	if (code->detached || code->is_given)
		return code->detached;
	return sampled->is_withheld || !proc_stat_has_exited(stat, false) ||
	       (self_uid() && !proc_relations(code->pid, &relations) &&
		relations.uid != self_uid());
}

/* Returns whether it is still there. */
static bool follow_process(struct clock_sampler *self, struct sampled_process *process)
{
	struct proc_stat stat;

	if (proc_stat(process->task.pid, 0, &stat) || stat.start_ns != process->task.start_ns)
		return false;

	struct process *code = processes_get(&self->builder->processes, process->task.pid);

	if (!process->failure)
		process->is_withheld = is_withheld(process, code, &stat);
	/* The samples of the program before a setuid one would be taken for that one's. */
	if (process->is_withheld) {
		forget_early(self, process);
		hot_paths_withhold(self->paths, process->task.pid, clock_now());
	}
	if (process->failure || process->is_withheld)
		return true;
	if (self->plan->layout->user_only && stat.system_ns > process->system_ns)
		hot_paths_add(self->paths, new_sample(process->task.pid, clock_now(),
						      stat.system_ns - process->system_ns, 0));
	process->system_ns = stat.system_ns;
	/* No record has told of what it mapped meanwhile. */
	if (!self->on_cpus && task_events_follow(&process->events))
		code->needs_maps = true;
	return true;
}

void clock_sampler_follow(struct clock_sampler *self)
{
	struct sampled_process *process, *next;

	HASH_ITER(hh, self->processes, process, next) {
		if (!follow_process(self, process) && !process->early_count)
			forget(self, process);
	}
}
