/*
 * Tells a wait for a lock from an idle one, on a condition variable, a semaphore or a join. To the
 * kernel they are all futexes, and each library has its own use for a futex's values.
 */
#ifndef PMTOP_SOURCES_ACCOUNTS_FUTEX_WAIT_H
#define PMTOP_SOURCES_ACCOUNTS_FUTEX_WAIT_H

#include <sys/types.h>

#include "pmtop/linux/system_calls.h"
#include "sources/accounts/libc_locks.h"

#define LOCK_MEMORY_PIECES 64

/* What has been read of programs' memory in this interval. Zero it at each refresh. */
struct lock_memory {
	struct memory_piece {
		pid_t pid;
		uint64_t address, futex;
		uint32_t words[WORDS_BEFORE + WORDS_AFTER];
	} pieces[LOCK_MEMORY_PIECES];
	uint64_t spent_ns;
};

/* `call` is that of a thread that is known to sleep on a futex. */
enum stall futex_wait_judge(struct lock_memory *memory, pid_t pid, pid_t tid,
			    const struct system_call *call);

/* The same with its owner, from the memory as it is now. The caller limits the time for this. */
struct futex_owner futex_owner_read(struct lock_memory *memory, pid_t pid, pid_t tid,
				    const struct system_call *call);

#endif
