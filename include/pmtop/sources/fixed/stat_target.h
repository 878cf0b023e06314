/* A fixed target, and the counters on it. */
#ifndef PMTOP_SOURCES_FIXED_STAT_TARGET_H
#define PMTOP_SOURCES_FIXED_STAT_TARGET_H

#include "pmtop/linux/child.h"
#include "pmtop/model/selection.h"
#include "pmtop/sources/counters/perf_counters.h"

/* CPUs if there are any, or else the tasks, or else the command. All is borrowed. */
struct stat_target {
	struct cpu_list cpus;
	bool by_cpu;
	const char *const *cgroups; /* as the user wrote them; a NULL is for every task */
	size_t cgroup_count;	    /* at least 1 */
	struct selection tasks;
	/*
	 * If set, `tasks` is just this one, and it is counted like its row in the table: without
	 * its children, and with a status in place of an error where it can't be.
	 */
	struct task *task;
	struct plan *plan; /* or NULL, to make one */
	bool no_inherit;
	const struct child *child; /* may be NULL */
	bool read_once; /* only after the command has ended, so its processes need no following */
};

/* Counters that are reported as one sum. */
struct target_part {
	struct attach_result attachment;
	int cpu;	   /* -1 unless it is one CPU of several */
	struct task *name; /* has the cgroup */
};

struct target_parts {
	struct target_part *items; /* by cgroup, and then by CPU */
	size_t count;
};

/* Free the parts even if it fails. */
bool target_parts_open(struct target_parts *parts, const struct stat_target *target,
		       const struct plan *plan, struct error *error);
void target_parts_free(struct target_parts *parts);

static inline bool stat_target_is_command(const struct stat_target *target)
{
	return !target->cpus.count && !target->tasks.pid_count;
}

/* Whether it is tasks, and all of them have exited. */
bool stat_target_has_exited(const struct stat_target *target);

#endif
