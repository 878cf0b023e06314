/* Which thread is behind a wait, when the evidence names only processes. */
#ifndef PMTOP_SOURCES_WHY_CHOOSE_H
#define PMTOP_SOURCES_WHY_CHOOSE_H

#include "sources/why/watched.h"

struct choice {
	struct watched_thread *thread; /* NULL if there is none */
	int rank;		       /* the more it has to do, the higher */
	bool is_guess;		       /* another thread of its process is as likely */
	bool has_rivals;	       /* another thread of its process has work, or may have */
	bool is_only;		       /* no other thread could end the wait */
	bool has_idle_threads;	       /* its process has threads that wait for work */
	size_t processes;	       /* that were considered */
};

/*
 * Among the processes that the waiter's last sample names, or its children. `preferred` is a thread
 * that other evidence speaks for, or 0.
 */
struct choice choose_behind(struct watch *watch, struct watched_thread *waiter, pid_t preferred);

/* If no thread of a process has work: the one that would have it if the process did. */
struct choice choose_in_resting(const struct watched_process *process);

#endif
