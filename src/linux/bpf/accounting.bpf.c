/*
 * At a context switch, adds the increase in this CPU's counters to the outgoing task. Every task on
 * the machine pays for this, and most of the cost is calls to helpers, so they are kept few.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "linux/bpf/pid_namespace.bpf.h"
#include "pmtop/linux/bpf/accounting_abi.h"

/* The kernel lets only programs under a GPL-compatible licence read counters. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The few kernel fields that are needed. libbpf finds their offsets in the running kernel's BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
	__u64 id;
	const char *name;
};
struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};
struct cgroup_root {
	unsigned subsys_mask;
	int hierarchy_id;
};
struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};
struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};
struct signal_struct {
	struct {
		int counter;
	} live;
};
struct cred {
	struct {
		__u32 val;
	} euid;
};
struct task_struct {
	unsigned flags;
	int pid, tgid;
	char comm[16];
	__u64 start_boottime;
	struct task_struct *group_leader, *real_parent;
	struct signal_struct *signal;
	struct cred *real_cred;
	struct css_set *cgroups;
	struct {
		__u64 sum_exec_runtime;
	} se;
	struct {
		__u64 run_delay, last_arrival, last_queued;
	} sched_info;
	struct {
		__u64 read_bytes, write_bytes;
	} ioac;
	__u64 utime, stime;
	unsigned long nvcsw, nivcsw;
};
#pragma clang attribute pop
enum cgroup_subsys_id {
	cpuacct_cgrp_id
};
/* libbpf ignores a suffix after three underscores. Older headers lack the name. */
enum bpf_func_id___newer {
	BPF_FUNC_get_current_task_btf___newer
};

#define PF_EXITING 4

const volatile struct accounting_settings settings = { 0 };

static struct accounting_task empty_task;

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct accounting_cpu);
} cpus SEC(".maps");

/* The CPUs write to one map while pmtop empties the other. The loader sets their sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(struct accounting_key));
	__uint(value_size, sizeof(struct accounting_task));
} tasks0 SEC(".maps"), tasks1 SEC(".maps");

/* By its last context switch a task may have lost its ids, so they are saved when it exits. */
struct exit_record {
	struct accounting_key key;
	struct accounting_identity who;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct accounting_key);
	__type(value, struct exit_record);
} exit_records SEC(".maps");

/* A service can start and end between two refreshes, and its cgroup's name goes with it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct accounting_cgroup_key);
	__type(value, struct accounting_removed_cgroup);
} removed_cgroups SEC(".maps");

static __always_inline int is_visible(struct task_struct *task)
{
	return !own_level || visible_id(task);
}

#include "accounting_waits.bpf.h"

static __always_inline __u64 cpuacct_cgroup(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup_subsys_state *state = 0;

	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, cpuacct_cgrp_id))
		bpf_probe_read_kernel(
			&state, sizeof(state),
			(char *)set + bpf_core_field_offset(set->subsys) +
				bpf_core_enum_value(enum cgroup_subsys_id, cpuacct_cgrp_id) *
					sizeof(state));
	return BPF_CORE_READ(state, cgroup, kn, id);
}

/* What every context switch needs to know about the running task. */
struct running {
	struct task_struct *task;
	struct accounting_key key; /* of the thread, or of its process, whichever has the row */
	__u32 tid, tgid;	   /* in the first PID namespace */
	__u32 exiting;
	__u32 alone; /* it is known to be the only thread of its process */
};

/* Since Linux 5.11 the running task's fields can be loaded directly, with no helper for each. */
static __always_inline void read_running(struct running *running)
{
	if (bpf_core_enum_value_exists(enum bpf_func_id___newer,
				       BPF_FUNC_get_current_task_btf___newer)) {
		struct task_struct *task = bpf_get_current_task_btf();

		running->task = task;
		running->tid = task->pid;
		running->tgid = task->tgid;
		running->exiting = task->flags & PF_EXITING;
		running->alone = task->signal->live.counter <= 1;
		running->key.start_ns = settings.by_thread ? task->start_boottime
							   : task->group_leader->start_boottime;
	} else {
		struct task_struct *task = (void *)bpf_get_current_task();
		__u64 ids = bpf_get_current_pid_tgid();

		running->task = task;
		running->tid = (__u32)ids;
		running->tgid = ids >> 32;
		running->exiting = BPF_CORE_READ(task, flags) & PF_EXITING;
		running->alone = 0;
		running->key.start_ns = settings.by_thread
						? BPF_CORE_READ(task, start_boottime)
						: BPF_CORE_READ(task, group_leader, start_boottime);
	}
	running->key.id = settings.by_thread ? running->tid : running->tgid;
}

