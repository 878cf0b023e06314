/*
 * Where frames come from: counters on tasks or CPUs, the profiler, or a file.
 *
 * Only the engine calls a source, from one thread at a time, and a source never sleeps
 * between frames. The order is: configure, work until nothing is left, begin, and then work
 * and next in turn. `next` and `free` are required, `summarize` with a launched command,
 * and `read_details` if a frame can have details_unread.
 */
#ifndef PMTOP_MODEL_SOURCE_H
#define PMTOP_MODEL_SOURCE_H

#include <limits.h>

#include "pmtop/base/timespan.h"
#include "pmtop/model/recorded_target.h"

/* What a source is asked for. */
struct request {
	/* Whoever changes one of the next three raises the generation, and counting starts over. */
	unsigned generation;
	struct eventset *set;
	bool user_only;
	bool threads;

	struct selection selection;
	bool members;	   /* each process of a launched tree needs a row of its own */
	bool cmdline;	   /* read command lines */
	bool cgroup;	   /* read cgroups, again whenever a process runs */
	bool cgroup_usage; /* read the cgroups' own CPU time and memory */
	bool only_cgroups; /* counts will be seen only as the sums of whole cgroups; it never
			      changes */
	pid_t focus; /* a process whose waits are wanted whatever the set, and sampled often; or 0
		      */
	pid_t topdown_pid; /* a process whose hardware counters are needed by another source; or 0
			    */
	bool syscalls;	   /* every row needs its system calls */
	pid_t syscalls_of; /* or only the rows of this process; or 0 */
	bool files;	   /* in the io set, the command or the processes of -p need their files */
	bool all_details;  /* read the state and memory of every task that ran */
	char lines_of[PATH_MAX]; /* the object whose source lines a profile needs, EVERY_OBJECT, or
				    "" */
	/* The function of that object whose instructions it needs, EVERY_OBJECT for all, or "". */
	char assembly_of[PATH_MAX];
	bool debuginfod; /* debug files may be fetched */
	int rate_steps;	 /* how many times to double the rate of samples; negative halves it */
};

/* What a file says of itself. It never changes, and belongs to the source. */
struct file_facts {
	struct timespan span;
	const char *machine;		   /* "host, Linux 6.1.0, GenuineIntel-6-55-4"; or "" */
	const char *cpu_id;		   /* may be NULL */
	const struct json_t *machine_json; /* for the header of an excerpt; may be NULL */
	bool lacks_start;		   /* it is an excerpt without the first intervals */
};

/* A frame's line in a recording. It lasts until the source moves. */
struct recorded_line {
	const char *text;
	size_t length;
	bool lists_sleepers; /* the frame has all its sleepers, which are not among the line's rows
			      */
};

/* Results of work(), besides a time. */
#define WORK_LEFT 0
#define WORK_DONE UINT64_MAX

struct source {
	bool (*configure)(struct source *source, const struct request *request,
			  struct error *error);

	/*
	 * Does what is needed between frames, such as opening counters, until the deadline at most.
	 * Returns when it wants to be called again. Both times are those of clock_now().
	 */
	uint64_t (*work)(struct source *source, uint64_t deadline);

	/* Starts the first interval. */
	void (*begin)(struct source *source);

	/*
	 * Ends an interval and starts the next. Before begin, the frame only lists the tasks. The
	 * caller gets the reference. Returns NULL at the end of a file.
	 */
	struct frame *(*next)(struct source *source);

	void (*free)(struct source *source);

	/* Reads the state and memory of these rows of the last frame, if it has details_unread. */
	void (*read_details)(struct source *source, struct frame *frame, const size_t *rows,
			     size_t count);

	/* Once a launched command has been reaped: one total for its whole run. */
	struct frame *(*summarize)(struct source *source);

	/* Whether the next frame should come at once, as when a profile's target has exited. */
	bool (*is_due_now)(struct source *source);

	/* Takes a problem that did not stop the source, if one has come up since the last call. */
	bool (*take_warning)(struct source *source, struct error *warning);

	/* A file has all of the next six, and a live source none. */
	const struct file_facts *file;
	/* Moves to just before the first frame at or after a position; or to the end. */
	void (*seek)(struct source *source, uint64_t position);
	struct frame *(*previous)(struct source *source);
	/* Adds NAME=FORMULA to the frames that are read from now on. */
	void (*add_metric)(struct source *source, const char *definition);
	/*
	 * A new source of the same file, without added metrics; or NULL. It may borrow from this
	 * one. Any thread may call it.
	 */
	struct source *(*open_again)(const struct source *source);
	/* What was watched in `frame`, the last that was read. The caller clears the result. */
	struct recorded_target (*target)(const struct source *source, const struct frame *frame);

	/* A file may have these. The first says that only each frame's total is needed any more. */
	void (*skip_rows)(struct source *source);
	/* Overrides settings with those that were saved with the last frame read. */
	void (*restore_view)(const struct source *source, struct settings *view);
	/* The line of the last frame read, which an excerpt copies as it is. */
	struct recorded_line (*recorded_line)(const struct source *source);

	bool has_totals; /* its rows already hold running totals, as a recording's do */

	/* work() is also due whenever one of these can be read. */
	int *descriptors;
	size_t descriptor_count;
};

#endif
