/*
 * pmtop takes signals in its main loop, which can be held up for ever: by a pipe that nobody reads,
 * a stopped terminal or a hung file system. So a thread ends pmtop when SIGTERM, SIGHUP or SIGINT
 * has been left waiting for over a second.
 */
#ifndef PMTOP_LINUX_FORCED_EXIT_H
#define PMTOP_LINUX_FORCED_EXIT_H

#include "pmtop/linux/child.h"

/*
 * Call it once, after signals_open(). Before it ends pmtop, the thread passes the signal on to
 * `child` and calls `tidy`. Either may be NULL.
 */
void forced_exit_start(const struct child *child, void (*tidy)(void));

/* Call it before `child` goes away. */
void forced_exit_forget_child(void);

/*
 * Leaves a signal waiting, so that pmtop ends soon unless it exits by itself. Read no more signals.
 */
void forced_exit_schedule(int number);

#endif
