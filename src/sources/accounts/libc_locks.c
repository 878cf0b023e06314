/*
 * The values that threads wait on:
 *
 *   2                 glibc's mutexes, and its locks for malloc and stdio; the mutexes of Rust and
 *                     of Go's runtime; musl's condition variables and joins
 *   2 or 3            glibc's read-write locks
 *   a flag and an id  musl's mutexes and other locks; glibc's robust mutexes
 *   -1                musl's read-write locks, and its semaphores before 1.2.4
 *   any               the condition variables of Rust and of glibc 2.41; glibc's barriers and joins
 *
 * Where the owner is, in 32-bit words from the futex:
 *
 *   a PI futex               0, beside its flags
 *   glibc's mutex            2, followed by a count of users and the type
 *   glibc's read-write lock  4 after the first of its two futexes; only a writer is noted
 *   glibc's lock of a FILE   2, as the address of the thread's struct
 *   musl's mutex             0, after the type. One of the normal type has EBUSY there instead
 *   a join                   0 in glibc, and -2 in musl
 */
#include "sources/accounts/libc_locks.h"

#include <errno.h>
#include <linux/futex.h>

#include "pmtop/linux/proc_thread.h"

#define TID_MAX (1 << 22)
#define WORD_SIZE sizeof(uint32_t)

#define GLIBC_TYPE_BITS 0x3f3 /* of a mutex; a priority ceiling is far above them */
#define GLIBC_ROBUST 0x10
#define GLIBC_CEILING_BITS 0xfff80000
#define GLIBC_USERS_MAX                                                                            \
	0x3fff /* the lock of a FILE has the top of an address there, which is more */

#ifdef __x86_64__
#define GLIBC_TID_OFFSET 720 /* in a thread's struct */
#else
#define GLIBC_TID_OFFSET 208
#endif

#define MUSL_TYPE_BITS 0x8f
#define MUSL_INHERITS 0x08
#define MUSL_SHARED 0x80
#define MUSL_STACK_MAX 512 /* bytes of stack from pthread_cond_wait() down */

static pid_t as_tid(uint32_t value)
{
	return value <= TID_MAX ? (pid_t)value : 0;
}

static bool is_aligned(const struct futex_call *call)
{
	return call->address % 8 == 0;
}

/* It waits on a word in its own stack frame. No mutex is aligned as that word is. */
static bool is_musl_condition(const struct futex_call *call)
{
	return call->operation == FUTEX_PLAIN && !call->narrow && !is_aligned(call) &&
	       call->address - call->sp < MUSL_STACK_MAX;
}

bool libc_may_be_lock(const struct futex_call *call)
{
	if (call->operation != FUTEX_PLAIN && call->operation != FUTEX_BITSET)
		return false;
	if (call->value == CONTENDED)
		return !is_musl_condition(call);
	if (call->value == UINT32_MAX)
		return call->operation == FUTEX_PLAIN;
	return call->value == 3 ||
	       (call->value & ~(uint32_t)FUTEX_TID_MASK && as_tid(call->value & FUTEX_TID_MASK));
}

/* That of musl has a lock's value. */
bool libc_may_be_join(const struct futex_call *call)
{
	return call->shared && !call->narrow && as_tid(call->value);
}

/* glibc's has a value of 0, and musl's only the flag of waiters, or before 1.2.4 a value of -1. */
bool libc_may_be_semaphore(const struct futex_call *call)
{
	if (call->operation == FUTEX_BITSET)
		return !call->value && is_aligned(call);
	return call->operation == FUTEX_PLAIN &&
	       (call->value == FUTEX_WAITERS || call->value == UINT32_MAX);
}

/* The id is followed by the list of robust mutexes, which says where in a mutex its links are. */
static bool is_in_glibc_thread(const uint32_t *word)
{
	return long_at(word + 6) == (uint64_t)-32;
}

pid_t libc_thread_id(const uint32_t *word)
{
	return is_in_glibc_thread(word) ? as_tid(word[0]) : 0;
}

/*
 * The struct starts with its own address, but so does __dso_handle, which a program's first
 * variables follow. The links to other threads and the id tell the two apart.
 */
static bool is_in_musl_thread(const struct futex_call *call, const uint32_t *word, size_t offset)
{
	const uint32_t *start = word - offset;

	return long_at(start) == call->address - offset * WORD_SIZE && long_at(start + 2) &&
	       long_at(start + 4) && as_tid(word[-2]);
}

static pid_t joined_thread(const struct futex_call *call, const uint32_t *word)
{
	if (libc_may_be_join(call) && (word[0] == call->value || !word[0]) &&
	    is_in_glibc_thread(word))
		return as_tid(call->value);
	/* Where the futex is depends on the architecture. */
	if (!call->narrow && call->operation == FUTEX_PLAIN && call->value <= 3 &&
	    (is_in_musl_thread(call, word, 14) || is_in_musl_thread(call, word, 10)))
		return as_tid(word[-2]);
	return 0;
}

/* Its owner is 0 while it changes hands. */
static bool is_glibc_mutex(const struct futex_call *call, const uint32_t *word)
{
	uint32_t users = word[call->narrow ? 4 : 3], type = word[call->narrow ? 3 : 4];

	return (call->narrow || is_aligned(call)) && word[1] <= UINT16_MAX && word[2] <= TID_MAX &&
	       users && users <= GLIBC_USERS_MAX &&
	       !(type & ~(GLIBC_TYPE_BITS | GLIBC_CEILING_BITS));
}

/*
 * In each of the next two, `pair` is two futexes. A read-write lock has its state and a count of
 * writers before them, and padding after. Only a writer that waits for readers waits on 2.
 */
