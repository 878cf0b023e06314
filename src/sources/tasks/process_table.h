/*
 * The processes that exist. The table is kept up to date without rereading /proc for those that it
 * already knows. Each counting source has one, and only the engine's thread touches it.
 */
#ifndef PMTOP_SOURCES_TASKS_PROCESS_TABLE_H
#define PMTOP_SOURCES_TASKS_PROCESS_TABLE_H

#include "pmtop/model/source.h"
#include "sources/tasks/task_entry.h"

struct descriptor_budget;

struct process_table {
	struct task_entry **items; /* by id, and then by start time */
	size_t count;
	struct proc_machine machine;
	uint64_t round;	  /* the number of the last refresh */
	bool births;	  /* an id has been given out in this interval */
	bool ids_suspect; /* any id may have been reused, so every task that ran needs checking */

	/* Only the per-task source has these. The function frees an entry's counters. */
	struct descriptor_budget *budget;
	void (*release_counters)(struct descriptor_budget *budget, struct task_entry *entry);
	struct selection selection;
	bool cgroup_if_changed; /* read a process's cgroup again only if its entry says `changed` */

	/* Private. */
	bool cmdline, cgroup, listed;
	pid_t root, reaper;
	struct pids recheck;   /* ids to look at once more */
	struct pids dirty;     /* processes whose user, command line or cgroup to read again */
	struct pids rescanned; /* those that will be dirty, once they are enough */
	size_t discoveries, next_rescan;
	uint64_t interval_start_ns; /* since boot */
};

/* With a root, only that process and its descendants are ever selected. */
void process_table_init(struct process_table *table, pid_t root);
void process_table_free(struct process_table *table);

/* Lists the processes, the first time, and selects among them. */
bool process_table_configure(struct process_table *table, const struct request *request,
			     struct error *error);

/* Adds the processes that have started since the last call. */
void process_table_discover(struct process_table *table);

/*
 * Reads a task's details and cgroup again. If its user or command line may have changed, it is
 * marked dirty, as those are cheaper to read for many processes at once.
 */
void process_table_refresh(struct process_table *table, struct task_entry *entry);
void process_table_reread_dirty(struct process_table *table);

/*
 * Rereads a few processes in turn, because parent, memory and cgroup can change while they sleep.
 */
void process_table_rescan(struct process_table *table);

/*
 * Frees the tasks whose last row has been given, and releases those that are not selected.
 * Processes that are found from now on are new only if they started after this time.
 */
void process_table_end_interval(struct process_table *table, uint64_t since_boot_ns);

/* Frees each process's counters, account and idle row, and all of its threads. */
void process_table_release_all(struct process_table *table);

/* Frees the processes that are finished. They must have been released. */
void process_table_sweep(struct process_table *table);

/* The process that has this id now, or NULL. */
struct task_entry *process_table_find(const struct process_table *table, pid_t pid);

/*
 * Returns the process with this PID and start time, even if it is gone. If there is none, returns
 * the last process to have the PID. Ask in order of PID, with a *place that starts as 0.
 */
struct task_entry *process_table_find_started(const struct process_table *table, pid_t pid,
					      uint64_t start_ns, size_t *place);

#endif
