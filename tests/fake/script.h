/*
 * A scripted kernel, linked in place of src/sys/. Time is virtual, and passes only in waits.
 * The script is the file named by $PMTOP_SCRIPT; tests/support/scripted.py writes it.
 */
#ifndef TESTS_FAKE_SCRIPT_H
#define TESTS_FAKE_SCRIPT_H

#include <sys/types.h>

#include "pmtop/base/util.h"

#define SCRIPT_EPOCH_NS (1000 * NS_PER_S) /* the clock at the script's time 0 */

/* A process with one thread. Times are seconds. */
struct script_task {
	pid_t pid;
	uid_t uid;
	char name[16];
	double share;	    /* of a CPU, while awake */
	double born, exits; /* it is reaped at once */
	double wakes, sleeps;
};

/* "WORD NUMBER...": any other fact. */
struct script_fact {
	char word[32];
	double numbers[4];
};

struct script {
	char root[512]; /* stands for / */
	struct script_task tasks[4096];
	size_t task_count;
	struct script_fact facts[8192];
	size_t fact_count;
	uint64_t now_ns;
};

struct script *script(void);
double script_now(void);

/* The numbers after the first `count`, of the fact that starts with these; or NULL. */
const double *script_fact(const char *word, size_t count, double a, double b, double c);
double script_value(const char *word, double otherwise);

/* The task that has this id now, or NULL. */
const struct script_task *script_task(pid_t pid);
uint64_t script_cpu_ns(const struct script_task *task, double until);

/* Every call at the seam passes here. Returns -errno for the one that the script fails, or 0. */
int script_call(void);

#endif
