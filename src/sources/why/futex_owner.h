/* What a thread waits for on a futex, and whom the C library has noted there as its owner. */
#ifndef PMTOP_SOURCES_WHY_FUTEX_OWNER_H
#define PMTOP_SOURCES_WHY_FUTEX_OWNER_H

#include "pmtop/model/why.h"
#include "sources/accounts/futex_wait.h"

struct futex_owner {
	enum stall stall;   /* STALL_YES for a lock */
	enum why_object on; /* a mutex, a read-write lock, a joined thread, or just a futex */
	uint64_t address;   /* where that starts; 0 if the call doesn't say */
	pid_t inner_tid;    /* in the waiter's PID namespace, and perhaps no thread's; or 0 */
	bool notes_owner;   /* without one, it is only changing hands */
	bool shared;	    /* other processes may use it */
	bool timed;
};

/* `call` is that of a thread that is known to sleep on a futex. */
struct futex_owner futex_owner_read(struct lock_memory *memory, pid_t pid, pid_t tid,
				    const struct system_call *call);

#endif
