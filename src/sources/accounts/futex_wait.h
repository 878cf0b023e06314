/*
 * Tells a wait for a lock from an idle one, on a condition variable, a semaphore or a join. To the
 * kernel they are all futexes, and each library has its own use for a futex's values.
 */
#ifndef PMTOP_SOURCES_ACCOUNTS_FUTEX_WAIT_H
#define PMTOP_SOURCES_ACCOUNTS_FUTEX_WAIT_H

#include <sys/types.h>

#include "pmtop/linux/system_calls.h"
#include "sources/accounts/stall.h"

#define LOCK_MEMORY_WORDS 20
#define LOCK_MEMORY_PIECES 64

/* What has been read of programs' memory in this interval. Zero it at each refresh. */
struct lock_memory {
	struct memory_piece {
		pid_t pid;
		uint64_t address, futex;
		uint32_t words[LOCK_MEMORY_WORDS];
	} pieces[LOCK_MEMORY_PIECES];
	uint64_t spent_ns;
};

/* `call` is that of a thread that is known to sleep on a futex. */
enum stall futex_wait_judge(struct lock_memory *memory, pid_t pid, pid_t tid,
			    const struct system_call *call);

/* Whether a wait on it is musl's pthread_join(). `word` has 14 words of the memory before it. */
bool futex_is_in_musl_thread(const uint32_t *word, uint64_t address);

#endif
