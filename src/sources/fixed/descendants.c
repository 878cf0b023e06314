#include "sources/fixed/descendants.h"

#include "pmtop/linux/clock.h"

#define READ_EVERY_NS (100 * NS_PER_MS)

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

bool descendants_open(struct descendants *self, const struct stat_target *target,
		      struct error *error)
{
	bool is_command = stat_target_is_command(target);

	*self = (struct descendants){ .target = target };
	process_table_init(&self->table, is_command ? target->child->pid : 0);
	if (!is_of_threads(target) &&
	    !process_table_configure(&self->table, &(struct request){ 0 }, error))
		return false;
	for (size_t i = 0; !is_command && i < self->table.count; i++)
		self->table.items[i]->in_tree =
			selection_names(&target->tasks, self->table.items[i]->pid);
	descendants_read(self);
	return true;
}

void descendants_close(struct descendants *self)
{
	process_table_free(&self->table);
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

/*
 * Children from before the counters were opened have none, but end up in their parent's account.
 * Returns whether one of those has been reaped since the last call.
 */
static bool reaped_older_child(const struct process_table *table, pid_t parent)
{
	bool any = false;
	uint64_t ignored;

	for (size_t i = 0; i < table->count; i++) {
		struct task_entry *child = table->items[i];

		if (child->in_tree || child->task->ppid != parent || task_is_gone(child) ||
		    !proc_cpu_time(child->pid, 0, &ignored))
			continue;
		task_entry_mark_gone(child);
		any = true;
	}
	return any;
}

/* Processes that were there from the start, and are not followed, are never read again. */
static void read_process(struct descendants *self, struct task_entry *process)
{
	bool first = !process->last_ran, attached = !stat_target_is_command(self->target);
	uint64_t children_ns = process->details.child_cpu_ns;

	if (!process->in_tree && !task_is_new(process) && first)
		return;
	process->last_ran = self->table.round;
	task_entry_refresh(process);
	if (!task_is_gone(process))
		proc_cpu_time(process->pid, 0, &process->cpu_ns);
	if (!attached || !process->in_tree)
		return;

	const struct task_entry *parent = process_table_find(&self->table, process->task->ppid);

	if (task_is_gone(process) && !(parent && parent->in_tree))
		self->departed_ns += process->cpu_ns + children_ns;
	if (!first && process->details.child_cpu_ns > children_ns &&
	    reaped_older_child(&self->table, process->pid))
		self->foreign_ns += process->details.child_cpu_ns - children_ns;
}

void descendants_read(struct descendants *self)
{
	struct process_table *table = &self->table;
	bool is_command = stat_target_is_command(self->target);

	self->read_at = clock_now();
	if (is_of_threads(self->target)) {
		self->account.cpu_ns = MAX(self->account.cpu_ns, time_of_threads(self->target));
		return;
	}
	process_table_discover(table);
	if (!is_command)
		adopt_new_children(table);
	for (size_t i = 0; i < table->count; i++)
		read_process(self, table->items[i]);
	tree_account_update(&self->account, table, is_command ? self->target->child : NULL);
	self->account.cpu_ns =
		subtract_capped(self->account.cpu_ns + self->departed_ns, self->foreign_ns);
	self->account.exits += self->exits;
	self->exits = 0;
	for (size_t i = 0; i < table->count; i++) {
		task_entry_advance(table->items[i], INTERVAL_ENDED);
		task_entry_advance(table->items[i], EXIT_REPORTED);
	}
	process_table_sweep(table);
}

uint64_t descendants_work(struct descendants *self)
{
	if (!self->target || stat_target_is_command(self->target))
		return WORK_DONE;
	if (clock_now() >= self->read_at + READ_EVERY_NS) {
		descendants_read(self);
		self->exits = self->account.exits;
	}
	return self->read_at + READ_EVERY_NS;
}
