/* The per-task part of a refresh: CPU clocks tell which tasks ran, and their counters are read. */
#ifndef PMTOP_SOURCES_PERTASK_READ_TASKS_H
#define PMTOP_SOURCES_PERTASK_READ_TASKS_H

#include "sources/pertask/descriptor_budget.h"
#include "sources/tasks/refresh.h"

/* Adds a row for each selected task. Counters that have failed go back to the table's budget. */
void read_tasks(struct refresh *refresh, const struct request *request);

/*
 * Uses a task's fresh details to tell whether its counters still cover it. If they don't, the row
 * is marked, and the task will be attached again.
 */
void read_tasks_check(struct descriptor_budget *budget, struct task_entry *entry, struct row *row);

#endif
