#include "sources/sampler/processes.h"

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "sources/sampler/profile_target.h"
#include "sources/sampler/thread_names.h"

/* A process can change its user or cgroup with no record. Most do so early, or never. */
#define RECHECK_MIN_NS (100 * NS_PER_MS)
#define RECHECK_MAX_NS (5 * NS_PER_S)
#define FULL_SWEEP_EVERY 16 /* finds the processes whose exit brought no record */

struct process *processes_get(struct processes *self, pid_t pid)
{
	struct process *process;

	HASH_FIND(hh, self->by_pid, &pid, sizeof(pid), process);
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		*process =
			(struct process){ .pid = pid, .needs_maps = true, .seen_at = clock_now() };
		HASH_ADD(hh, self->by_pid, pid, sizeof(pid), process);
	}
	return process;
}

/* Takes over the reference to the mappings, which may be NULL. */
static void replace_code(struct process *process, struct mappings *mappings)
{
	mappings_unref(process->mappings);
	jit_map_free(process->jit);
	process->mappings = mappings;
	process->needs_maps = !mappings;
	process->jit = NULL;
}

static void forget(struct processes *self, struct process *process)
{
	HASH_DEL(self->by_pid, process); /* NOLINT(clang-analyzer-*): uthash */
	replace_code(process, NULL);
	stack_frame_unref(process->command);
	thread_names_free(&process->threads);
	task_unref(process->task);
	free(process);
}

void processes_free(struct processes *self)
{
	while (self->by_pid)
		forget(self, self->by_pid); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	code_cache_free(&self->code);
	object_table_free(&self->objects);
}

static void set_command(struct processes *self, struct process *process, const char *text)
{
	struct stack_frame *command = stack_frame_intern(self->objects.frames, text, "");

	stack_frame_unref(process->command);
	process->command = command;
	process->recheck_at = 0;
}

static const char *read_name(const struct process *process, struct proc_stat *stat)
{
	if (process->execs_ahead)
		return SYMBOL_UNKNOWN;
	if (!proc_stat(process->pid, 0, stat))
		return stat->name;
	return process->task ? process->task->command : SYMBOL_UNKNOWN;
}

struct stack_frame *process_command(struct processes *self, struct process *process)
{
	struct proc_stat stat;

	if (process->command)
		return process->command;
	set_command(self, process, read_name(process, &stat));
	if (self->by_thread && !process->execs_ahead)
		thread_names_read(&process->threads, self->objects.frames, process->pid);
	return process->command;
}

struct stack_frame *process_stack_root(struct processes *self, struct process *process, pid_t tid)
{
	struct stack_frame *command = process_command(self, process);
	struct proc_stat stat;

	if (!self->by_thread || tid == process->pid)
		return command;
	if (!thread_names_find(process->threads, tid)) {
		bool runs = tid > 0 && !proc_stat(process->pid, tid, &stat);

		thread_names_set(&process->threads, self->objects.frames, tid,
				 runs ? stat.name : SYMBOL_UNKNOWN);
		if (!runs)
			thread_names_note_exit(process->threads, tid);
	}
	return thread_names_find(process->threads, tid);
}

void processes_name_all(struct processes *self)
{
	struct pids all;

	proc_processes(&all);
	for (size_t i = 0; i < all.count; i++)
		process_command(self, processes_get(self, all.items[i]));
	free(all.items);
}

/* A process that is gone keeps what it had, or its parent had, apart from its name. */
bool process_is_in_target(struct processes *self, struct process *process)
{
	if (self->only_given && !process->is_given)
		return false;
	if (!target_filters(self->target))
		return true;

	uint64_t now = clock_now();

	if (now < process->recheck_at)
		return process->matches;

	struct task *task = process->exited && process->task
				    ? NULL
				    : target_read_task(self->target, process->pid);

	if (task) {
		task_unref(process->task);
		process->task = task;
	}

	struct task fields = process->task
				     ? task_fields(process->task)
				     : (struct task){ .uid = (uid_t)-1, .command = "", .user = "" };

	fields.pid = process->pid;
	/* /proc may be ahead of the samples. */
	if (process->command)
		fields.command = process->command->symbol;
	process->matches = target_matches(self->target, &fields);
	process->recheck_at =
		now + MIN(MAX(now - process->seen_at, RECHECK_MIN_NS), RECHECK_MAX_NS);
	return process->matches;
}

static bool read_maps_of(struct processes *self, struct process *process, pid_t tid)
{
	struct mappings *mappings = mappings_read(&self->objects, process->pid, tid);
	bool found = mappings->count;

	mappings_unref(found ? process->mappings : mappings);
	if (found)
		process->mappings = mappings;
	return found;
}

/* A thread that has exited shows no mappings, even the main one while others still run. */
struct mappings *process_mappings(struct processes *self, struct process *process, pid_t tid)
{
	struct pids tids = { 0 };

	if (process->needs_maps && !process->execs_ahead) {
		process->needs_maps = false;
		if (!read_maps_of(self, process, tid))
			proc_threads(process->pid, &tids);
		for (size_t i = 0; i < tids.count && !read_maps_of(self, process, tids.items[i]);
		     i++)
			continue;
		free(tids.items);
	}
	if (!process->mappings)
		process->mappings = mappings_new();
	return process->mappings;
}

struct stack_frame *process_name_jit_code(struct processes *self, struct process *process,
					  const struct perf_record *sample, uint64_t address)
{
	if (!process->jit)
		process->jit = jit_map_new(self->objects.frames, &self->objects.refusals,
					   process->pid, sample->tid, process->jit_since_ns);
	return jit_map_name(process->jit, address, sample->time);
}

