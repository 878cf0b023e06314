/* The events of a fixed target that are read from /proc. The per-task source counts them for it. */
#ifndef PMTOP_SOURCES_FIXED_PROC_EVENTS_H
#define PMTOP_SOURCES_FIXED_PROC_EVENTS_H

#include "pmtop/model/source.h"
#include "pmtop/sources/fixed/stat_target.h"

struct proc_events {
	struct source *source; /* NULL if the set has none */
	struct eventset *set;
	const struct stat_target *target;
};

/* Close it even if this fails. */
bool proc_events_open(struct proc_events *self, const struct stat_target *target,
		      const struct layout *layout, struct error *error);
void proc_events_close(struct proc_events *self);

/* These three are as in struct source. */
uint64_t proc_events_work(struct proc_events *self, uint64_t deadline);
void proc_events_begin(struct proc_events *self);
void proc_events_next(struct proc_events *self, struct frame *frame);

/* Once the command has been reaped: puts its whole run's counts in the frame's first part. */
void proc_events_summarize(struct proc_events *self, struct frame *frame);

#endif
