/* Puts a thread to sleep, to see what this kernel tells this user about a sleeping thread. */
#ifndef PMTOP_LINUX_SLEEPER_H
#define PMTOP_LINUX_SLEEPER_H

#include <stdbool.h>

/* Which of the readers in proc_thread.h gave the right answer. */
struct sleeper_sight {
	bool wchan, stack, call, memory;
};

struct sleeper_sight sleeper_try(void);

#endif
