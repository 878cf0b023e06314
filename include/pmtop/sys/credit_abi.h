/* What the BPF program and its loader share. The including file provides __u32 and __u64. */
#ifndef PMTOP_SYS_CREDIT_ABI_H
#define PMTOP_SYS_CREDIT_ABI_H

#define CREDIT_COUNTERS_MAX 32
#define CREDIT_CPU_WORDS 16 /* of a bitmap */

enum credit_operation {
	CREDIT_LEARN,  /* the caller's PID namespace */
	CREDIT_FLUSH,  /* credit the running task, publish this CPU's sums, and change side */
	CREDIT_REBASE, /* the same without crediting, for counters that are new */
};

struct credit_counter {
	__u64 value, enabled_ns, running_ns; /* only a group's leader gets times */
};

struct credit_sums {
	__u64 cpu_ns;
	struct credit_counter counters[CREDIT_COUNTERS_MAX];
};

/* Ids are those of pmtop's namespace. */
struct credit_identity {
	__u64 start_ns; /* since boot */
	__u64 cgroup2, cgroup1;
	__u32 pid, tid, ppid, uid;
	__u32 exited, padding;
	char name[16];
};

/* A map holds only as many of the counters as are in use. */
struct credit_task {
	struct credit_identity who;
	__u64 cpus[CREDIT_CPU_WORDS]; /* on which it ran */
	struct credit_sums sums;
};

struct credit_key {
	__u64 start_ns, id;
};

enum credit_account {
	CREDIT_IDLE,
	CREDIT_OUTSIDE,
	CREDIT_REMAINDER,
	CREDIT_CPU,
	CREDIT_ACCOUNTS
};

/* All only ever grow. CREDIT_CPU holds the clock and the counters themselves, as last read. */
struct credit_cpu {
	__u64 side; /* which of the two maps of tasks it writes to */
	struct credit_sums live[CREDIT_ACCOUNTS], published[CREDIT_ACCOUNTS];
};

struct credit_settings {
	__u32 counters;
	__u32 leaders; /* a bit for each counter */
	__u32 by_thread;
	/*
	 * Some 6.12 kernels lack the helper that gives a counter's times. There each group also
	 * holds a clock, which runs only while the group does, and one more clock runs alone.
	 */
	__u32 own_clocks;
};

/* A CPU's events are its counters, then a place for each leader's clock, then the lone clock. */
#define CREDIT_EVENTS(counters) (2 * (counters) + 1)

#endif
