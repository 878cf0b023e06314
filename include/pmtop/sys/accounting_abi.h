/* What the BPF program and its loader share. The including file provides __u32 and __u64. */
#ifndef PMTOP_SYS_ACCOUNTING_ABI_H
#define PMTOP_SYS_ACCOUNTING_ABI_H

#define ACCOUNTING_COUNTERS_MAX 32
#define ACCOUNTING_CPU_WORDS 16 /* of a bitmap */

enum accounting_operation {
	ACCOUNTING_LEARN,  /* the caller's PID namespace */
	ACCOUNTING_FLUSH,  /* credit the running task, publish this CPU's sums, and change side */
	ACCOUNTING_REBASE, /* the same without crediting, for counters that are new */
};

struct accounting_counter {
	__u64 value, enabled_ns, running_ns; /* only a group's leader gets times */
};

struct accounting_sums {
	__u64 cpu_ns;
	struct accounting_counter counters[ACCOUNTING_COUNTERS_MAX];
};

/* Ids are those of pmtop's namespace. */
struct accounting_identity {
	__u64 start_ns; /* since boot */
	__u64 cgroup2, cgroup1;
	__u32 pid, tid, ppid, uid;
	__u32 exited, padding;
	char name[16];
};

/* A map holds only as many of the counters as are in use. */
struct accounting_task {
	struct accounting_identity who;
	__u64 cpus[ACCOUNTING_CPU_WORDS]; /* on which it ran */
	struct accounting_sums sums;
};

struct accounting_key {
	__u64 start_ns, id;
};

enum accounting_bucket {
	ACCOUNTING_IDLE,
	ACCOUNTING_OUTSIDE,
	ACCOUNTING_REMAINDER,
	ACCOUNTING_CPU,
	ACCOUNTING_BUCKETS
};

/* All only ever grow. ACCOUNTING_CPU holds the clock and the counters themselves, as last read. */
struct accounting_cpu {
	__u64 side; /* which of the two maps of tasks it writes to */
	struct accounting_sums live[ACCOUNTING_BUCKETS], published[ACCOUNTING_BUCKETS];
};

struct accounting_settings {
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
#define ACCOUNTING_EVENTS(counters) (2 * (counters) + 1)

#endif
