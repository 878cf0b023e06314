/* A long job that is done in short steps, on a thread of its own. */
#ifndef PMTOP_ENGINE_BACKGROUND_H
#define PMTOP_ENGINE_BACKGROUND_H

#include <pthread.h>
#include <stdatomic.h>

#include "pmtop/base/util.h"

struct background {
	bool (*step)(void *context); /* returns false after the last one */
	/* Called a few times a second and at the end, before `wake` is written to. May be NULL. */
	void (*report)(void *context, bool finished);
	void *context;
	int wake; /* an eventfd */

	/* Private. */
	pthread_t thread;
	bool started;
	atomic_bool stop;
};

/* If no thread can be started, the job is not done. */
void background_start(struct background *self);

/* Waits for the current step. The job's state is then the caller's, and it may be started again. */
void background_stop(struct background *self);

#endif
