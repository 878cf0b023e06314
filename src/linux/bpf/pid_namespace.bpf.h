/* For a BPF program: the ids that tasks have in pmtop's PID namespace. */

/* libbpf finds the fields' offsets, and ignores a suffix after three underscores. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
	int nr;
	void *ns;
};
struct pid {
	unsigned level;
	struct upid numbers[1];
};
struct task_struct___ids {
	struct pid *thread_pid;
};
#pragma clang attribute pop

static __u64 own_level;
static void *own_namespace;

static __always_inline struct upid *number_at(struct pid *pid, __u64 level)
{
	return (void *)((char *)pid + bpf_core_field_offset(pid->numbers) +
			level * bpf_core_type_size(struct upid));
}

/* It must be run by pmtop itself, with program_run(), before any other function is attached. */
static __always_inline void learn_namespace(void)
{
	struct task_struct___ids *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	own_level = BPF_CORE_READ(pid, level);

	struct upid *own = number_at(pid, own_level);

	own_namespace = BPF_CORE_READ(own, ns);
}

/* Returns the task's id in pmtop's PID namespace, or 0 if it is not visible there. */
static __always_inline __u32 visible_id(void *task)
{
	struct task_struct___ids *ids = task;
	struct pid *pid = BPF_CORE_READ(ids, thread_pid);
	struct upid *number = number_at(pid, own_level);

	if (!pid || BPF_CORE_READ(pid, level) < own_level ||
	    BPF_CORE_READ(number, ns) != own_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}
