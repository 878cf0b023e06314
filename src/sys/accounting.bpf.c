/* At each context switch, adds the increase in this CPU's counters to the outgoing task. */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "pmtop/sys/accounting_abi.h"

/* The kernel lets only programs under a GPL-compatible licence read counters. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The few kernel fields that are needed. libbpf finds their offsets in the running kernel's BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
	int nr;
	void *ns;
};
struct pid {
	unsigned level;
	struct upid numbers[1];
};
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
	char comm[16];
	__u64 start_boottime;
	struct task_struct *group_leader, *real_parent;
	struct pid *thread_pid;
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

#define PF_EXITING 4

const volatile struct accounting_settings settings = { 0 };

/* pmtop's PID namespace. */
static __u64 own_level;
static void *own_namespace;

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

static __always_inline struct upid *number_at(struct pid *pid, __u64 level)
{
	return (void *)((char *)pid + bpf_core_field_offset(pid->numbers) +
			level * bpf_core_type_size(struct upid));
}

/* Returns the task's id in pmtop's PID namespace, or 0 if it is not visible there. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = number_at(pid, own_level);

	if (!pid || BPF_CORE_READ(pid, level) < own_level ||
	    BPF_CORE_READ(number, ns) != own_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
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

/* Returns the task that the counts belong to: the running thread, or its process's main thread. */
static __always_inline struct task_struct *owner_of(struct task_struct *task,
						    struct accounting_key *key)
{
	__u64 ids = bpf_get_current_pid_tgid();
	struct task_struct *owner = settings.by_thread ? task : BPF_CORE_READ(task, group_leader);

	key->id = settings.by_thread ? (__u32)ids : ids >> 32;
	key->start_ns = BPF_CORE_READ(owner, start_boottime);
	return owner;
}

static __always_inline void read_identity(struct task_struct *task, struct task_struct *owner,
					  struct accounting_identity *who)
{
	who->start_ns = BPF_CORE_READ(owner, start_boottime);
	who->pid = visible_id(BPF_CORE_READ(task, group_leader));
	who->tid = settings.by_thread ? visible_id(task) : 0;
	who->ppid = visible_id(BPF_CORE_READ(task, real_parent, group_leader));
	who->uid = BPF_CORE_READ(task, real_cred, euid.val);
	who->cgroup2 = bpf_get_current_cgroup_id();
	who->cgroup1 = cpuacct_cgroup(task);
	BPF_CORE_READ_INTO(&who->name, owner, comm);
}

static __always_inline struct accounting_key thread_key(struct task_struct *task)
{
	return (struct accounting_key){ BPF_CORE_READ(task, start_boottime),
					(__u32)bpf_get_current_pid_tgid() };
}

/* Returns the running task's entry, or NULL with *bucket set to where its counts go instead. */
static __always_inline struct accounting_task *find_entry(void *tasks, __u32 *bucket)
{
	struct task_struct *task = (void *)bpf_get_current_task(), *owner;
	struct exit_record *exit_record = 0;
	struct accounting_key key;

	*bucket = ACCOUNTING_IDLE;
	if (!(__u32)bpf_get_current_pid_tgid())
		return 0;
	if (BPF_CORE_READ(task, flags) & PF_EXITING) {
		key = thread_key(task);
		exit_record = bpf_map_lookup_elem(&exit_records, &key);
	}
	owner = owner_of(task, &key);
	if (exit_record)
		key = exit_record->key;
	*bucket = ACCOUNTING_OUTSIDE;
	if (exit_record ? !exit_record->who.pid : own_level && !visible_id(task))
		return 0;
	*bucket = ACCOUNTING_REMAINDER;

	struct accounting_task *entry = bpf_map_lookup_elem(tasks, &key);

	if (!entry) {
		bpf_map_update_elem(tasks, &key, &empty_task, BPF_NOEXIST);
		entry = bpf_map_lookup_elem(tasks, &key);
	}
	if (!entry)
		return 0;
	if (exit_record && !entry->who.exited)
		entry->who = exit_record->who;
	else if (!exit_record && !entry->who.pid)
		read_identity(task, owner, &entry->who);
	return entry;
}

/* The add is atomic because threads of one process can be charged on several CPUs at once. */
static __always_inline void add_increase(__u64 *sum, __u64 *last, __u64 now)
{
	if (sum && now > *last)
		__sync_fetch_and_add(sum, now - *last);
	*last = now;
}

