/* One run of the monitor: what batch mode and the screen have in common. */
#ifndef PMTOP_APP_RUN_H
#define PMTOP_APP_RUN_H

#include "pmtop/app/replay.h"
#include "pmtop/cli/options.h"
#include "pmtop/config/config.h"
#include "pmtop/model/source.h"
#include "pmtop/pmu/inventory.h"
#include "pmtop/sys/child.h"
#include "pmtop/sys/signals.h"

struct run {
	const struct options *options;
	struct config *config;
	struct child child; /* its pid is 0 without a command */
	int signals;
	struct source *source;
	struct request request; /* the latest made. It holds a reference to its set */
	struct frame *last;	/* the latest sampled */
	struct replay replay;	/* with -r, in place of the source */
	struct recorder *recorder;
	char cpu_id[CPU_ID_MAX];
	struct error recording_failure; /* its kind is set once recording has stopped */
	int ending_signal;		/* to die of, after tidying up */
	int exec_status;		/* 126 or 127 if the command never ran */
};

/* Starts the command, held, and lists the tasks. Call run_close() even if it fails. */
bool run_open(struct run *run, const struct options *options, struct config *config,
	      struct error *error);
void run_close(struct run *run);

/* Brings run->request in line with the settings. Returns whether the source must hear of it. */
bool run_update_request(struct run *run);

/* Lets the command go, if there is one. */
bool run_release(struct run *run, struct error *error);

/* Attaches, starts the first interval, and lets the command go. */
bool run_begin(struct run *run, struct error *error);

/* Passes a signal on to the command, or else takes it as the end. Returns whether to go on. */
bool run_handle_signal(struct run *run, const struct signal_event *event);

/* Ends an interval, and records it. The run keeps the frame until the next call. */
struct frame *run_sample(struct run *run, const struct focus *focus,
			 const struct settings *settings);

/* Reaps the command that has ended. The caller frees the table. */
struct table *run_summarize(struct run *run);

/* When the refresh after one due at `previous` is due. A late one is not made up for. */
uint64_t run_next_deadline(uint64_t previous, uint64_t interval_ns);

/* How often a launched tree is searched for new processes. */
#define RUN_TREE_POLL_NS (50 * NS_PER_MS)

/* The ways to run. */
bool profile_run(struct run *run, struct error *error);
bool batch_run(struct run *run, struct error *error);
bool screen_run(struct run *run, struct error *error);

#endif