static bool is_glibc_rwlock(const uint32_t *pair, uint32_t value)
{
	return pair[-2] & 3 && pair[-1] <= TID_MAX && pair[0] <= 3 && pair[1] <= 3 && !pair[2] &&
	       !pair[3] && (value == 3 || (pair[1] & 1 && pair[-2] & 2 && pair[-2] >= 8));
}

/* It starts with twice the number of waits so far, and has 8 for each waiter before the pair. */
static bool is_glibc_condition(const uint32_t *pair, uint32_t value)
{
	uint64_t waits = long_at(pair - 8) / 2;

	return pair[-1] >= 8 && waits > value && waits - value <= pair[-1] / 8 + UINT16_MAX &&
	       long_at(pair - 6) <= waits;
}

static bool is_musl_mutex(const struct futex_call *call, const uint32_t *word)
{
	if (call->narrow || is_aligned(call) || word[-1] & ~(uint32_t)MUSL_TYPE_BITS)
		return false;
	if (call->operation == FUTEX_INHERITS)
		return word[-1] & MUSL_INHERITS;
	return call->value > INT32_MAX &&
	       (word[-1] & ~(uint32_t)MUSL_SHARED || (call->value & FUTEX_TID_MASK) == EBUSY);
}

static void set_lock(struct futex_owner *found, enum why_object on, bool notes_owner,
		     uint32_t owner)
{
	found->stall = STALL_YES;
	found->on = on;
	found->notes_owner = notes_owner;
	found->inner_tid = as_tid(owner);
}

static void set_musl_mutex(struct futex_owner *found, const uint32_t *word)
{
	bool notes_owner = word[-1] & ~(uint32_t)MUSL_SHARED;

	set_lock(found, WHY_ON_MUTEX, notes_owner, notes_owner ? word[0] & FUTEX_TID_MASK : 0);
	found->address -= WORD_SIZE;
}

/* A semaphore keeps the flag that makes a futex private where a lock keeps its opposite. */
static void identify_musl_rwlock(const struct futex_call *call, const uint32_t *word,
				 struct futex_owner *found)
{
	if (word[2] & ~(uint32_t)FUTEX_PRIVATE_FLAG)
		found->stall = STALL_UNKNOWN;
	else if (call->shared == (word[2] != 0))
		set_lock(found, WHY_ON_RWLOCK, false, 0);
	else
		found->stall = STALL_NO;
}

/* For a flag and an id. */
static void identify_flagged(const struct futex_call *call, const uint32_t *word,
			     struct futex_owner *found)
{
	bool is_plain = call->operation == FUTEX_PLAIN;

	if (is_musl_mutex(call, word) && is_plain)
		set_musl_mutex(found, word);
	else if (is_glibc_mutex(call, word) && (is_plain || word[2]))
		set_lock(found, WHY_ON_MUTEX, true, word[0] ? word[2] : 0);
	else if (!is_plain)
		found->stall = STALL_NO;
	else if (!call->narrow && is_aligned(call) && word[4] & GLIBC_ROBUST &&
		 !(word[4] & ~(uint32_t)GLIBC_TYPE_BITS))
		set_lock(found, WHY_ON_MUTEX, true, 0);
	else
		set_lock(found, WHY_ON_FUTEX, false, 0);
}

/* For a value of 2 or 3. */
static void identify_contended(const struct futex_call *call, const uint32_t *word,
			       struct futex_owner *found)
{
	const uint32_t *pair = is_aligned(call) ? word : word - 1;
	bool is_plain = call->operation == FUTEX_PLAIN;
	bool as_mutex = call->value == CONTENDED && (is_plain || call->timed);

	if (as_mutex && is_glibc_mutex(call, word) && word[2]) {
		set_lock(found, WHY_ON_MUTEX, true, word[0] ? word[2] : 0);
	} else if (call->narrow) {
		found->stall = STALL_UNKNOWN;
	} else if (as_mutex && is_plain && is_aligned(call) && !call->shared &&
		   proc_thread_is_glibcs(call->tid)) {
		/* It is changing hands, or is the lock of malloc or of a FILE. */
		set_lock(found, WHY_ON_MUTEX, true, 0);
		if (word[0] && word[1] <= UINT16_MAX && word[3] && !is_glibc_mutex(call, word))
			found->tid_at = long_at(word + 2) + GLIBC_TID_OFFSET;
	} else if (is_glibc_condition(pair, call->value)) {
		found->stall = STALL_NO;
	} else if (is_glibc_rwlock(pair, call->value)) {
		set_lock(found, WHY_ON_RWLOCK, false, (pair[-2] & 3) == 3 ? pair[4] : 0);
		found->address = call->address / 8 * 8 - 2 * WORD_SIZE;
	} else {
		/* A join in glibc waits on the thread's id, which in a container can be so low. */
		found->stall = !call->shared || is_plain ? STALL_UNKNOWN : STALL_NO;
	}
}

void libc_identify_wait(const struct futex_call *call, const uint32_t *word,
			struct futex_owner *found)
{
	/* The value is followed by the number of waiters. */
	found->is_semaphore = libc_may_be_semaphore(call) && word[1];
	if (call->operation == FUTEX_INHERITS) {
		if (is_musl_mutex(call, word))
			set_musl_mutex(found, word);
		else
			set_lock(found, WHY_ON_MUTEX, true, word[0] & FUTEX_TID_MASK);
	} else if ((found->inner_tid = joined_thread(call, word))) {
		found->stall = STALL_NO;
		found->on = WHY_ON_THREAD;
	} else if (!libc_may_be_lock(call)) {
		found->stall = STALL_NO;
	} else if (call->value <= 3) {
		identify_contended(call, word, found);
	} else if (call->value == UINT32_MAX) {
		identify_musl_rwlock(call, word, found);
	} else {
		identify_flagged(call, word, found);
	}
}
