/*
 * The part of accounting.bpf.c that is about waiting: who had the CPU while a task was queued, and
 * the totals of threads that exit. It runs only for a set that has such events.
 */

/* In place of a slice's id. */
#define SLICE_OUTSIDE 0
#define SLICE_IDLE ACCOUNTING_EXIT

/* A shorter wait is not worth the cost of looking for its cause. */
#define WAIT_MIN_NS 20000

struct slice {
	__u64 ns;
	__u32 id; /* of the process */
};

#include "slices.bpf.h"

/* They take turns as the maps of tasks do. The loader sets their sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(struct accounting_wait_key));
	__uint(value_size, sizeof(struct accounting_wait));
} waits0 SEC(".maps"), waits1 SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct accounting_blame);
} blame_rule SEC(".maps");

/* By the low bits of the PID. Processes that share a place only have their waits blamed sooner. */
#define QUEUED_PLACES 8192

struct queued {
	__u64 interval, ns;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, QUEUED_PLACES);
	__type(key, __u32);
	__type(value, struct queued);
} queued_times SEC(".maps");

static struct accounting_wait empty_wait;

static __always_inline struct accounting_wait *find_wait(void *waits,
							 const struct accounting_wait_key *key)
{
	struct accounting_wait *wait = bpf_map_lookup_elem(waits, key);

	if (wait)
		return wait;
	bpf_map_update_elem(waits, key, &empty_wait, BPF_NOEXIST);
	return bpf_map_lookup_elem(waits, key);
}

static __always_inline struct accounting_wait *wait_entry(const struct accounting_cpu *cpu,
							  const struct accounting_wait_key *key)
{
	return cpu->side ? find_wait(&waits1, key) : find_wait(&waits0, key);
}

/* Divides a wait that has just ended among the slices that it overlaps. */
static __always_inline void blame(const struct accounting_cpu *cpu, const struct slices *ring,
				  struct accounting_wait_key *key, __u64 waited_ns)
{
	__u64 scale = scale_for(ring, waited_ns), left_ns = waited_ns;

	for (__u32 age = 0; age < SLICES && left_ns; age++) {
		const struct slice *slice = slice_at(ring, age);
		__u64 ns = slice->ns * scale >> 8;

		if (slice->id == SLICE_IDLE)
			return;
		ns = ns < left_ns ? ns : left_ns;
		left_ns -= ns;
		key->preemptor = slice->id;

		struct accounting_wait *wait = wait_entry(cpu, key);

		if (wait)
			__sync_fetch_and_add(&wait->queued_ns, ns);
	}
}

static __always_inline int has_waited_enough(__u32 pid, __u64 waited_ns)
{
	__u32 zero = 0, place = pid % QUEUED_PLACES;
	const struct accounting_blame *rule = bpf_map_lookup_elem(&blame_rule, &zero);
	struct queued *queued = bpf_map_lookup_elem(&queued_times, &place);

	if (!rule || !queued || !rule->after_ns)
		return 1;
	if (queued->interval != rule->interval)
		*queued = (struct queued){ rule->interval, 0 };
	__sync_fetch_and_add(&queued->ns, waited_ns);
	return queued->ns >= rule->after_ns;
}

/* `pid` is that of `prev`, as for a slice. */
static __always_inline void note_switch(const struct accounting_cpu *cpu, __u32 pid,
					struct task_struct *prev, struct task_struct *next)
{
	__u32 zero = 0;
	struct slices *ring = bpf_map_lookup_elem(&slices, &zero);
	__u64 now_ns = cpu->live[ACCOUNTING_CPU].cpu_ns;

	if (!ring || !bpf_core_field_exists(next->sched_info))
		return;

	__u64 ran_ns = ring->switched_ns ? now_ns - ring->switched_ns : 0;

	add_slice(ring, (struct slice){ ran_ns, pid }, now_ns);
	if (pid == SLICE_IDLE || !ran_ns)
		return;

	__s64 waited_ns = time_queued(prev, ran_ns, next);

	if (waited_ns < WAIT_MIN_NS)
		return;

	struct accounting_wait_key key = { .pid = visible_id(BPF_CORE_READ(next, group_leader)),
					   .tid = settings.by_thread ? visible_id(next) : 0 };

	if (key.pid && has_waited_enough(key.pid, (__u64)waited_ns))
		blame(cpu, ring, &key, (__u64)waited_ns);
}

static __always_inline void save_totals(struct task_struct *task, __u32 pid)
{
	__u32 number = bpf_get_smp_processor_id();
	struct accounting_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);
	struct accounting_wait_key key = { pid, visible_id(task), ACCOUNTING_EXIT, 0 };
	struct accounting_wait *totals = cpu ? wait_entry(cpu, &key) : 0;
	__u64 start_ns = BPF_CORE_READ(task, start_boottime);

	if (!cpu || !totals)
		return;
	totals->born = start_ns >= cpu->interval_start_ns;
	totals->wall_ns =
		bpf_ktime_get_boot_ns() - (totals->born ? start_ns : cpu->interval_start_ns);
	totals->cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime);
	totals->user_ns = BPF_CORE_READ(task, utime);
	totals->system_ns = BPF_CORE_READ(task, stime);
	totals->voluntary = BPF_CORE_READ(task, nvcsw);
	totals->involuntary = BPF_CORE_READ(task, nivcsw);
	if (bpf_core_field_exists(task->sched_info))
		totals->queued_ns = BPF_CORE_READ(task, sched_info.run_delay);
	if (bpf_core_field_exists(task->ioac.read_bytes)) {
		totals->read_bytes = BPF_CORE_READ(task, ioac.read_bytes);
		totals->write_bytes = BPF_CORE_READ(task, ioac.write_bytes);
	}
}
