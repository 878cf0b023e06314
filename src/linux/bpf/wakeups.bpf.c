/*
 * For the threads of watched processes, adds up blocked time by the task that ended each wait, and
 * queued time by the task that had the CPU. Any other task is turned away by a look at an array.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "pid_namespace.bpf.h"
#include "pmtop/linux/bpf/wakeups_abi.h"

/* The kernel lets only programs under a GPL-compatible licence read its memory. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct cred {
	struct {
		__u32 val;
	} euid;
};
struct task_struct {
	unsigned flags;
	int pid, tgid, on_cpu;
	char comm[16];
	__u64 start_time;
	struct task_struct *group_leader;
	struct cred *real_cred;
	struct {
		__u64 last_arrival, last_queued;
	} sched_info;
};
#pragma clang attribute pop

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_USER_WORKER 0x4000
#define PF_KTHREAD 0x200000

#define UNWATCHED_PLACES 2048 /* a power of 2 */

/* Where a CPU's slices are shorter than this, only one switch in SHORT_PERIOD is looked into. */
#define SHORT_NS 20000
#define SHORT_PERIOD 32

/* The value is the time at which the watch began. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, struct wakeups_watch);
	__type(value, __u64);
} watches SEC(".maps");

/* It goes up whenever `watches` has changed, which outdates all that was concluded from it. */
static volatile __u32 generation;

/* Processes known not to be watched: a generation, and a PID of the first namespace. */
static __u64 unwatched[WAKEUPS_KIND_COUNT][UNWATCHED_PLACES];

/* Since when slices have been recorded; 0 while no queue is watched. */
static __u64 slices_since_ns;

struct sleeper {
	__u64 since_ns; /* when it fell asleep; 0 if it has been woken or preempted since */
	__u32 tid, generation;
};

/* By the address of the task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, struct sleeper);
} sleepers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__type(key, struct wakeups_key);
	__type(value, struct wakeups_sum);
} sums SEC(".maps");

#define SLICE_IDLE 0

struct slice {
	__u64 ns;
	struct task_struct *task; /* it may have been freed since */
	__u32 id;		  /* its TID in the first namespace */
};

#include "slices.bpf.h"
#include "wakeups_context.bpf.h"

static __always_inline __u64 *unwatched_place(enum wakeups_kind kind, __u32 tgid)
{
	return &unwatched[kind][tgid & (UNWATCHED_PLACES - 1)];
}

static __always_inline int may_be_watched(enum wakeups_kind kind, __u32 tgid)
{
	return tgid && *unwatched_place(kind, tgid) != ((__u64)generation << 32 | tgid);
}

/* Returns when the watch on a task's process began, or 0 if there is none. */
static __always_inline __u64 watched_since(enum wakeups_kind kind, struct task_struct *task,
					   __u32 tgid)
{
	__u64 verdict = (__u64)generation << 32 | tgid;
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct wakeups_watch watch = { visible_id(leader), kind };
	__u64 *since_ns = bpf_map_lookup_elem(&watches, &watch);

	/* A later process may have been given the PID of a watched one. */
	if (since_ns && BPF_CORE_READ(leader, start_time) <= *since_ns)
		return *since_ns;
	/* A thread that is being reaped has no ids, which says nothing of its process. */
	if (!(BPF_CORE_READ(task, flags) & PF_EXITING))
		*unwatched_place(kind, tgid) = verdict;
	return 0;
}

/* One that has not been seen before is taken to have slept since the watch began. */
static __always_inline struct sleeper *find_sleeper(struct task_struct *task, __u32 tgid)
{
	struct sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &task);
	struct sleeper first = { .generation = generation };

	if (sleeper && sleeper->generation == first.generation)
		return sleeper;
	first.since_ns = watched_since(WAKEUPS_BLOCKED, task, tgid);
	if (!first.since_ns || BPF_CORE_READ(task, flags) & PF_EXITING) {
		if (sleeper)
			bpf_map_delete_elem(&sleepers, &task);
		return 0;
	}
	if (sleeper) {
		sleeper->generation = first.generation;
		return sleeper;
	}
	first.tid = visible_id(task);
	bpf_map_update_elem(&sleepers, &task, &first, BPF_NOEXIST);
	return bpf_map_lookup_elem(&sleepers, &task);
}

/* Returns 0 if the task has been reaped, and so can't be told from one outside the namespace. */
static __always_inline int identify(struct task_struct *task, __u32 tid, struct wakeups_sum *sum)
{
	struct task_struct___ids *ids = (void *)task;

	sum->pid = visible_id(BPF_CORE_READ(task, group_leader));
	sum->tid = visible_id(task);
	if (sum->tid) {
		sum->uid = BPF_CORE_READ(task, real_cred, euid.val);
		BPF_CORE_READ_INTO(&sum->name, task, comm);
	}
	return (__u32)BPF_CORE_READ(task, pid) == tid && BPF_CORE_READ(ids, thread_pid);
}

/* Such a thread wakes a task only to pass on what a device or another task has done. */
static __always_inline int is_kernel_worker(struct task_struct *task)
{
	return BPF_CORE_READ(task, flags) & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER);
}

