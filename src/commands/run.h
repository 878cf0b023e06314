/* One run of pmtop: the launched command, signals, the engine, and the batch loop. */
#ifndef PMTOP_COMMANDS_RUN_H
#define PMTOP_COMMANDS_RUN_H

#include "commands/config/config.h"
#include "commands/flags/replay_setup.h"
#include "pmtop/engine/engine.h"
#include "pmtop/events/pmu/inventory.h"
#include "pmtop/linux/child.h"
#include "pmtop/linux/signals.h"
#include "pmtop/output/writer.h"

/* It belongs to the main thread. While the screen is open, a worker borrows the engine. */
struct run {
	struct options *options;
	struct config *config;
	struct child child; /* its pid is 0 without a command */
	int signals;	    /* a descriptor; -1 where signals simply end pmtop */
	struct engine *engine;
	struct orders orders; /* the latest */
	struct recorder *recorder;
	struct selection recorded_selection;
	char cpu_id[CPU_ID_MAX];
	struct replay_setup replay; /* of a file */
	struct writer *warnings;    /* NULL until there is one to print while recording */
	bool ended;		    /* the command has, or a signal has said so */
	bool steps_sets;	    /* SIGUSR1 asks for the next set, and adds to `set_steps` */
	size_t set_steps;
	int ending_signal; /* the signal that pmtop raises on itself after cleaning up */
	int termination;   /* SIGTERM once it has come; or else the last SIGHUP or SIGINT; or 0 */
	int exec_status;   /* 126 or 127 if the command never ran */
};

/* Where the batch loop sends frames. It is the first member of a struct with the sink's state. */
struct sink {
	/* The frame stays the engine's. Returns whether it wants another. */
	bool (*take)(struct sink *sink, struct run *run, struct frame *frame);
	/* Optional. An interval is over, and is about to be read. Returns false to drop it and end.
	 */
	bool (*before_read)(struct sink *sink, struct run *run);
};

/* Close the run whatever fails in between. */
struct run run_make(struct options *options, struct config *config);
void run_close(struct run *run);

/* Starts the options' command, if there is one, held before its exec. Then catches signals. */
bool run_launch(struct run *run, enum child_output output, struct error *error);

/* Each gives the run a configured engine: on a live source, or on the file of -r. */
bool run_open_source(struct run *run, struct source *source, const struct engine_options *options,
		     struct error *error);
bool run_open_file(struct run *run, const struct engine_options *options, struct error *error);

/* Brings run->orders in line with the settings. */
void run_update_orders(struct run *run);

/* Whether a profile lists a function once for each command, or thread name, that ran it. */
bool run_splits_profile(const struct run *run);

/* Whether a profile needs the lines and addresses of all its frames, to print or to keep them. */
bool run_needs_lines(const struct run *run);

/* Attaches, starts the first interval, and lets the command go. */
bool run_begin(struct run *run, struct error *error);

/* Has the source open its counters again, as for another command. run_begin() comes next. */
bool run_count_anew(struct run *run, struct error *error);

/* The batch loop: feeds the sink a frame for each interval, until either it or the run ends. */
void run_feed(struct run *run, struct sink *sink);

/* Prints a warning. While recording, it never waits for the reader. */
void run_warn(struct run *run, const struct error *warning);

/* Passes a signal on to the command, or else takes it as the end. Returns whether to go on. */
bool run_handle_signal(struct run *run, const struct signal_event *event);

/* For a result that Ctrl-C is meant to end: pmtop then exits as usual. */
void run_expect_interrupt(struct run *run);

/* Passes signals on until the command, if there is one, has ended. */
void run_wait_for_command(struct run *run);

/* Call it when only the last output is left. After a signal to end, that gets about a second. */
void run_limit_ending(const struct run *run);

/* Reaps the command, which has ended. The caller frees the table. */
struct table *run_summarize(struct run *run);

#endif
