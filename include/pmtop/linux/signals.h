/* Signals, taken as events of a loop, and sent to tasks. */
#ifndef PMTOP_LINUX_SIGNALS_H
#define PMTOP_LINUX_SIGNALS_H

#include <sys/types.h>

#include "pmtop/base/error.h"

/*
 * Blocks the signals that end a program, and SIGCHLD; for a screen also those of job control and
 * resizing. Call it before starting a thread. Returns a descriptor to poll, or -1.
 */
int signals_open(bool screen, struct error *error);

struct signal_event {
	int number;
	bool from_terminal; /* then the whole foreground process group got it */
};

/* Takes a pending signal, if there is one. It never waits. */
bool signals_read(int fd, struct signal_event *event);

/*
 * For a last wait, outside the loop: whether the user has told pmtop to end, by now. A pending
 * Ctrl-C is used up by this, so that what pmtop then prints is not cut short.
 */
bool signals_ask_to_end(void);

/* Whether a signal to end is waiting to be read. */
bool signals_end_is_pending(void);

/* Takes the default action of a signal that signals_open() blocked. */
void signals_raise(int number);

/* Signals a process only if it, or that thread of it, started at this time since boot. */
bool signals_send(pid_t pid, pid_t tid, uint64_t start_ns, int number, struct error *error);

#endif
