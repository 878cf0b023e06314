/* A process or a thread that a collector knows of. */
#ifndef PMTOP_TASKS_TASK_ENTRY_H
#define PMTOP_TASKS_TASK_ENTRY_H

#include "pmtop/model/row.h"
#include "pmtop/sys/procinfo.h"

struct task_counters;

struct task_entry {
	/* All that a refresh touches for a task that did not run comes first. */
	pid_t pid;
	pid_t tid;		/* 0 for a process */
	uint64_t cpu_ns;	/* its CPU clock at the last refresh */
	struct row *idle;	/* its row while it sleeps; dropped whenever that would change */
	struct row *bpf_row;	/* with -a: its row for this interval, until the harvest takes it */
	bool threads_accounted; /* likewise, some thread has one */
	bool selected;
	bool settled;	   /* it needs no attaching while it sleeps */
	bool stale;	   /* it has run since its details were read */
	bool ended;	   /* it is a zombie, or gone */
	bool gone;	   /* its id is free, or another task's */
	bool reported;	   /* its last row has been given */
	bool newborn;	   /* it started in this interval, so all its counts belong there */
	uint8_t unclocked; /* rows to come whose CPU time is unknown, as a reading was missed */
	bool young;	   /* its command line and cgroup are due to be read again */
	bool in_tree;
	bool owner_known;
	bool renamed, new_owner; /* seen in its details since a collector last cleared these */
	struct task *task;
	struct {
		char state;
		uid_t owner;
		size_t threads;
		uint64_t rss_bytes, child_faults;
	} details;
	uint64_t last_ran;		/* the number of the refresh */
	uint64_t last_used_ns;		/* CPU time in that interval */
	struct task_counters *counters; /* its collector's; NULL until needed */
	struct task_entry **threads;	/* by id, while thread rows are wanted */
	size_t thread_count;
};

struct task_entry *task_entry_new(const struct task *fields, const struct proc_stat *stat);

/* Frees its threads too. Meters must have been released. */
void task_entry_free(struct task_entry *entry);

/* Both drop the idle row if they change anything. */
void task_entry_set_task(struct task_entry *entry, const struct task *fields);
void task_entry_set_details(struct task_entry *entry, const struct proc_stat *stat);

/* For a task that is known to have exited under this name. */
void task_entry_set_last_name(struct task_entry *entry, const char *name);

void task_entry_drop_idle(struct task_entry *entry);

/* Reads its details again. Returns whether its name or user seems to have changed. */
bool task_entry_refresh(struct task_entry *entry);

/* Adds the process's new threads to its list. They are newborn unless the list is new. */
void task_entry_list_threads(struct task_entry *process);

/* Copies its identity and details to a row. */
void task_entry_describe(const struct task_entry *entry, struct row *row);

#endif