/*
 * No record tells of an munmap, and one that extends a mapping is for the whole of it. Anonymous
 * code in a library's place may be a copy of it, which only /proc can tell.
 */
static void follow_map(struct processes *self, struct process *process,
		       const struct perf_record *map, uint64_t wall_ns)
{
	const struct mapping *found = mappings_find(process->mappings, map->address);
	struct mapping before = found ? *found : (struct mapping){ 0 };

	if (process->jit && !before.object && map->address + map->length <= before.end)
		jit_map_stop_awaiting(process->jit, map->address, map->address + map->length);
	mappings_add(&process->mappings, &self->objects, map, wall_ns);
	found = mappings_find(process->mappings, map->address);
	process->needs_maps |= before.object && found && !found->object;
}

/* The child may be gone before /proc could be asked, so it starts as a copy of its parent. */
static void follow_fork(struct processes *self, struct process *child,
			const struct perf_record *record)
{
	struct process *parent = processes_get(self, record->parent);

	if (process_is_in_target(self, parent))
		process_mappings(self, parent, record->tid);
	replace_code(child, parent->mappings ? mappings_ref(parent->mappings) : NULL);
	child->needs_maps |= parent->needs_maps;
	set_command(self, child, process_stack_root(self, parent, record->tid)->symbol);
	thread_names_free(&child->threads);
	task_unref(child->task);
	child->task = parent->task ? task_ref(parent->task) : NULL;
	child->jit_since_ns = 0;
	child->is_given = parent->is_given && self->target->descendants;
	child->root = parent->root;
	child->was_attached = parent->root;
	child->exited = child->gone = false;
	child->seen_at = clock_now();
}

void processes_note_pending_exec(struct processes *self, const struct perf_record *record)
{
	if (record->kind == RECORD_EXEC && record->pid > 0)
		processes_get(self, record->pid)->execs_ahead++;
}

/* At a setuid exec the events report an exit, before the new program is mapped. */
static void follow_loading(struct processes *self, struct process *process,
			   const struct perf_record *record)
{
	if (record->kind == RECORD_EXIT && process->loading && process_is_in_target(self, process))
		self->any_detached = process->detached = true;
	if (record->kind == RECORD_EXEC || record->kind == RECORD_MAP ||
	    record->kind == RECORD_EXIT)
		process->loading = record->kind == RECORD_EXEC;
}

bool processes_take_detached(struct processes *self, bool restart)
{
	bool any = self->any_detached;

	self->any_detached &= !restart;
	for (const struct process *process = self->by_pid; any && process;
	     process = process->hh.next)
		self->any_detached |= process->detached && !process->gone;
	return any;
}

static bool is_of_thread(const struct perf_record *record)
{
	return record->kind == RECORD_THREAD || record->kind == RECORD_THREAD_RENAME ||
	       record->kind == RECORD_THREAD_EXIT;
}

/* A thread starts with the name of the one that made it. */
static void follow_thread(struct processes *self, struct process *process,
			  const struct perf_record *record)
{
	if (record->kind == RECORD_THREAD_EXIT)
		thread_names_note_exit(process->threads, record->tid);
	else
		thread_names_set(
			&process->threads, self->objects.frames, record->tid,
			record->kind == RECORD_THREAD
				? process_stack_root(self, process, record->creator)->symbol
				: record->command);
}

void processes_follow(struct processes *self, const struct perf_record *record, uint64_t wall_ns)
{
	if (record->pid <= 0 || (is_of_thread(record) && !self->by_thread))
		return;

	struct process *process = processes_get(self, record->pid);

	follow_loading(self, process, record);
	if (is_of_thread(record)) {
		follow_thread(self, process, record);
	} else if (record->kind == RECORD_FORK && record->parent > 0) {
		follow_fork(self, process, record);
	} else if (record->kind == RECORD_EXEC) {
		process->execs_ahead--;
		process->jit_since_ns = process->jit ? wall_ns : process->jit_since_ns;
		process->exited = false;
		set_command(self, process, record->command);
		replace_code(process, process_is_in_target(self, process) ? mappings_new() : NULL);
	} else if (record->kind == RECORD_RENAME) {
		set_command(self, process, record->command);
	} else if (record->kind == RECORD_MAP && process->mappings) {
		follow_map(self, process, record, wall_ns);
	} else if (record->kind == RECORD_EXIT) {
		process->exited = true;
	}
}

void processes_reread(struct processes *self)
{
	struct proc_stat stat;

	for (struct process *process = self->by_pid; process; process = process->hh.next) {
		process->needs_maps = true;
		process->loading = false;
		if (process->command && !process->execs_ahead && !proc_stat(process->pid, 0, &stat))
			set_command(self, process, stat.name);
		if (process->command && !process->execs_ahead && self->by_thread)
			thread_names_read(&process->threads, self->objects.frames, process->pid);
	}
}

void processes_update_jit_maps(struct processes *self)
{
	for (struct process *process = self->by_pid; process; process = process->hh.next)
		if (process->jit)
			jit_map_update(process->jit);
}

/* An exit record means only that the main thread has exited. Others may still run. */
void processes_sweep(struct processes *self)
{
	bool full = ++self->sweeps % FULL_SWEEP_EVERY == 0;
	struct process *process, *next;
	uint64_t cpu_ns;

	HASH_ITER(hh, self->by_pid, process, next) {
		thread_names_sweep(&process->threads);
		if (process->gone && !process->execs_ahead)
			forget(self, process);
		else if (process->exited || full)
			process->gone = proc_cpu_time(process->pid, 0, &cpu_ns);
	}
	object_table_sweep(&self->objects);
	code_cache_sweep(&self->code);
}