static __always_inline int read_counter(__u32 number, __u32 counter, __u64 enabled_ns,
					struct bpf_perf_event_value *now)
{
	__u32 index = number * ACCOUNTING_EVENTS(settings.counters) + counter;

	if (!settings.own_clocks)
		return (int)bpf_perf_event_read_value(&events, index, now, sizeof(*now));
	now->counter = bpf_perf_event_read(&events, index);
	now->enabled = enabled_ns;
	now->running = settings.leaders >> counter & 1
			       ? bpf_perf_event_read(&events, index + settings.counters)
			       : 0;
	return (__s64)(now->counter | now->enabled | now->running) < 0;
}

/* Adds the counters' increase to `sums`. If that is NULL, it only saves their current values. */
static __always_inline void advance(struct accounting_cpu *cpu, __u32 number,
				    struct accounting_sums *sums)
{
	struct accounting_sums *last = &cpu->live[ACCOUNTING_CPU];
	struct bpf_perf_event_value now;
	__u64 enabled_ns =
		settings.own_clocks
			? bpf_perf_event_read(
				  &events, (number + 1) * ACCOUNTING_EVENTS(settings.counters) - 1)
			: 0;

	add_increase(sums ? &sums->cpu_ns : 0, &last->cpu_ns, bpf_ktime_get_ns());
	for (__u32 i = 0; i < ACCOUNTING_COUNTERS_MAX && i < settings.counters; i++) {
		/* Reading fails for the counters of another core type. */
		if (read_counter(number, i, enabled_ns, &now))
			continue;
		add_increase(sums ? &sums->counters[i].value : 0, &last->counters[i].value,
			     now.counter);
		if (settings.leaders >> i & 1) {
			add_increase(sums ? &sums->counters[i].enabled_ns : 0,
				     &last->counters[i].enabled_ns, now.enabled);
			add_increase(sums ? &sums->counters[i].running_ns : 0,
				     &last->counters[i].running_ns, now.running);
		}
	}
}

/* Returns the task's PID, or else one of SLICE_OUTSIDE and SLICE_IDLE. */
static __always_inline __u32 charge_running_task(struct accounting_cpu *cpu, __u32 number)
{
	__u32 bucket;
	struct accounting_task *entry =
		cpu->side ? find_entry(&tasks1, &bucket) : find_entry(&tasks0, &bucket);
	__u64 bit = 1ULL << number % 64;

	if (!entry) {
		advance(cpu, number, &cpu->live[bucket & 3]);
		return bucket == ACCOUNTING_OUTSIDE ? SLICE_OUTSIDE : SLICE_IDLE;
	}
	advance(cpu, number, &entry->sums);

	__u64 *word = &entry->cpus[number / 64 % ACCOUNTING_CPU_WORDS];

	/* Older kernels lack an atomic OR. Only this CPU sets this bit, so an add does the same. */
	if (!(*word & bit))
		__sync_fetch_and_add(word, bit);
	return entry->who.pid;
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	__u32 number = bpf_get_smp_processor_id();
	struct accounting_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);

	if (!cpu || (settings.some_cpus && !cpu->interval_start_ns))
		return 0;

	__u32 pid = charge_running_task(cpu, number);

	if (settings.preemptions)
		note_switch(cpu, pid, (void *)context->args[1], (void *)context->args[2]);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct accounting_key key = thread_key(task);
	struct exit_record exit_record = { 0 };

	read_identity(task, owner_of(task, &exit_record.key), &exit_record.who);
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
		struct task_struct *task = (void *)bpf_get_current_task();
		struct pid *pid = BPF_CORE_READ(task, thread_pid);

		own_level = BPF_CORE_READ(pid, level);

		struct upid *own = number_at(pid, own_level);

		own_namespace = BPF_CORE_READ(own, ns);
		return 0;
	}
	if (!cpu)
		return 1;
	if (context->args[0] == ACCOUNTING_FLUSH)
		charge_running_task(cpu, number);
	else
		advance(cpu, number, 0);
	cpu->side = context->args[1];
	cpu->interval_start_ns = bpf_ktime_get_boot_ns();
	return bpf_probe_read_kernel(cpu->published, sizeof(cpu->published), cpu->live) != 0;
}
