/*
 * Builds one frame from the process table. A source starts a refresh, adds a row for each task,
 * has details read, and finishes. A task that slept costs only a reference to its idle row.
 */
#ifndef PMTOP_SOURCES_TASKS_REFRESH_H
#define PMTOP_SOURCES_TASKS_REFRESH_H

#include "sources/tasks/process_table.h"

struct refresh {
	struct process_table *table;
	struct frame *frame;
	struct task_entry **entries; /* the entry of each row */
	size_t stale;		     /* rows whose details are out of date */
	uint64_t started;	     /* since boot */
};

/* The frame is empty, and the caller's to unref. */
struct refresh refresh_start(struct process_table *table, struct layout *layout,
			     const struct request *request);

/* Finds the new processes, before the first row is added. */
void refresh_discover(struct refresh *refresh);

/* A row with the task's identity and details, and this status in every slot. */
struct row *refresh_new_row(const struct refresh *refresh, const struct task_entry *entry,
			    enum status status);

/* Takes over the reference to the row. */
void refresh_add_row(struct refresh *refresh, struct task_entry *entry, struct row *row);
void refresh_add_idle_row(struct refresh *refresh, struct task_entry *entry);

/* Notes that a task ran in this interval, and that its CPU clock now reads `cpu_ns`. */
void refresh_note_run(const struct refresh *refresh, struct task_entry *entry, uint64_t cpu_ns);

/* Whether to read every stale row's details now, or to leave the choice to the engine. */
bool refresh_needs_all_details(const struct refresh *refresh, const struct request *request);
void refresh_read_details(struct refresh *refresh, size_t index);

/*
 * Ends the interval, and frees the tasks whose last row this was. `attach`, which may be NULL, gets
 * the table's budget and each remaining task that ran or is not yet attach_done.
 */
void refresh_finish(struct refresh *refresh,
		    void (*attach)(struct descriptor_budget *budget, struct task_entry *entry));

/* Gets the table's budget, and a live task whose details have just been read. */
typedef void details_checker(struct descriptor_budget *budget, struct task_entry *entry,
			     struct row *row);

/* A source's read_details, for a frame whose refresh is finished. `check` may be NULL. */
void refresh_read_late_details(struct process_table *table, struct frame *frame, const size_t *rows,
			       size_t count, details_checker *check);

/*
 * Replaces the other steps before the first interval: returns a frame that lists the tasks with
 * nothing counted. `status_of` gets the table's budget. If it is NULL, every row is pending.
 */
struct frame *refresh_list_tasks(struct refresh *refresh,
				 enum status (*status_of)(struct descriptor_budget *budget,
							  struct task_entry *entry));

#endif
