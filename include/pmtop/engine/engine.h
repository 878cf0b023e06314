/*
 * Drives a source. It decides when a frame is due, keeps running totals and exited rows,
 * and records. One thread at a time may call it: the main thread in batch mode, and a worker on
 * the screen.
 */
#ifndef PMTOP_ENGINE_ENGINE_H
#define PMTOP_ENGINE_ENGINE_H

#include "pmtop/engine/orders.h"
#include "pmtop/linux/usage_meter.h"
#include "pmtop/model/frame_queue.h"
#include "pmtop/sources/recording/recorder.h"

struct engine_options {
	uint64_t first_interval_ns; /* if shorter than the rest; or 0 */
	uint64_t attach_limit_ns; /* begin after this long, even with tasks left to attach; or 0 */
	uint64_t duration_ns;	  /* see engine_has_lasted(); or 0 */
	bool for_history; /* a screen keeps a history of the frames; see engine_take_frames() */
	struct usage_meter
		*meter; /* it takes this over; NULL for frames without the machine's usage */
	struct recorder *recorder;	     /* borrowed; NULL for none */
	struct selection recorded_selection; /* keys narrow the screen, but never this */
	bool record_idle;
	bool pass_through; /* frames that have their totals are only added up or copied, not shown
			    */
};

struct engine;

/* Takes over the source. */
struct engine *engine_new(struct source *source, const struct engine_options *options);
void engine_free(struct engine *self);

/* Call it first, and again whenever the orders change. */
bool engine_configure(struct engine *self, const struct orders *orders, struct error *error);

/* Attaches every task, and starts the first interval. Otherwise engine_wait() does so in steps. */
void engine_begin(struct engine *self);

/*
 * Lets the source work, and sleeps, until a frame is due or `interrupt` becomes readable. Returns
 * true if it was interrupted.
 */
bool engine_wait(struct engine *self, int interrupt);
bool engine_is_due(const struct engine *self);

/*
 * These return a frame that the engine keeps until the next such call; or NULL at either end of a
 * file. Before the first interval has begun, engine_next() only lists the tasks.
 */
struct frame *engine_next(struct engine *self);

/* Whether the frames so far fill the options' duration. A live interval is cut to end with it. */
bool engine_has_lasted(const struct engine *self);

/* The whole run of a launched command, which must have been reaped. */
struct frame *engine_summarize(struct engine *self);

/* Any thread may call this one. The frames of a replay are not needed any more. */
void engine_abandon(struct engine *self);

/* The frames that have been made for the history since the last call. */
struct frame_queue engine_take_frames(struct engine *self);

/*
 * The table of the last frame, if one was needed to find the rows on the screen; or NULL. The
 * caller takes it over.
 */
struct table *engine_take_table(struct engine *self);

/* Takes a problem that did not stop the source or the recording, if there is a new one. */
bool engine_take_warning(struct engine *self, struct error *warning);

/* NULL for a live source. Any thread may call it. The rest are only for a file. */
const struct file_facts *engine_file(const struct engine *self);

/* Both read the history anew, from the frames before the one that they return. */
struct frame *engine_seek(struct engine *self, uint64_t position);
struct frame *engine_step_back(struct engine *self);

/* Makes engine_next() go on from a position, and reads no history. */
void engine_skip_to(struct engine *self, uint64_t position);

/* Goes to the file's first or last frame, which the caller gets as the file has it; or NULL. */
struct frame *engine_peek(struct engine *self, bool last);

/*
 * Another engine on the same file, for a job, which must free it before this one; or NULL. It needs
 * no orders, and has no added metrics. Any thread may call it.
 */
struct engine *engine_open_again(const struct engine *self);

/* See struct source. The last two are about the frame that was read last. */
void engine_add_metric(struct engine *self, const char *definition);
void engine_skip_rows(struct engine *self);
void engine_restore_view(const struct engine *self, struct settings *view);
struct recorded_target engine_target(const struct engine *self);

/* Writes the frame that was read last to a recording. */
bool engine_copy(const struct engine *self, struct recorder *recorder, struct error *error);

#endif
