/* Counts a set, such as IPC and top-down, on the processes that are found running. */
#ifndef PMTOP_SOURCES_WHY_RUNNING_COUNTS_H
#define PMTOP_SOURCES_WHY_RUNNING_COUNTS_H

#include "pmtop/model/source.h"

struct running_counts;

/* It never fails: where the set can't be counted, no process has counts. */
struct running_counts *running_counts_new(const struct request *request);
void running_counts_free(struct running_counts *self);

/* That of its rows, for the frames that carry them. Borrowed. */
struct layout *running_counts_layout(const struct running_counts *self);

/*
 * Counts a process from now on, unless it does already. Call it whenever the process is found
 * running. One with hundreds of threads, or whose time slices are very short, is not counted.
 */
void running_counts_watch(struct running_counts *self, pid_t pid);

/*
 * Its counts since about a time of clock_now(), even if it has exited; or NULL. The caller gets the
 * reference.
 */
struct row *running_counts_read(struct running_counts *self, pid_t pid, uint64_t since);

#endif