static __always_inline void read_identity(const struct running *running,
					  struct accounting_identity *who)
{
	struct task_struct *task = running->task, *leader = BPF_CORE_READ(task, group_leader);
	struct task_struct *owner = settings.by_thread ? task : leader;

	who->start_ns = running->key.start_ns;
	who->pid = visible_id(leader);
	who->tid = settings.by_thread ? visible_id(task) : 0;
	who->ppid = visible_id(BPF_CORE_READ(task, real_parent, group_leader));
	who->uid = BPF_CORE_READ(task, real_cred, euid.val);
	who->cgroup2 = bpf_get_current_cgroup_id();
	who->cgroup1 = cpuacct_cgroup(task);
	BPF_CORE_READ_INTO(&who->name, owner, comm);
}

static __always_inline struct accounting_key thread_key(const struct running *running)
{
	struct task_struct *task = running->task;

	return (struct accounting_key){ BPF_CORE_READ(task, start_boottime), running->tid };
}

static __always_inline struct accounting_task *lookup_entry(const struct accounting_cpu *cpu,
							    const struct accounting_key *key)
{
	return cpu->side ? bpf_map_lookup_elem(&tasks1, key) : bpf_map_lookup_elem(&tasks0, key);
}

/* Returns NULL if the map is full. */
static __always_inline struct accounting_task *add_entry(const struct accounting_cpu *cpu,
							 const struct accounting_key *key)
{
	bpf_map_update_elem(cpu->side ? (void *)&tasks1 : &tasks0, key, &empty_task, BPF_NOEXIST);
	return lookup_entry(cpu, key);
}

static __always_inline void note_cpu(struct accounting_task *entry, __u32 number)
{
	__u64 *word = &entry->cpus[number / 64 % ACCOUNTING_CPU_WORDS], bit = 1ULL << number % 64;

	/* Older kernels lack an atomic OR. Only this CPU sets this bit, so an add does the same. */
	if (!(*word & bit))
		__sync_fetch_and_add(word, bit);
}

/* Returns the running task's entry, or NULL with *bucket set to where its counts go instead. */
static __always_inline struct accounting_task *
find_entry(const struct accounting_cpu *cpu, const struct running *running, __u32 *bucket)
{
	struct exit_record *exit_record = 0;
	struct accounting_key key;

	*bucket = ACCOUNTING_IDLE;
	if (!running->tid)
		return 0;
	if (running->exiting) {
		key = thread_key(running);
		exit_record = bpf_map_lookup_elem(&exit_records, &key);
	}
	key = exit_record ? exit_record->key : running->key;

	struct accounting_task *entry = lookup_entry(cpu, &key);

	*bucket = ACCOUNTING_OUTSIDE;
	if (!entry && (exit_record ? !exit_record->who.pid : !is_visible(running->task)))
		return 0;
	*bucket = ACCOUNTING_REMAINDER;
	if (!entry && !(entry = add_entry(cpu, &key)))
		return 0;
	if (exit_record && !entry->who.exited)
		entry->who = exit_record->who;
	else if (!exit_record && !entry->who.pid)
		read_identity(running, &entry->who);
	return entry;
}

#include "accounting_cgroups.bpf.h"
#include "accounting_counters.bpf.h"

/*
 * `next` is the task that is switched in, or NULL if the running one goes on. Returns the running
 * task's PID, or else one of SLICE_OUTSIDE and SLICE_IDLE.
 */
static __always_inline __u32 charge_running_task(struct accounting_cpu *cpu, __u32 number,
						 const struct running *running,
						 struct task_struct *next)
{
	__u32 bucket;
	struct accounting_task *entry = find_entry(cpu, running, &bucket);
	struct accounting_sums *sums = entry ? &entry->sums : &cpu->live[bucket & 3];

