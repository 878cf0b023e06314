/*
 * A plan's groups, opened for sampling on threads or on whole CPUs. A thread has them once for each
 * CPU, and the events on one CPU share a ring buffer.
 */
#ifndef PMTOP_SOURCES_SAMPLER_SAMPLING_EVENTS_H
#define PMTOP_SOURCES_SAMPLER_SAMPLING_EVENTS_H

#include "pmtop/events/pmu/plan.h"
#include "pmtop/model/profile.h"
#include "sources/sampler/cpu_rings.h"
#include "sources/sampler/sampling_periods.h"

enum event_role {
	ROLE_SAMPLING,
	ROLE_CPU_TIME, /* measures the thread's CPU time, which coverage is relative to */
	ROLE_ANCHOR,
	ROLE_TRACKER, /* brings the records other than samples, where no group can */
};

/* Which of the plan's groups a thread or a CPU has. */
enum event_part {
	PART_ALL,
	PART_FOR_CPUS,
	PART_FOR_TASKS,
	PART_UNINHERITED
};

struct open_event {
	pid_t pid;		   /* the process that it was opened on, or EVERY_CPU */
	const struct group *group; /* of the plan */
	size_t member;		   /* its index in that group */

	/* Private. */
	uint64_t id;
	int fd; /* -1 once it is closed, while unread samples may still refer to it */
	pid_t tid;
	enum event_role role;
	enum event_part part;
	size_t words; /* where its group's words start among the plan's */
	unsigned turn;
	uint64_t period;
	uint64_t earlier_period, changed_at;
	uint64_t handed_over_at; /* from tasks to CPUs, while it was open; or 0 */
};

struct sampling_events;

/* The arguments must outlive the result. No event is open yet. */
struct sampling_events *sampling_events_new(const struct plan *plan, const struct cpu_rings *rings,
					    const struct sampling_periods *periods);
void sampling_events_free(struct sampling_events *self);

/* Both return 0 or -errno. *raced is set if some of a process's threads may have been missed. */
int sampling_events_open_task(struct sampling_events *self, const struct profile_task *task,
			      enum group_mode mode, bool *raced);
int sampling_events_open_cpus(struct sampling_events *self);

/*
 * Opens on every CPU the groups that suit that. Tasks that are opened afterwards get only the rest.
 * Returns false, having changed nothing, if there are no such groups or the kernel refuses.
 */
bool sampling_events_share_cpus(struct sampling_events *self);

/* Opens, on a thread that has inherited the others, the groups that can't be inherited. */
int sampling_events_open_uninherited(struct sampling_events *self, pid_t tid);

#define EVERY_TASK 0
#define EVERY_CPU (-1)

/* Closes those that were opened on a process, with all their inherited copies. */
void sampling_events_close(struct sampling_events *self, pid_t pid);

/* Call it once the samples of the events that were closed have been handled. */
void sampling_events_forget_closed(struct sampling_events *self);

/*
 * The event that took a sample. Returns NULL for a record that is no sample of these events, or
 * whose time another event was sampling.
 */
const struct open_event *sampling_events_find(const struct sampling_events *self,
					      const struct perf_record *record);

/* Stores what a sample that was taken at `time` adds to each of a profile's counts. */
void open_event_weigh(const struct open_event *event, const struct plan *plan, uint64_t time,
		      struct sample_sum *weights);

bool sampling_events_are_open_on(const struct sampling_events *self, pid_t tid);

/* The threads that have got events since the one with *last_id. The caller frees them. */
struct profile_task *sampling_events_threads(const struct sampling_events *self, uint64_t *last_id,
					     size_t *count);

/* Whether a slot is counted on whole CPUs. */
bool sampling_events_count_cpus(const struct sampling_events *self, size_t slot);

enum period_change {
	PERIODS_SET,
	PERIODS_SET_ON_TASKS, /* which doesn't reach the copies that have been inherited */
	PERIODS_REFUSED
};

/* Gives the open events the periods that they should now have. */
enum period_change sampling_events_update_periods(struct sampling_events *self);

/* Swaps the events that take turns; see sampling_periods.h. Returns whether there were any. */
bool sampling_events_next_turn(struct sampling_events *self);

/* The time so far that the tasks have run with their events. */
uint64_t sampling_events_cpu_ns(const struct sampling_events *self);

/*
 * Fills in the profile's total, the time that the events were enabled as its CPU time, and the
 * kernel's count of lost records. With `restart`, the next call counts from now.
 */
void sampling_events_read(struct sampling_events *self, struct profile *profile, bool restart);

#endif
