/* The list of processes, kept up to date without reading /proc for those that are known. */
#ifndef PMTOP_TASKS_PROCESS_TABLE_H
#define PMTOP_TASKS_PROCESS_TABLE_H

#include "pmtop/model/source.h"
#include "pmtop/tasks/task_entry.h"

struct process_table {
	struct task_entry **items; /* by id */
	size_t count;
	struct proc_machine machine;
	bool births; /* an id has been given out in this interval */
	bool unsure; /* any id may have been reused, so all who ran need checking */
	/* Private. */
	struct selection selection;
	bool cmdline, cgroup, follow_cgroup, listed;
	pid_t root, reaper;
	struct pids recheck; /* ids to look at once more */
	struct pids dirty;   /* processes whose user, command line or cgroup to read again */
	size_t rounds, turn;
	uint64_t interval_start_ns; /* since boot */
};

/* With a root, only that process and its descendants are ever selected. */
void process_table_init(struct process_table *table, pid_t root);
void process_table_free(struct process_table *table);

/* Lists the processes, the first time, and selects among them. */
bool process_table_configure(struct process_table *table, const struct request *request,
			     struct error *error);

/* Adds the processes born since the last call. */
void process_table_discover(struct process_table *table);

/* Reads a task's details again. What needs libproc2 is left for process_table_reread_dirty(). */
void process_table_refresh(struct process_table *table, struct task_entry *entry);
void process_table_reread_dirty(struct process_table *table);

/* Checks a few processes in turn: parent, memory and cgroup can change in their sleep. */
void process_table_rescan(struct process_table *table);

/* Processes found from now on are newborn only if they started after this. */
void process_table_end_interval(struct process_table *table, uint64_t since_boot_ns);

/* Frees the processes that are gone and have been reported. */
void process_table_sweep(struct process_table *table);

/* The process that has this id now, or NULL. */
struct task_entry *process_table_find(const struct process_table *table, pid_t pid);

/* The process that had this id and start, even if it is gone; or else the last to have the id. */
struct task_entry *process_table_find_started(const struct process_table *table, pid_t pid,
					      uint64_t start_ns);

#endif
