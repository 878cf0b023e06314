#include "sources/counters/tree_account.h"

#include "pmtop/linux/self.h"

static void add_member(struct tree_account *self, const struct task_entry *process)
{
	/* A process has given up its memory well before it is a zombie. */
	bool ending = task_has_exited(process) || !process->details.rss_bytes;

	self->peak_rss_bytes = MAX(self->peak_rss_bytes, process->details.rss_bytes);
	self->exits += ending && !task_is_reported(process);
	self->running += !task_has_exited(process);
	self->has_protected |= !ending && self_uid() && process->owner_known &&
			       process->details.owner != self_uid();
}

struct tree_account tree_account_of_run(const struct child_usage *usage)
{
	return (struct tree_account){ .cpu_ns = usage->cpu_ns,
				      .peak_rss_bytes = usage->peak_rss_bytes,
				      .sleeps = usage->voluntary,
				      .faults = usage->minor_faults + usage->major_faults,
				      .switches = usage->voluntary + usage->involuntary,
				      .exits = 1,
				      .ended = true };
}

void tree_account_update(struct tree_account *self, const struct process_table *table,
			 const struct child *command)
{
	struct child_usage usage = { 0 };
	bool ended = command && child_usage_so_far(command, &usage);
	uint64_t ignored;

	usage.peak_rss_bytes = MAX(self->peak_rss_bytes, usage.peak_rss_bytes);
	*self = tree_account_of_run(&usage);
	self->exits = 0;
	self->ended = ended;
	for (size_t i = 0; i < table->count; i++) {
		const struct task_entry *process = table->items[i];

		if (!process->in_tree)
			continue;
		add_member(self, process);
		/* One that was reaped since its clock was read may be in its parent's time by now.
		 */
		if (!(ended && process->pid == command->pid) && !task_is_gone(process) &&
		    !proc_cpu_time(process->pid, 0, &ignored))
			self->cpu_ns += process->cpu_ns + process->details.child_cpu_ns;
	}
}