	if (entry)
		note_cpu(entry, number);
	if (settings.by_cgroup && (cpu->cgroup_set || bucket == ACCOUNTING_REMAINDER))
		sums = stays_in_cgroup(cpu, running->task, next) ? 0 : leave_cgroup(cpu, number);
	if (sums)
		advance(cpu, number, sums);
	return entry ? entry->who.pid : bucket == ACCOUNTING_OUTSIDE ? SLICE_OUTSIDE : SLICE_IDLE;
}

/*
 * If the next task is in the same process, the read can wait for a later switch. An exiting thread
 * is always charged, as it may carry the news of its process's exit.
 */
static __always_inline int stays_in_process(const struct running *running, struct task_struct *next)
{
	return !settings.by_thread && !settings.preemptions && !running->exiting &&
	       !running->alone && running->tgid &&
	       (__u32)BPF_CORE_READ(next, tgid) == running->tgid;
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	__u32 number = bpf_get_smp_processor_id();
	struct accounting_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);
	struct task_struct *next = (void *)context->args[2];
	struct running running;

	if (!cpu || (settings.some_cpus && !cpu->interval_start_ns))
		return 0;
	cpu->switches++;
	read_running(&running);
	if (stays_in_process(&running, next))
		return 0;

	__u32 pid = charge_running_task(cpu, number, &running, next);

	if (settings.preemptions)
		note_switch(cpu, pid, running.task, next);
	return 0;
}

/* A task that moves itself must not go on counting for the cgroup that it has left. */
SEC("raw_tp/cgroup_attach_task")
int on_move(void)
{
	__u32 number = bpf_get_smp_processor_id();
	struct accounting_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);

	if (cpu && cpu->cgroup_set)
		advance(cpu, number, leave_cgroup(cpu, number));
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void)
{
	struct running running;

	read_running(&running);

	struct task_struct *task = running.task;
	struct accounting_key key = thread_key(&running);
	struct exit_record exit_record = { .key = running.key };

	read_identity(&running, &exit_record.who);
	exit_record.who.exited = settings.by_thread || !BPF_CORE_READ(task, signal, live.counter);
	bpf_map_update_elem(&exit_records, &key, &exit_record, BPF_ANY);
	if (settings.exits && exit_record.who.pid)
		save_totals(task, exit_record.who.pid);
	return 0;
}

static __always_inline int has_cpuacct(struct cgroup *cgroup)
{
	return bpf_core_enum_value_exists(enum cgroup_subsys_id, cpuacct_cgrp_id) &&
	       BPF_CORE_READ(cgroup, root, subsys_mask) >>
			       bpf_core_enum_value(enum cgroup_subsys_id, cpuacct_cgrp_id) &
		       1;
}

SEC("raw_tp/cgroup_rmdir")
int on_rmdir(struct bpf_raw_tracepoint_args *context)
{
	struct cgroup *cgroup = (void *)context->args[0];
	struct accounting_cgroup_key key = { BPF_CORE_READ(cgroup, root, hierarchy_id) != 0,
					     BPF_CORE_READ(cgroup, kn, id) };
	struct accounting_removed_cgroup removed = { .parent = BPF_CORE_READ(cgroup, self.parent,
									     cgroup, kn, id) };

	if (key.v1 && !has_cpuacct(cgroup))
		return 0;
	bpf_probe_read_kernel_str(removed.name, sizeof(removed.name),
				  BPF_CORE_READ(cgroup, kn, name));
	bpf_map_update_elem(&removed_cgroups, &key, &removed, BPF_ANY);
	return 0;
}

/* pmtop runs this on each CPU in turn, to update the counts of tasks that never leave their CPU. */
SEC("raw_tp")
int on_command(struct bpf_raw_tracepoint_args *context)
{
	__u32 number = bpf_get_smp_processor_id();
	struct accounting_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);

	if (context->args[0] == ACCOUNTING_LEARN) {
		learn_namespace();
		return 0;
	}
	if (!cpu)
		return 1;
	if (context->args[0] == ACCOUNTING_FLUSH) {
		struct running running;

		read_running(&running);
		charge_running_task(cpu, number, &running, 0);
	} else {
		advance(cpu, number, 0);
		cpu->cgroup_set = 0;
	}
	save_software_times(cpu, number);
	cpu->side = context->args[1];
	cpu->interval_start_ns = bpf_ktime_get_boot_ns();
	return bpf_probe_read_kernel(cpu->published, sizeof(cpu->published), cpu->live) != 0;
}
