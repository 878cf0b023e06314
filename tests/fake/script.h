/*
 * A scripted kernel, linked in place of src/sys/. Time is virtual, and passes only in waits.
 * The script is the file named by $PMTOP_SCRIPT; tests/support/scripted.py writes it.
 */
#ifndef TESTS_FAKE_SCRIPT_H
#define TESTS_FAKE_SCRIPT_H

#include <sys/types.h>

#include "pmtop/base/util.h"

#define SCRIPT_EPOCH_NS (1000 * NS_PER_S) /* the clock at the script's time 0 */

/* A process with one thread. Times are in seconds. */
struct script_task {
	pid_t pid;
	uid_t uid;
	char name[16];
	double share;	    /* of a CPU, while awake */
	double born, exits; /* it leaves no zombie when it exits */
	double wakes, sleeps;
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
};

struct script *script(void);
double script_now(void);

/*
 * Finds the fact with this word whose first `count` numbers equal a, b and c. Returns the numbers
 * after those, or NULL if there is no such fact.
 */
const double *script_fact(const char *word, size_t count, double a, double b, double c);
double script_value(const char *word, double otherwise);

/* The task that has this id now, or NULL. */
const struct script_task *script_task(pid_t pid);
uint64_t script_cpu_ns(const struct script_task *task, double until);

/* The fake system calls call this. It returns -errno for the one that the script fails, or 0. */
int script_call(void);

#endif
