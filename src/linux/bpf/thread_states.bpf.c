/* An iterator that gives what schedstat and wchan in /proc would, for all threads in one pass. */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "linux/bpf/pid_namespace.bpf.h"
#include "pmtop/linux/bpf/thread_states_abi.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct signal_struct {
	int nr_threads;
};
struct task_struct {
	/* Linux calls it that since 5.14. Before that, the program doesn't load. */
	unsigned __state; /* NOLINT(bugprone-reserved-identifier) */
	int on_rq;	  /* its size differs between kernels */
	struct task_struct *group_leader;
	struct signal_struct *signal;
	struct {
		__u64 sum_exec_runtime;
	} se;
	struct {
		unsigned long pcount;
		__u64 run_delay;
	} sched_info;
};
#pragma clang attribute pop

struct bpf_iter__task {
	struct {
		struct seq_file *seq;
	} * meta;
	struct task_struct *task;
};

#define TASK_REPORT 0x7f
#define TASK_INTERRUPTIBLE 1

/* Naming an address costs more than all the rest, so each is named once. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 512);
	__type(key, __u64);
	__type(value, char[THREAD_STATE_FUNCTION_MAX]);
} names SEC(".maps");

/* As wchan does, the stack of a sleeping task leaves out the scheduler's own functions. */
static __always_inline void read_function(struct task_struct *task, struct thread_state *state)
{
	static const char format[] = "%ps";
	__u64 address = 0;

	if (bpf_get_task_stack(task, &address, sizeof(address), 0) <= 0)
		return;

	const char *known = bpf_map_lookup_elem(&names, &address);

	if (known) {
		__builtin_memcpy(state->function, __builtin_assume_aligned(known, 8),
				 sizeof(state->function));
		return;
	}
	bpf_snprintf(state->function, sizeof(state->function), format, &address, sizeof(address));
	bpf_map_update_elem(&names, &address, state->function, BPF_NOEXIST);
}

SEC("iter/task")
int on_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task)
		return 0;

	struct thread_state state = { .cpu_ns = task->se.sum_exec_runtime,
				      .queued_ns = task->sched_info.run_delay,
				      .timeslices = task->sched_info.pcount,
				      .tid = visible_id(task),
				      .threads = task->signal->nr_threads };

	state.pid = task->group_leader == task ? state.tid : visible_id(task->group_leader);
	if ((task->__state & TASK_REPORT) == TASK_INTERRUPTIBLE &&
	    !BPF_CORE_READ_BITFIELD_PROBED(task, on_rq))
		read_function(task, &state);
	bpf_seq_write(context->meta->seq, &state, sizeof(state));
	return 0;
}

SEC("raw_tp")
int on_start(void)
{
	learn_namespace();
	return 0;
}
