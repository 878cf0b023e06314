/* What the screen needs done by the rest of pmtop. It shows a failure, and goes on. */
#ifndef PMTOP_TUI_BACKEND_H
#define PMTOP_TUI_BACKEND_H

#include "pmtop/base/scrollback.h"
#include "pmtop/base/time_spec.h"
#include "pmtop/events/catalog.h"
#include "pmtop/events/setlist.h"
#include "pmtop/events/topdown_tree.h"
#include "pmtop/model/history.h"
#include "pmtop/view/table/overview.h"
#include "pmtop/view/table/table_total.h"

/* The live answer in a row's details is of about this much time. */
#define WHY_WINDOW_NS (5 * NS_PER_S)

/* What the screen on top needs read, which the table alone would not. */
struct extra_reads {
	pid_t syscalls_of; /* these three are as in struct request */
	bool syscalls, all_details;
};

/* What the screen wants of the engines, besides the settings. */
struct tui_orders {
	struct viewport viewport;
	bool paused;
	uint64_t range_start; /* in a replay: the position that is added up from; or 0 */
	int rate_steps;	      /* these four are a live profile's, as in struct request */
	const char *lines_of, *assembly_of;
	bool debuginfod;
	struct extra_reads extra;
};

/* The engines that run beside the table's, each for one screen. */
enum side {
	SIDE_PROFILE,
	SIDE_TOPDOWN,
	SIDE_THREADS,
	SIDE_WHY,
	SIDE_PROCESS, /* counts as the table does, for a process that the table leaves out */
	SIDE_COUNT
};

struct side_request {
	struct task *task;    /* whose top-down metrics, or threads */
	const char **metrics; /* the top-down ones, as -M names them */
	size_t metric_count;
	struct profile_target target; /* a profile takes over its array and its aggregate */
	struct eventset *set; /* takes those metrics; or is sampled, in place of the current set */
	bool off_cpu;
	bool counts;	 /* an answer may have IPC and top-down, as the table needs no counters */
	struct row *row; /* whose process is counted */
};

/* The frame is NULL until there is one, and valid for one drawing. */
struct side_result {
	struct frame *frame;
	struct error failure;
	struct history *history; /* only of SIDE_PROCESS */
};

/* A recording that is being replayed. A frame that these calls ask for arrives later. */
struct tui_replay {
	struct timespan span;
	const char *machine;

	void (*step)(struct tui_replay *self, bool forward);
	void (*jump)(struct tui_replay *self, uint64_t position);
	bool (*add_metric)(struct tui_replay *self, const struct frame *shown,
			   const char *definition, struct error *error);
	/* What has been read so far of a column's series over the recording. */
	void (*series)(struct tui_replay *self, const char *name, struct time_series *series);
	/* What is new of the total between two positions. The caller frees its table. */
	struct range_total (*range_total)(struct tui_replay *self, uint64_t first, uint64_t last);
};

struct tui_backend {
	struct settings *settings; /* the screen edits these two, and then calls apply */
	struct setlist *sets;
	struct setlist uncountable;	 /* the sets none of whose events can be counted here */
	const struct scrollback *output; /* NULL without a launched command */
	struct tui_replay *replay;	 /* NULL on a live machine */
	struct side_result sides[SIDE_COUNT];
	bool no_inline; /* a recorded profile is shown without its inlined frames */

	/* Returns the generation that frames will have from now on. */
	unsigned (*apply)(struct tui_backend *self, const struct tui_orders *orders);

	/* Replaces that side's engine, if it has one. Only unknown metrics make it fail. */
	bool (*start_side)(struct tui_backend *self, enum side side,
			   const struct side_request *request, struct error *error);
	void (*stop_side)(struct tui_backend *self, enum side side);

	/* Adds `metrics`, as -M does, unless NULL; checks the set; and puts it among the sets. */
	bool (*put_set)(struct tui_backend *self, struct eventset *set, const char *metrics,
			struct error *error);

	/* NULL until it is ready. Each call also has the entries probed that are marked as wanted.
	 */
	struct catalog *(*catalog)(struct tui_backend *self);

	/* The caller frees the tree. */
	struct topdown_tree (*topdown_nodes)(const struct setlist *sets);

	/* Returns the path, which the caller frees; or NULL. */
	char *(*save)(struct tui_backend *self, struct error *error);

	/* The name of the format that a new file's name suggests. NULL if the file exists. */
	const char *(*export_format)(const char *path, struct error *error);

	/* Writes a profile in that format. It began at the wall time `start_ns`. */
	bool (*export_profile)(const struct profile *profile, size_t event, uint64_t start_ns,
			       const char *path, struct error *error);

	/* With signal 0, it only tells whether the task is still there. */
	bool (*signal)(const struct task *task, int number, struct error *error);
};

#endif
