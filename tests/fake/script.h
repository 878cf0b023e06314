/*
 * A scripted kernel, linked in place of src/linux/. Time is virtual, and passes only in waits.
 * The script is the file named by $PMTOP_SCRIPT; tests/support/scripted.py writes it.
 */
#ifndef TESTS_FAKE_SCRIPT_H
#define TESTS_FAKE_SCRIPT_H

#include <sys/types.h>

#include "pmtop/base/util.h"

#define SCRIPT_EPOCH_NS (1000 * NS_PER_S) /* the clock at the script's time 0 */

/*
 * A thread. Times are in seconds. A process is its leader, which starts all its threads and
 * children, and outlives them.
 */
struct script_task {
	pid_t pid; /* its own id */
	uid_t uid;
	char name[16];
	double share; /* of a CPU, while awake */
	double born, exits;
	double wakes, sleeps;
	/* These come from the facts "thread TID PID", "parent PID PPID" and "reaped PID TIME". */
	pid_t process, parent;
	double reaped; /* it is a zombie from its exit until then */
};

/* Any other line of the script, in the form "WORD NUMBER...". */
struct script_fact {
	char word[32];
	double numbers[4];
};

struct script {
	char root[512]; /* the folder that stands in for / */
	struct script_task tasks[4096];
	size_t task_count;
	struct script_fact facts[8192];
	size_t fact_count;
	uint64_t now_ns;
	bool has_families; /* some task has threads or children */
};

struct script *script(void);
double script_now(void);

/*
 * Finds the fact with this word whose first `count` numbers equal a, b and c. Returns the numbers
 * after those, or NULL if there is no such fact.
 */
const double *script_fact(const char *word, size_t count, double a, double b, double c);
double script_value(const char *word, double otherwise);

/* The task that has this id now, even as a zombie; or NULL. */
struct script_task *script_task(pid_t pid);
uint64_t script_cpu_ns(const struct script_task *task, double until);

/* Whether a task is the process's thread or, with `children`, any of its descendants. */
bool script_descends(const struct script_task *task, pid_t process, bool children);

/* The CPU time of those tasks so far. */
uint64_t script_family_cpu_ns(pid_t process, bool children);

/* From the facts "move PID TIME N": /svc/N, or /svc for 0. Without any, it is -1, the root. */
int script_cgroup_at(pid_t process, double time);

/* Starts the events that wait for the task's exec. */
void script_exec(const struct script_task *task);

/* The fake system calls call this. It returns -errno for the one that the script fails, or 0. */
int script_call(void);

#endif
