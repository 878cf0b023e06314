/* What /proc says about the target of a profile: its tasks, and how much CPU time it has used. */
#ifndef PMTOP_SOURCES_SAMPLER_PROFILE_TARGET_H
#define PMTOP_SOURCES_SAMPLER_PROFILE_TARGET_H

#include "pmtop/model/profile.h"

/* Whether the target is whichever processes match, now or later, rather than given tasks. */
static inline bool target_is_open_ended(const struct profile_target *target)
{
	return !target->count;
}

/* Whether some of the processes that are sampled may be no part of the target. */
bool target_filters(const struct profile_target *target);
bool target_matches(const struct profile_target *target, const struct task *task);

/* What target_matches() needs to know about a process; or NULL if it is gone. */
struct task *target_read_task(const struct profile_target *target, pid_t pid);

bool target_task_is_running(const struct profile_task *task);
bool target_is_alive(const struct profile_target *target);

/* Its given tasks that run now, and with `below` the launched tree. The caller frees the array. */
struct profile_task *target_running_tasks(const struct profile_target *target, bool below,
					  size_t *count);

/*
 * The tasks that may be part of it, with those that have exited and are not yet reaped. The caller
 * frees the array.
 */
struct profile_task *target_candidates(const struct profile_target *target, size_t *count);

/* Whether the children of its processes can be taken to be part of it. */
bool target_has_children(const struct profile_target *target);

/* The CPU time so far of its processes' descendants, where the target leaves those out; or 0. */
uint64_t target_children_ns(const struct profile_target *target);

/* The CPU time so far of the target, if that is a whole cgroup; or 0. */
uint64_t target_cgroup_ns(const struct profile_target *target);

#endif
