/* What the ways of watching system calls have in common: whom they watch, and what they find. */
#ifndef PMTOP_LINUX_CALL_REPORT_H
#define PMTOP_LINUX_CALL_REPORT_H

#include "pmtop/linux/proc.h"

/* All sockets go by this name, as a server has too many to list. */
#define SOCKETS_NAME "[sockets]"

struct call_target {
	bool files;	  /* calls are added up by their file, and not by their name */
	bool threads;	  /* and by thread, not by process */
	bool everyone;	  /* in pmtop's PID namespace */
	pid_t root;	  /* or a launched command, from its exec, with its descendants */
	struct pids pids; /* or these processes. With a root, those of its tree so far */
};

/* What one task has done in one call or file since its last report. */
struct call_report {
	pid_t pid, tid;	   /* the second is 0 unless the target is by thread */
	uint64_t start_ns; /* of that process or thread, as /proc gives it */
	const char *name;  /* not yet safe to print; NULL if it brings only the marks below */
	uint64_t calls, errors, ns, read_bytes, written_bytes;
	bool incomplete, denied;
};

struct call_sink {
	void (*take)(void *context, const struct call_report *report);
	void *context;
};

#endif
