/*
 * A job on a thread of its own. Reading a large program's symbols or debug information takes long,
 * and nothing can interrupt libdw, so a job that is no longer wanted is left behind.
 */
#ifndef PMTOP_SYMBOLS_JOB_THREAD_H
#define PMTOP_SYMBOLS_JOB_THREAD_H

#include "pmtop/base/util.h"

/* For a job that is soon done, unless the machine is very busy. */
#define BRIEF_JOB_WAIT_NS (2 * NS_PER_S)

struct job_thread;

/* `data` is the job's while that runs, and is freed by `free_data`. */
struct job_thread *job_thread_new(void (*job)(void *data), void (*free_data)(void *data),
				  void *data);

/* It takes NULL, and never waits. A job that still runs frees the data when it ends. */
void job_thread_free(struct job_thread *self);

/* The job must not be running. If no thread can be started, it is done here. */
void job_thread_start(struct job_thread *self);

/* Waits until the job has been at it for that long at most. Returns the data, or NULL if it runs.
 */
void *job_thread_wait(struct job_thread *self, uint64_t ns);

#endif
