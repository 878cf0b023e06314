/*
 * The cgroups whose usage is being read: those of a frame's tasks, and with -G all below that one.
 * Zero-initialize the struct.
 */
#ifndef PMTOP_SOURCES_TASKS_CGROUP_TABLE_H
#define PMTOP_SOURCES_TASKS_CGROUP_TABLE_H

#include "sources/tasks/process_table.h"

struct cgroup_table {
	struct cgroup_entry *by_path;
	uint64_t round;
};

/* Ends an interval, and gives the frame its rows of usage; see model/cgroup_row.h. */
void cgroup_table_read(struct cgroup_table *table, struct frame *frame,
		       const struct process_table *processes);

/* Forgets every cgroup. The table can be used again. */
void cgroup_table_clear(struct cgroup_table *table);

#endif
