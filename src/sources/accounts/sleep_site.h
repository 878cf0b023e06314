/* Finds what a thread sleeps in right now, and whether that is a stall. */
#ifndef PMTOP_SOURCES_ACCOUNTS_SLEEP_SITE_H
#define PMTOP_SOURCES_ACCOUNTS_SLEEP_SITE_H

#include "pmtop/model/waits.h"
#include "sources/accounts/async_io.h"
#include "sources/accounts/futex_wait.h"

/* A place in which threads sleep. Equal ones have one address. */
struct sleep_site {
	char function[WAIT_FUNCTION_MAX];
	enum wait_reason reason;
	enum stall stall;
};

/* The sites that have been seen. Zero-initialize the struct. */
struct sleep_sites {
	struct known_site *by_key, *last_found;
	struct lock_memory memory;
	int wchan_score; /* how many more sleepers it has named than it has missed */
};

void sleep_sites_free(struct sleep_sites *sites);

struct sleeping_thread {
	pid_t pid, tid;
	char state;    /* if that has just been read, and otherwise 0 */
	bool launched; /* it descends from pmtop */
	struct async_io *io;
};

/* NULL if the thread is not asleep. */
const struct sleep_site *sleep_site_read(struct sleep_sites *sites, struct sleeping_thread *thread);

/* The same for a thread that has just been found in this function. */
const struct sleep_site *sleep_site_judge(struct sleep_sites *sites, struct sleeping_thread *thread,
					  const char *function);

#endif