static __always_inline void add(const struct wakeups_key *key, struct task_struct *cause, __u64 ns)
{
	struct wakeups_sum *sum = bpf_map_lookup_elem(&sums, key), first;

	/* A thread is woken, or given a CPU, by one CPU at a time. */
	if (sum) {
		sum->ns += ns;
		sum->count++;
		return;
	}
	__builtin_memset(&first, 0, sizeof(first));
	first.ns = ns;
	first.count = 1;
	first.pid = first.tid = WAKEUPS_NO_TASK;
	if (!key->cause || (key->kind == WAKEUPS_BLOCKED && is_kernel_worker(cause)) ||
	    identify(cause, key->cause, &first))
		bpf_map_update_elem(&sums, key, &first, BPF_NOEXIST);
}

/* A kernel for one CPU lacks the field. */
static __always_inline int is_on_cpu(struct task_struct *task)
{
	return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

/* This runs in the waker, where sched_wakeup may run on the CPU of the woken. */
SEC("raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)context->args[0];
	__u32 tgid = BPF_CORE_READ(task, tgid);

	if (!may_be_watched(WAKEUPS_BLOCKED, tgid))
		return 0;

	struct sleeper *sleeper = find_sleeper(task, tgid);
	struct task_struct *waker = (void *)bpf_get_current_task();

	if (!sleeper)
		return 0;

	__s64 blocked_ns = sleeper->since_ns ? (__s64)(bpf_ktime_get_ns() - sleeper->since_ns) : 0;

	sleeper->since_ns = 0;
	/* It may be woken before it has left its CPU. The time is then that of an earlier wait. */
	if (blocked_ns <= 0 || task == waker || (blocked_ns > SHORT_NS && is_on_cpu(task)))
		return 0;

	struct wakeups_key key = { sleeper->tid, WAKEUPS_BLOCKED,
				   works_for(waker) ? (__u32)bpf_get_current_pid_tgid() : 0 };

	add(&key, waker, (__u64)blocked_ns);
	return 0;
}

/* Divides a wait that has just ended among the slices that it overlaps. */
static __always_inline void blame(const struct slices *ring, __u32 tid, __u64 waited_ns,
				  __u64 weight)
{
	__u64 scale = scale_for(ring, waited_ns), left_ns = waited_ns;

	for (__u32 age = 0; age < SLICES && left_ns; age++) {
		const struct slice *slice = slice_at(ring, age);
		struct wakeups_key key = { tid, WAKEUPS_QUEUED, slice->id };
		__u64 ns = slice->ns * scale >> 8;

		if (slice->id == SLICE_IDLE)
			return;
		ns = ns < left_ns ? ns : left_ns;
		left_ns -= ns;
		add(&key, slice->task, ns * weight);
	}
}

static __always_inline void note_slice(struct task_struct *prev, __u32 prev_tid,
				       struct task_struct *next, __u64 now_ns)
{
	__u32 zero = 0;
	struct slices *ring = bpf_map_lookup_elem(&slices, &zero);

	if (!ring || !bpf_core_field_exists(next->sched_info))
		return;

	__u64 start_ns = ring->switched_ns > slices_since_ns ? ring->switched_ns : slices_since_ns;
	__u64 ran_ns = now_ns > start_ns ? now_ns - start_ns : 0;

	add_slice(ring, (struct slice){ ran_ns, prev, prev_tid }, now_ns);
	ring->mean_ns = (ring->mean_ns * 7 + ran_ns) / 8;

	__u64 weight = ring->mean_ns < SHORT_NS ? SHORT_PERIOD : 1;

	if (!prev_tid || !ran_ns || (weight > 1 && bpf_get_prandom_u32() % SHORT_PERIOD))
		return;

	__u32 tgid = BPF_CORE_READ(next, tgid);

	if (!may_be_watched(WAKEUPS_QUEUED, tgid))
		return;

	__s64 waited_ns = time_queued(prev, ran_ns, next);

	if (waited_ns <= 0)
		return;

	__u64 since_ns = watched_since(WAKEUPS_QUEUED, next, tgid);
	__u64 watched_ns = now_ns - since_ns;

	if (since_ns && since_ns < now_ns)
		blame(ring, visible_id(next),
		      (__u64)waited_ns < watched_ns ? (__u64)waited_ns : watched_ns, weight);
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *prev = (void *)context->args[1];
	__u64 ids = bpf_get_current_pid_tgid();
	struct sleeper *sleeper =
		may_be_watched(WAKEUPS_BLOCKED, ids >> 32) ? find_sleeper(prev, ids >> 32) : 0;

	if (!sleeper && !slices_since_ns)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();
	__u8 preempted = context->args[0];

	if (sleeper)
		sleeper->since_ns = preempted ? 0 : now_ns;
	if (slices_since_ns)
		note_slice(prev, (__u32)ids, (void *)context->args[2], now_ns);
	return 0;
}

/* For an exit, after which the task's address is free; and an exec, which may change its TID. */
SEC("raw_tp")
int on_change(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];

	bpf_map_delete_elem(&sleepers, &task);
	return 0;
}

/* pmtop runs this first, and after each change to `watches`. It says if any is of a queue. */
SEC("raw_tp")
int on_command(struct bpf_raw_tracepoint_args *context)
{
	learn_namespace();
	if (!context->args[0])
		slices_since_ns = 0;
	else if (!slices_since_ns)
		slices_since_ns = bpf_ktime_get_ns();
	generation++;
	return 0;
}
