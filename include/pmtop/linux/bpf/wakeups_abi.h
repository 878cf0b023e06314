/* What wakeups.bpf.c and its loader share. */
#ifndef PMTOP_LINUX_BPF_WAKEUPS_ABI_H
#define PMTOP_LINUX_BPF_WAKEUPS_ABI_H

#include <linux/types.h>

/* What is followed of a process's threads. */
enum wakeups_kind {
	WAKEUPS_BLOCKED, /* time asleep, by the task that ended it */
	WAKEUPS_QUEUED,	 /* time in a run queue, by the task that had the CPU */
	WAKEUPS_KIND_COUNT
};

/* In place of a cause's ids: an interrupt, a timer, or a kernel thread that passed an event on. */
#define WAKEUPS_NO_TASK (-1)

struct wakeups_watch {
	__u32 pid, kind;
};

struct wakeups_key {
	__u32 tid, kind; /* of the thread that waited */
	__u32 cause;	 /* a TID of the first PID namespace; 0 for no task */
};

struct wakeups_sum {
	__u64 ns, count;
	/* The rest is of the cause. Its ids are 0 outside pmtop's PID namespace. */
	__s32 pid, tid;
	__u32 uid;
	char name[16];
};

#endif
