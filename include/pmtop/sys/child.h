/* A launched command, held before its exec until counters are on it. */
#ifndef PMTOP_SYS_CHILD_H
#define PMTOP_SYS_CHILD_H

#include <sys/types.h>

#include "pmtop/base/error.h"

enum child_output {
	CHILD_SHARES_OUTPUT,
	CHILD_OUTPUT_TO_STDERR,
	CHILD_OUTPUT_CAPTURED, /* also reads /dev/null, in a session of its own */
};

/* What the command and every descendant that has been reaped used. */
struct child_usage {
	uint64_t cpu_ns, minor_faults, major_faults, switches;
};

struct child {
	pid_t pid;
	int output; /* the read end, which never blocks; -1 unless captured */
	bool ended;
	int status;		  /* as a shell gives it, once ended */
	struct child_usage usage; /* once reaped */
	/* Private. */
	const char *name;
	int channel;
	bool own_session, reaped;
	struct child_usage earlier;
};

/*
 * Forks. Call it before changing any limit, signal mask or handler: the command inherits them as
 * they are now.
 */
bool child_start(struct child *child, char *const argv[], enum child_output output,
		 struct error *error);

/* Lets it exec. On failure the child has ended, with status 126 or 127. */
bool child_release(struct child *child, struct error *error);

/*
 * Reaps orphans of the tree, and tells whether the command has ended. The command itself stays a
 * zombie, so that its id is safe to signal and its last figures can be read.
 */
bool child_poll(struct child *child);

void child_signal(const struct child *child, int signal_number);

/* Waits for the command. One that was never released ends without running. */
void child_reap(struct child *child);

#endif
