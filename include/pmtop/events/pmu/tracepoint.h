/* Tracepoints, from tracefs. */
#ifndef PMTOP_EVENTS_PMU_TRACEPOINT_H
#define PMTOP_EVENTS_PMU_TRACEPOINT_H

#include "pmtop/base/error.h"
#include "pmtop/linux/pseudofile.h"

/* Returns 0, -ENOENT for no such tracepoint, -ENODEV without tracefs, or -EACCES. */
int tracepoint_find(const char *name, uint64_t *id);

/* Lists every tracepoint as system:event. Fails like tracepoint_find(). */
int tracepoint_list(struct names *names);

/* The cause and remedy of a failure other than -ENOENT. */
const char *tracepoint_reason(int failure);

/* An eventlist_expander. Where tracefs can't be read, a pattern stands for itself. */
bool tracepoint_expand(const char *pattern, char ***specs, size_t *count, struct error *error);

#endif
