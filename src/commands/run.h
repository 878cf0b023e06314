/* One run of pmtop: the launched command, signals, and an engine with the source that fits. */
#ifndef PMTOP_COMMANDS_RUN_H
#define PMTOP_COMMANDS_RUN_H

#include "commands/config/config.h"
#include "commands/flags/replay_setup.h"
#include "commands/flags/stat_setup.h"
#include "pmtop/engine/engine.h"
#include "pmtop/events/pmu/inventory.h"
#include "pmtop/linux/child.h"
#include "pmtop/linux/signals.h"

/* It belongs to the main thread. While the screen is open, a worker borrows the engine. */
struct run {
	const struct options *options;
	struct config *config;
	struct child child; /* its pid is 0 without a command */
	int signals;	    /* a descriptor; -1 in a printed replay */
	struct engine *engine;
	struct orders orders; /* the latest */
	struct recorder *recorder;
	struct selection recorded_selection;
	struct replay_setup replay; /* with -r. Its reader is the engine's */
	struct stat_setup stat;	    /* with pmtop stat */
	char cpu_id[CPU_ID_MAX];
	int ending_signal; /* the signal that pmtop raises on itself after cleaning up */
	int termination; /* SIGTERM once pmtop has been sent it; or the last SIGHUP or SIGINT; or 0
			  */
	int exec_status; /* 126 or 127 if the command never ran */
};

/* Starts the held command and configures the engine. Call run_close() even if this fails. */
bool run_open(struct run *run, const struct options *options, struct config *config,
	      struct error *error);
void run_close(struct run *run);

/* For run_open(): the source that the options ask for, or NULL. */
struct source *run_new_source(struct run *run, struct error *error);

/* Brings run->orders in line with the settings. */
void run_update_orders(struct run *run);

/* Whether a profile lists a function once for each command that ran it. */
bool run_splits_profile(const struct run *run);

/* Attaches, starts the first interval, and lets the command go. */
bool run_begin(struct run *run, struct error *error);

/* Starts the command anew, held as after run_open(). The last must have been reaped. */
bool run_repeat(struct run *run, struct error *error);

/* Passes a signal on to the command, or else takes it as the end. Returns whether to go on. */
bool run_handle_signal(struct run *run, const struct signal_event *event);

/* Handles signals until a frame is due. Returns false if the run ends first. */
bool run_wait(struct run *run);

/* Passes signals on until the command, if there is one, has ended. */
void run_wait_for_command(struct run *run);

/* Call it when only the last output is left. After a signal to end, that gets about a second. */
void run_limit_ending(const struct run *run);

/* Reaps the command, which has ended. The caller frees the table. */
struct table *run_summarize(struct run *run);

#endif
