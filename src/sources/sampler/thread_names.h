/* The names of a process's threads, other than the main one. An empty table is NULL. */
#ifndef PMTOP_SOURCES_SAMPLER_THREAD_NAMES_H
#define PMTOP_SOURCES_SAMPLER_THREAD_NAMES_H

#include <sys/types.h>

#include "pmtop/model/stack_frame.h"

struct thread_name;

void thread_names_free(struct thread_name **table);

/* NULL if it has none yet. */
struct stack_frame *thread_names_find(struct thread_name *table, pid_t tid);
void thread_names_set(struct thread_name **table, struct stack_frames *frames, pid_t tid,
		      const char *text);

/* Takes the names that /proc has now. The threads that it lacks have exited. */
void thread_names_read(struct thread_name **table, struct stack_frames *frames, pid_t pid);

/* A thread is sampled a little beyond its exit, so it is forgotten only at the second sweep. */
void thread_names_note_exit(struct thread_name *table, pid_t tid);
void thread_names_sweep(struct thread_name **table);

#endif
