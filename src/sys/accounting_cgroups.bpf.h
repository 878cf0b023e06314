/*
 * The part of accounting.bpf.c that gives hardware counts to cgroups in place of tasks. Those
 * counters are then not read at a switch within a cgroup. A cgroup's entry is in the map of tasks.
 */

/* A process is in the cgroup of its main thread, which is no longer moved once it has exited. */
static __always_inline struct css_set *cgroups_of_process(struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	if (BPF_CORE_READ(leader, flags) & PF_EXITING)
		leader = task;
	return BPF_CORE_READ(leader, cgroups);
}

/* The cgroup is noted now, so that a task that moves doesn't take the others' counts with it. */
static __always_inline void enter_cgroup(struct accounting_cpu *cpu, struct task_struct *task)
{
	struct css_set *set = cgroups_of_process(task);

	cpu->cgroup_set = (__u64)set;
	cpu->cgroup2 = BPF_CORE_READ(set, dfl_cgrp, kn, id);
	cpu->cgroup1 = cpuacct_cgroup(set);
}

static __always_inline int stays_in_cgroup(const struct accounting_cpu *cpu,
					   struct task_struct *next)
{
	return next && (__u64)cgroups_of_process(next) == cpu->cgroup_set &&
	       BPF_CORE_READ(next, pid) && is_visible(next);
}

/* Returns the sums that the hardware counts belong in, or NULL if they need not be read yet. */
static __always_inline struct accounting_sums *sums_for_hardware(struct accounting_cpu *cpu,
								 __u32 number, __u32 bucket,
								 struct task_struct *task,
								 struct task_struct *next)
{
	if (!cpu->cgroup_set && bucket != ACCOUNTING_REMAINDER)
		return &cpu->live[bucket & 3];
	if (!cpu->cgroup_set)
		enter_cgroup(cpu, task);
	if (stays_in_cgroup(cpu, next))
		return 0;

	/* No task's start time has the top bit. */
	struct accounting_key key = { cpu->cgroup1 | 1ULL << 63, cpu->cgroup2 };
	struct accounting_task *entry = lookup_entry(cpu, &key);

	cpu->cgroup_set = 0;
	if (!entry && !(entry = add_entry(cpu, &key)))
		return &cpu->live[ACCOUNTING_REMAINDER];
	entry->who.is_cgroup = 1;
	entry->who.cgroup2 = cpu->cgroup2;
	entry->who.cgroup1 = cpu->cgroup1;
	note_cpu(entry, number);
	return &entry->sums;
}
