#include "pmtop/stat/descendants.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

/* With -t or -i, not all of a process is counted. */
static bool is_of_threads(const struct stat_target *target)
{
	return target->tasks.tid_count || target->no_inherit;
}

/* The named threads, or else the main ones. */
static uint64_t time_of_threads(const struct stat_target *target)
{
	const struct selection *tasks = &target->tasks;
	const pid_t *ids = tasks->tid_count   ? tasks->tids
			   : tasks->pid_count ? tasks->pids
					      : &target->child->pid;
	uint64_t sum = 0, ns;

	for (size_t i = 0; i < (tasks->tid_count ? tasks->tid_count : MAX(tasks->pid_count, 1));
	     i++)
		sum += proc_cpu_time(ids[i], ids[i], &ns) ? 0 : ns;
	return sum;
}

static bool has_older_children(const struct descendants *self, pid_t pid)
{
	for (size_t i = 0; i < self->with_older_children.count; i++)
		if (self->with_older_children.items[i] == pid)
			return true;
	return false;
}

static void find_named(struct descendants *self)
{
	const struct selection *tasks = &self->target->tasks;
	struct pids *parents = &self->with_older_children;

	for (size_t i = 0; i < self->table.count; i++) {
		struct task_entry *process = self->table.items[i];
		pid_t parent = process->task->ppid;

		process->in_tree = selection_names(tasks, process->pid);
		if (selection_names(tasks, parent) && !has_older_children(self, parent))
			APPEND(parents->items, parents->count, parent);
	}
}

bool descendants_open(struct descendants *self, const struct stat_target *target,
		      struct error *error)
{
	bool is_command = stat_target_is_command(target);

	*self = (struct descendants){ .target = target };
	process_table_init(&self->table, is_command ? target->child->pid : 0);
	if (!is_of_threads(target) &&
	    !process_table_configure(&self->table, &(struct request){ 0 }, error))
		return false;
	if (!is_command)
		find_named(self);
	descendants_read(self);
	return true;
}

void descendants_close(struct descendants *self)
{
	process_table_free(&self->table);
	free(self->with_older_children.items);
	*self = (struct descendants){ 0 };
}

/* The table does this itself for a launched command. */
static void adopt_new_children(struct process_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		struct task_entry *process = table->items[i];
		const struct task_entry *parent =
			task_is_new(process) ? process_table_find(table, process->task->ppid)
					     : NULL;

		process->in_tree |= parent && parent->in_tree;
	}
}

/* Processes that were there from the start, and are not followed, are never read again. */
static void read_process(struct descendants *self, struct task_entry *process)
{
	if (!process->in_tree && !task_is_new(process) && !process->last_ran)
		return;
	process->last_ran = self->table.round;
	task_entry_refresh(process);
	if (!task_is_gone(process))
		proc_cpu_time(process->pid, 0, &process->cpu_ns);
	if (has_older_children(self, process->pid))
		process->details.child_cpu_ns = 0;
}

void descendants_read(struct descendants *self)
{
	struct process_table *table = &self->table;
	bool is_command = stat_target_is_command(self->target);

	if (is_of_threads(self->target)) {
		self->account.cpu_ns = time_of_threads(self->target);
		return;
	}
	process_table_discover(table);
	if (!is_command)
		adopt_new_children(table);
	for (size_t i = 0; i < table->count; i++)
		read_process(self, table->items[i]);
	tree_account_update(&self->account, table, is_command ? self->target->child : NULL);
	for (size_t i = 0; i < table->count; i++) {
		task_entry_advance(table->items[i], INTERVAL_ENDED);
		task_entry_advance(table->items[i], EXIT_REPORTED);
	}
	process_table_sweep(table);
}
