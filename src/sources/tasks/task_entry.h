/* A process or a thread in the process table. Only the engine's thread touches one. */
#ifndef PMTOP_SOURCES_TASKS_TASK_ENTRY_H
#define PMTOP_SOURCES_TASKS_TASK_ENTRY_H

#include "pmtop/linux/procinfo.h"
#include "pmtop/model/row.h"

/* Where a task is in its life. The table in task_entry.c gives every change of state. */
enum task_life {
	LIFE_NEW,	      /* started in this interval, so all that it has done belongs there */
	LIFE_NEW_ZOMBIE,      /* started and exited in this interval */
	LIFE_LIVE,	      /* running or sleeping */
	LIFE_ZOMBIE,	      /* exited; /proc still has its last figures */
	LIFE_GONE,	      /* exited and reaped; its id is free, or another task's */
	LIFE_REPORTED_ZOMBIE, /* a zombie whose last row has been given */
	LIFE_FINISHED,	      /* gone, and its last row has been given; the entry can be freed */
	LIFE_COUNT
};

enum life_event {
	SEEN_ALIVE,
	SEEN_ZOMBIE,
	SEEN_GONE,
	INTERVAL_ENDED,
	EXIT_REPORTED,
	LIFE_EVENT_COUNT
};

struct task_account;
struct task_counters;

struct task_entry {
	/* The members that a refresh touches for a sleeping task come first, in one cache line. */
	pid_t pid;
	pid_t tid;	     /* 0 for a process */
	uint64_t cpu_ns;     /* its CPU clock at the last refresh */
	struct row *idle;    /* its row while it sleeps; dropped whenever that row would change */
	struct row *bpf_row; /* with -a: its row for this interval, until the frame takes it */
	enum task_life life;
	bool threads_ran;     /* with -a: some thread of this process has a bpf_row */
	bool selected;	      /* it passes -p, -u, -G and --filter */
	bool attach_done;     /* there is nothing to open on it while it sleeps */
	bool stale;	      /* it has run since its details were read */
	uint8_t unknown_rows; /* rows to come whose CPU time is unknown, as a reading was missed */
	bool reread_due;      /* its command line and cgroup are to be read again */
	bool in_tree;	      /* it is the launched command, or one of its descendants */
	bool moved;	      /* to another cgroup, since its last row */
	bool changed;	      /* with -a: its name or cgroup has, since its details were read */
	bool owner_known;
	bool new_program, new_owner; /* seen in its details, and not yet acted on */
	struct task *task;

	struct proc_stat details;
	struct stat_values values; /* what the field table makes of those */
	pid_t live_tid;		   /* if the leader has exited, the thread that was read instead */

	uint64_t cgroup_ids[2];	 /* with -a: as the BPF program last saw them */
	uint64_t polled_ns;	 /* its CPU clock since the last refresh, if -p names it */
	uint64_t last_ran;	 /* the number of the last refresh in which it had run */
	uint64_t last_used_ns;	 /* its CPU time in that interval */
	uint64_t last_described; /* the refresh in which its user and command line were read */
	struct task_counters *counters; /* the per-task source's; NULL until needed */
	struct task_account *account; /* see sources/accounts/entry_account.h; NULL until needed */
	struct task_entry **threads;  /* by id, while thread rows are wanted */
	size_t thread_count;
};

static inline bool task_is_new(const struct task_entry *entry)
{
	return entry->life == LIFE_NEW || entry->life == LIFE_NEW_ZOMBIE;
}

static inline bool task_has_exited(const struct task_entry *entry)
{
	return entry->life != LIFE_NEW && entry->life != LIFE_LIVE;
}

static inline bool task_is_gone(const struct task_entry *entry)
{
	return entry->life == LIFE_GONE || entry->life == LIFE_FINISHED;
}

static inline bool task_is_reported(const struct task_entry *entry)
{
	return entry->life == LIFE_REPORTED_ZOMBIE || entry->life == LIFE_FINISHED;
}

/* `is_new` says that it started in this interval. */
struct task_entry *task_entry_new(const struct task *fields, const struct proc_stat *stat,
				  bool is_new);

/* Frees its threads too. Its counters and theirs must have been released. */
void task_entry_free(struct task_entry *entry);

/* Changes its state according to the event. Nothing else changes entry->life. */
void task_entry_advance(struct task_entry *entry, enum life_event event);

/* Call it when the task's id no longer exists, or now belongs to another task. */
void task_entry_mark_gone(struct task_entry *entry);

/* Replaces the task's identity, and drops the idle row if the identity has changed. */
void task_entry_set_task(struct task_entry *entry, const struct task *fields);

void task_entry_drop_idle(struct task_entry *entry);

/* Reads its details again. Returns whether its program or user seems to have changed. */
bool task_entry_refresh(struct task_entry *entry);

/*
 * Adds the process's new threads to its list. On the first call, they count as started in this
 * interval only if the process did.
 */
void task_entry_list_threads(struct task_entry *process);

/* Copies its identity and details to a row. */
void task_entry_describe(const struct task_entry *entry, struct row *row);

/* One of a process's listed threads, or NULL. The process may be NULL. */
struct task_entry *task_entry_find_thread(const struct task_entry *process, pid_t tid);

#endif
