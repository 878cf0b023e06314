/*
 * Runs an engine on a thread of its own, so that the screen never waits for the kernel or a file.
 * Orders and moves go in, and updates come out. Only the main thread calls these functions.
 */
#ifndef PMTOP_ENGINE_WORKER_H
#define PMTOP_ENGINE_WORKER_H

#include "pmtop/engine/engine.h"

struct worker;

struct worker_options {
	int wake;		/* an eventfd, which it writes to whenever there is an update */
	bool owns_engine;	/* it frees the engine as it stops, on its own thread */
	struct worker *earlier; /* one to stop and free before this one starts; or NULL */
};

/* Until worker_free(), only the worker may touch the engine. A failure comes as an update. */
struct worker *worker_start(struct engine *engine, const struct orders *orders,
			    const struct worker_options *options);

/* Asks it to stop, and returns at once. */
void worker_stop(struct worker *self);

/* Stops it, and waits for that. */
void worker_free(struct worker *self);

/* Replaces any orders that it has not taken yet. */
void worker_order(struct worker *self, const struct orders *orders);

/* A move within a recording. Moves are made in order, and none is skipped. */
struct move {
	enum {
		MOVE_FORWARD,
		MOVE_BACK,
		MOVE_TO
	} kind;
	uint64_t position;  /* for MOVE_TO */
	const char *metric; /* a NAME=FORMULA to add first, which outlasts the worker; or NULL */
};

void worker_move(struct worker *self, struct move move);

/* What has happened since the last update was taken. */
struct update {
	struct frame *frame;	  /* the newest, or NULL */
	struct table *table;	  /* of that frame, or NULL; see engine_take_table() */
	struct frame_queue queue; /* up to that frame */
	uint64_t intervals;	  /* how many have ended by the clock */
	bool has_lasted;	  /* as engine_has_lasted() */
	bool at_end;		  /* a replay can go no further */
	struct error warning;	  /* each of these two has a kind only if there is one */
	struct error failure;
};

/* The caller takes over the frame, the table and the queue. */
struct update worker_take(struct worker *self);

#endif
