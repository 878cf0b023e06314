/* Knows the locks and joins of glibc and musl by the memory around their futexes. */
#ifndef PMTOP_SOURCES_ACCOUNTS_LIBC_LOCKS_H
#define PMTOP_SOURCES_ACCOUNTS_LIBC_LOCKS_H

#include <string.h>

#include "pmtop/model/why.h"
#include "sources/accounts/stall.h"

/* Each `word` below points into memory that has so many 32-bit words before it, and from it on. */
#define WORDS_BEFORE 14
#define WORDS_AFTER 8

#define CONTENDED 2

/* A call that waits on a futex. */
struct futex_call {
	pid_t tid;
	uint64_t address, sp;
	uint32_t value;
	enum futex_operation {
		FUTEX_OTHER,
		FUTEX_PLAIN,	/* FUTEX_WAIT */
		FUTEX_BITSET,	/* FUTEX_WAIT_BITSET */
		FUTEX_INHERITS, /* FUTEX_LOCK_PI or FUTEX_LOCK_PI2 */
	} operation;
	bool shared, timed;
	bool narrow; /* the program has 32 bits */
};

/* What a thread waits for on a futex, and whom the C library has noted there as its owner. */
struct futex_owner {
	enum stall stall;   /* STALL_YES for a lock */
	enum why_object on; /* a mutex, a read-write lock, a joined thread, or just a futex */
	uint64_t address;   /* where that starts; 0 if the call doesn't say */
	pid_t inner_tid;    /* in the waiter's PID namespace, and perhaps no thread's; or 0 */
	uint64_t tid_at;    /* or else where that may be, for libc_thread_id(); or 0 */
	bool notes_owner;   /* without one, it is only changing hands */
	bool shared;	    /* other processes may use it */
	bool timed;
	bool is_semaphore; /* which may serve as a lock, as in Python */
};

/* Whether the call leaves it possible. The first is not for FUTEX_INHERITS, which is certain. */
bool libc_may_be_lock(const struct futex_call *call);
bool libc_may_be_join(const struct futex_call *call);
bool libc_may_be_semaphore(const struct futex_call *call);

/* Replaces what the memory tells in `found`, which starts as a wait on just that futex. */
void libc_identify_wait(const struct futex_call *call, const uint32_t *word,
			struct futex_owner *found);

/* The id at `word`, if that is in glibc's struct of a thread; or 0. */
pid_t libc_thread_id(const uint32_t *word);

static inline uint64_t long_at(const uint32_t *word)
{
	uint64_t value;

	memcpy(&value, word, sizeof(value));
	return value;
}

#endif
