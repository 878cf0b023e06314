/*
 * Where a row's threads spent the time in which they did not run: what they were blocked on, and
 * who had the CPU while they were queued. Immutable once shared.
 */
#ifndef PMTOP_MODEL_WAITS_H
#define PMTOP_MODEL_WAITS_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include "pmtop/model/task.h"
#include "pmtop/model/wait_reason.h"

#define WAIT_FUNCTION_MAX 48

/* A row lists at most this many threads by name, and this many tasks that took its CPU. */
#define WAITS_NAMED_MAX 48
#define PREEMPTORS_MAX 16

/* Past this many waits in a row, further ones are told apart only by reason and activity. */
#define WAITS_MAX 256

/* What a thread did in the interval. It tells a pool's idle threads from one that is held up. */
enum activity {
	ACTIVITY_SLEPT, /* throughout */
	ACTIVITY_WOKE,	/* for under 0.5% of the time */
	ACTIVITY_WORKED,
	ACTIVITY_STALLED, /* this wait is on a lock, a disk or memory, or it is stopped */
	ACTIVITY_COUNT
};

/* The time that one thread, or several, spent blocked in one place. */
struct wait {
	enum wait_reason reason;
	char function[WAIT_FUNCTION_MAX]; /* of the kernel; "" if it is not known */
	enum activity activity;
	pid_t tid; /* 0 for several threads */
	char name[TASK_NAME_MAX + 1];
	uint32_t threads;
	uint64_t ns;
};

/* A process that ran while the row's threads were queued for that CPU. */
struct preemptor {
	struct task *task; /* its PID is 0 for all tasks outside this PID namespace */
	uint64_t ns;
};

struct waits {
	atomic_uint references;
	uint64_t queued_ns, throttled_ns; /* the second is part of the first */
	struct task *throttler; /* holds the path of the cgroup whose quota ran out; or NULL */
	uint64_t quota_us, period_us;
	bool denied; /* what the threads sleep in may not be read */

	bool incomplete;	    /* it lacks the time of threads that came or went */
	bool preemptors_incomplete; /* they lack the interval's first waits; never in a recording */
	struct wait *items;
	size_t count, named;
	struct preemptor *preemptors; /* only -a knows them */
	size_t preemptor_count;
};

struct waits *waits_new(void);

/* It takes NULL. */
void waits_unref(struct waits *waits);

/*
 * These join what belongs together. The second takes its own reference to the task, and keeps the
 * WAITS_MAX that took the most time.
 */
void waits_add(struct waits *waits, const struct wait *wait);
void waits_add_preemptor(struct waits *waits, struct task *task, uint64_t ns);

void waits_set_throttler(struct waits *waits, struct task *cgroup, uint64_t quota_us,
			 uint64_t period_us);

/* Adds `more`. Unless `asleep_ns` is 0, each of its threads is taken to have waited that long. */
void waits_merge(struct waits *sum, const struct waits *more, uint64_t asleep_ns);

/* Puts the longest first in both lists, and drops the preemptors past PREEMPTORS_MAX. */
void waits_sort(struct waits *waits);

const char *activity_name(enum activity activity);

#endif
