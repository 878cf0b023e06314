/* A launched command. It waits before its exec until the counters have been opened on it. */
#ifndef PMTOP_LINUX_CHILD_H
#define PMTOP_LINUX_CHILD_H

#include <stdatomic.h>
#include <sys/types.h>

#include "pmtop/base/error.h"

enum child_output {
	CHILD_SHARES_OUTPUT,
	CHILD_OUTPUT_TO_STDERR,
	CHILD_OUTPUT_DISCARDED, /* and its input is /dev/null too */
	CHILD_OUTPUT_CAPTURED,	/* it also gets its own session, and /dev/null as its input */
};

/* The resources used by the command and by all its descendants that have been reaped. */
struct child_usage {
	uint64_t cpu_ns, user_ns;
	uint64_t minor_faults, major_faults;
	uint64_t voluntary, involuntary; /* context switches */
	uint64_t read_bytes, write_bytes;
	uint64_t peak_rss_bytes; /* of the largest process, also before its exec */
};

struct child {
	pid_t pid;
	int output; /* the non-blocking read end of its output; -1 unless captured */
	bool ended;
	int status;		  /* the exit status as a shell reports it, once ended */
	struct child_usage usage; /* valid once reaped */
	bool left_orphans; /* likewise; some are still running, perhaps of an earlier command */
	/* Private. */
	const char *name;
	int channel;
	bool ready;
	bool own_session;
	atomic_bool reaped; /* set just before; another thread may be about to signal it */
	struct child_usage earlier;
	bool follows_orphans; /* of an earlier command. Its usage then leaves out all orphans */
};

/*
 * Forks. Every command gets the signal mask, the ignored signals and the limit on descriptors that
 * pmtop had at the first call, so make that before changing them.
 */
bool child_start(struct child *child, char *const argv[], enum child_output output,
		 struct error *error);

/* Waits until the child has only its exec left to do. Call it before timing the command. */
void child_await_ready(struct child *child);

/* Lets the command exec. On failure the child has ended, with status 126 or 127. */
bool child_release(struct child *child, struct error *error);

/*
 * Reaps the tree's orphans, and returns whether the command has ended. The command itself stays a
 * zombie, so that its PID is safe to signal and its final counts can be read.
 */
bool child_poll(struct child *child);

/*
 * The usage of the orphans that have been reaped so far, and of the command if it has ended, which
 * it returns. Any thread may call it.
 */
bool child_usage_so_far(const struct child *child, struct child_usage *usage);

/* That of all that pmtop has reaped, apart from its helpers. Any thread may call it. */
struct child_usage child_usage_of_reaped(void);

void child_signal(const struct child *child, int signal_number);

/* Waits for the command to end. If it was never released, it exits without running. */
void child_reap(struct child *child);

#endif
