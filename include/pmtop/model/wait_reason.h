/* What a thread waits for, as told by the kernel function that it sleeps in. */
#ifndef PMTOP_MODEL_WAIT_REASON_H
#define PMTOP_MODEL_WAIT_REASON_H

#include <stdbool.h>

enum wait_reason {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_DISK,
	WAIT_MEMORY,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_POLL,
	WAIT_SLEEP,
	WAIT_CHILD,
	WAIT_STOPPED,
	WAIT_REASON_COUNT
};

const char *wait_reason_name(enum wait_reason reason);

/* What follows "blocked" in a sentence, such as "on a lock". */
const char *wait_reason_phrase(enum wait_reason reason);

/* `function` may also be a system call's name after "sys_". */
enum wait_reason wait_reason_of_function(const char *function);

/* A thread awaits completions in these, whether or not any I/O is in flight. */
bool wait_function_is_aio(const char *function);
bool wait_function_is_io_uring(const char *function);

/* False if a thread was never found asleep, or what it sleeps in may not be read. */
static inline bool wait_reason_is_known(enum wait_reason reason, const char *function)
{
	return *function || reason != WAIT_OTHER;
}

#endif
