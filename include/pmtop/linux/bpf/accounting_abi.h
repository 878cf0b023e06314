/* Definitions shared by the BPF program and its loader. Define __u32 and __u64 before this file. */
#ifndef PMTOP_LINUX_BPF_ACCOUNTING_ABI_H
#define PMTOP_LINUX_BPF_ACCOUNTING_ABI_H

#define ACCOUNTING_COUNTERS_MAX 32
#define ACCOUNTING_CPU_WORDS 16 /* the length of a CPU bitmap, in 64-bit words */

enum accounting_operation {
	ACCOUNTING_LEARN,  /* record the caller's PID namespace */
	ACCOUNTING_FLUSH,  /* charge the running task, publish this CPU's sums, switch maps */
	ACCOUNTING_REBASE, /* the same without charging a task, for newly opened counters */
};

struct accounting_counter {
	__u64 value, enabled_ns, running_ns; /* only a hardware group's leader gets times */
};

struct accounting_sums {
	__u64 cpu_ns;
	struct accounting_counter counters[ACCOUNTING_COUNTERS_MAX];
};

/* Process and thread ids are as seen from pmtop's PID namespace. */
struct accounting_identity {
	__u64 start_ns; /* since boot */
	__u64 cgroup2, cgroup1;
	__u32 pid, tid, ppid, uid;
	__u32 exited;
	__u32 is_cgroup; /* the entry is a cgroup's, and only cgroup2 is set */
	char name[16];
};

/* A task map's entry. The map stores only as many of the counters as are in use. */
struct accounting_task {
	struct accounting_identity who;
	__u64 cpus[ACCOUNTING_CPU_WORDS]; /* a bitmap of the CPUs that it ran on */
	struct accounting_sums sums;
};

struct accounting_key {
	__u64 start_ns, id;
};

struct accounting_cgroup_key {
	__u64 v1, id; /* `v1` is 1 for the cpuacct hierarchy, and 0 for cgroup v2 */
};

struct accounting_removed_cgroup {
	__u64 parent;
	char name[256];
};

enum accounting_bucket {
	ACCOUNTING_IDLE,
	ACCOUNTING_OUTSIDE,
	ACCOUNTING_REMAINDER,
	ACCOUNTING_CPU,
	ACCOUNTING_BUCKETS
};

/*
 * The sums only ever increase. The ACCOUNTING_CPU bucket holds the values of the clock and of the
 * counters themselves, as last read.
 */
struct accounting_cpu {
	__u64 side;		 /* which of the two task maps this CPU writes to */
	__u64 interval_start_ns; /* since boot */
	__u64 switches;
	/* With by_cgroup: whose counts are unread. The first is a css_set's address, or 0. */
	__u64 cgroup_set, cgroup_id;
	struct accounting_sums live[ACCOUNTING_BUCKETS], published[ACCOUNTING_BUCKETS];
};

/* Ids are as in an identity. `tid` is 0 in the key of a preemption, unless rows are threads. */
struct accounting_wait_key {
	__u32 pid, tid;
	__u32 preemptor; /* a PID; 0 for the tasks outside the namespace; or ACCOUNTING_EXIT */
	__u32 padding;
};

#define ACCOUNTING_EXIT 0xffffffffU

/* The totals that a thread exited with. A preemption has only `queued_ns`. */
struct accounting_wait {
	__u64 queued_ns, cpu_ns, user_ns, system_ns;
	__u64 voluntary, involuntary, read_bytes, write_bytes;
	__u64 wall_ns; /* how much of the interval it lived */
	__u64 born;    /* 1 if it started in the interval */
};

/* Nobody is blamed until a process has been queued this long in the interval of that number. */
struct accounting_blame {
	__u64 interval, after_ns;
};

struct accounting_settings {
	__u32 counters;
	/* These four have a bit for each counter. */
	__u32 leaders;
	__u32 software; /* its group needs no hardware counter */
	__u32 clocks;	/* it is cpu-clock or task-clock in such a group, and is never read */
	__u32 switches; /* it is context-switches, which the program counts itself */
	__u32 by_thread;
	__u32 by_cgroup;   /* time and counts go to cgroups, and not to tasks */
	__u32 some_cpus;   /* leave out the CPUs on which no command has been run */
	__u32 exits;	   /* save the totals of threads that exit */
	__u32 preemptions; /* note who had the CPU while a task was queued */
	/*
	 * Some 6.12 kernels lack the BPF helper that reads a counter's enabled and running times.
	 * On those, each group also holds a clock event, which gives its running time, and one more
	 * clock outside any group gives the enabled time.
	 */
	__u32 own_clocks;
};

/*
 * Each CPU's part of the event map holds its counters, then one slot for each counter (used for the
 * group's clock if the counter is a leader), then the clock that is outside any group.
 */
#define ACCOUNTING_EVENTS(counters) (2 * (counters) + 1)

#endif
