/* What thread_states.bpf.c writes for each thread. Define __u32 and __u64 before this file. */
#ifndef PMTOP_LINUX_BPF_THREAD_STATES_ABI_H
#define PMTOP_LINUX_BPF_THREAD_STATES_ABI_H

#define THREAD_STATE_FUNCTION_MAX 48

struct thread_state {
	__u64 cpu_ns, queued_ns, timeslices;
	/* The kernel function that it is in, if its state is S; otherwise "". */
	char function[THREAD_STATE_FUNCTION_MAX];
	__u32 pid, tid; /* in pmtop's PID namespace */
	__u32 threads;	/* of its process */
};

#endif
