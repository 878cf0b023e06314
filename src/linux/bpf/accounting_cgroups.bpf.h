/*
 * The part of accounting.bpf.c that gives time and counts to cgroups (v2) in place of tasks, so
 * that nothing is read at a switch within a cgroup. A cgroup's entry is in the map of tasks. A
 * task's own entry then says only that it ran.
 */

/* A process is in the cgroup of its main thread, which is no longer moved once it has exited. */
static __always_inline struct css_set *cgroups_of_process(struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	if (BPF_CORE_READ(leader, flags) & PF_EXITING)
		leader = task;
	return BPF_CORE_READ(leader, cgroups);
}

/*
 * The cgroup is noted now, so that a task that moves later doesn't take the others' counts along.
 */
static __always_inline int stays_in_cgroup(struct accounting_cpu *cpu, struct task_struct *task,
					   struct task_struct *next)
{
	if (!cpu->cgroup_set) {
		struct css_set *set = cgroups_of_process(task);

		cpu->cgroup_set = (__u64)set;
		cpu->cgroup_id = BPF_CORE_READ(set, dfl_cgrp, kn, id);
	}
	return next && (__u64)cgroups_of_process(next) == cpu->cgroup_set &&
	       BPF_CORE_READ(next, pid) && is_visible(next);
}

/* Returns the sums that the unread counts belong in. */
static __always_inline struct accounting_sums *leave_cgroup(struct accounting_cpu *cpu,
							    __u32 number)
{
	struct accounting_key key = { .start_ns = ~0ULL, .id = cpu->cgroup_id };
	struct accounting_task *entry = lookup_entry(cpu, &key);

	cpu->cgroup_set = 0;
	if (!entry && !(entry = add_entry(cpu, &key)))
		return &cpu->live[ACCOUNTING_REMAINDER];
	entry->who.is_cgroup = 1;
	entry->who.cgroup2 = key.id;
	note_cpu(entry, number);
	return &entry->sums;
}
