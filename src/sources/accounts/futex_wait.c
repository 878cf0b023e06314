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
 * Where the value doesn't decide, the memory around the futex and the code that waits do.
 */
#include "sources/accounts/futex_wait.h"

#include <linux/futex.h>
#include <string.h>

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_thread.h"
#include "sources/accounts/futex_words.h"

#define MUSL_STACK_MAX 512 /* bytes of stack from pthread_cond_wait() down */

/* A program can make its memory slow to read. This is the limit for an interval. */
#define READING_MAX_NS (200 * NS_PER_MS)

struct futex_wait {
	struct lock_memory *memory;
	pid_t pid, tid;
	const struct system_call *call;
	uint64_t address;
	uint32_t operation, value;
	bool private, timed;
};

/*
 * The words around an address, from -WORDS_BEFORE on, until the next read; or NULL. What was read
 * earlier in the interval will do, if that was for the same `futex`.
 */
static const uint32_t *read_around(const struct futex_wait *self, uint64_t address, uint64_t futex)
{
	struct lock_memory *memory = self->memory;
	struct memory_piece *piece =
		&memory->pieces[(address / 4 + (uint64_t)self->pid) % (LOCK_MEMORY_PIECES - 1)];

	if (piece->pid == self->pid && piece->address == address && piece->futex == futex)
		return piece->words + WORDS_BEFORE;
	if (memory->spent_ns > READING_MAX_NS)
		return NULL;

	uint64_t started = clock_now();
	bool read =
		proc_thread_memory(self->pid, self->tid, address - WORDS_BEFORE * sizeof(uint32_t),
				   piece->words, sizeof(piece->words));

	memory->spent_ns += clock_now() - started;
	piece->pid = read ? self->pid : 0;
	piece->address = address;
	piece->futex = futex;
	return read ? piece->words + WORDS_BEFORE : NULL;
}

static bool is_tid(uint32_t value)
{
	return value && value <= TID_MAX;
}

/* Whether code ends as syscall() does, by moving the last argument. C libraries don't call that. */
static bool ends_syscall_function(const uint32_t *pc)
{
#if defined(__x86_64__)
	/* mov 8(%rsp), %r9; syscall */
	return !memcmp((const char *)pc - 7, "\x4c\x8b\x4c\x24\x08\x0f\x05", 7);
#else
	/* arm64's mov x6, x7 or musl's mov x5, x6; svc 0 */
	return (pc[-2] == 0xaa0703e6 || pc[-2] == 0xaa0603e5) && pc[-1] == 0xd4000001;
#endif
}

/* Rust's mutex passes syscall() a constant 2, and its other waits pass a variable. */
static enum stall judge_rust(UNUSED const struct futex_wait *self)
{
#if defined(__x86_64__)
	const uint32_t *stack = read_around(self, self->call->sp, self->address);
	const uint32_t *caller = stack ? read_around(self, long_at(stack), 0) : NULL;
	/* mov $FUTEX_WAIT_BITSET_PRIVATE, %edx; then a move to %ecx */
	const char *operation = caller ? memmem(caller - 8, 32, "\xba\x89\0\0\0", 5) : NULL;

	if (operation && !memcmp(operation + 5, "\xb9\x02\0\0\0", 5))
		return STALL_YES;
	if (operation && (operation[5] == '\x89' || !memcmp(operation + 5, "\x44\x89", 2)))
		return STALL_NO;
#endif
	return STALL_UNKNOWN;
}

/* The futex is the program's own, or that of its language's library. */
static enum stall judge_own(const struct futex_wait *self)
{
	bool as_rust = self->call->arguments[1] == FUTEX_WAIT_BITSET_PRIVATE;

	if (self->value == UINT32_MAX || self->value == 3 || (as_rust && self->timed))
		return STALL_NO;
	return as_rust && self->value == CONTENDED ? judge_rust(self) : STALL_UNKNOWN;
}

/* A semaphore keeps the flag that makes a futex private where a lock keeps its opposite. */
static enum stall judge_musl_rwlock(const struct futex_wait *self, const uint32_t *word)
{
	if (word[2] & ~(uint32_t)FUTEX_PRIVATE_FLAG)
		return STALL_UNKNOWN;
	return self->private == !word[2] ? STALL_YES : STALL_NO;
}

/* The lock is followed by a count of recursions, the owner and a count of users. */
static bool is_glibc_mutex(const uint32_t *word)
{
	return word[1] <= UINT16_MAX && is_tid(word[2]) && word[3] <= UINT16_MAX;
}

/*
 * The struct starts with its own address, but so does __dso_handle, which a program's first
 * variables follow. The links to other threads and the id tell the two apart.
 */
static bool starts_musl_thread(const uint32_t *word, uint64_t address, int words_before)
{
	const uint32_t *start = word - words_before;

	return long_at(start) == address - (size_t)words_before * sizeof(*word) &&
	       long_at(start + 2) && long_at(start + 4) && is_tid(word[-2]);
}

/* Where the futex is depends on the architecture. */
bool futex_is_in_musl_thread(const uint32_t *word, uint64_t address)
{
	return starts_musl_thread(word, address, 14) || starts_musl_thread(word, address, 10);
}

/*
 * In each of the next two, `pair` is two futexes. A read-write lock has its state and a count of
 * writers before them, and padding after.
 */
static bool is_glibc_rwlock(const uint32_t *pair)
{
	return pair[-2] & 3 && pair[-1] <= TID_MAX && pair[0] <= 3 && pair[1] <= 3 && !pair[2] &&
	       !pair[3];
}

/* It starts with twice the number of waits so far, and has 8 for each waiter before the pair. */
static bool is_glibc_condition(const uint32_t *pair, uint32_t value)
{
	uint64_t waits = long_at(pair - 8) / 2;

	return pair[-1] >= 8 && waits > value && waits - value <= pair[-1] / 8 + UINT16_MAX &&
	       long_at(pair - 6) <= waits;
}

/* For a value of 2 or 3. */
static enum stall judge_layout(const struct futex_wait *self, const uint32_t *word)
{
	bool aligned = self->address % 8 == 0, plain = self->operation == FUTEX_WAIT;
	const uint32_t *pair = aligned ? word : word - 1;
	bool as_mutex = self->value == CONTENDED && (plain || self->timed);

	if (system_call_is_32_bit(self->call))
		return as_mutex && is_glibc_mutex(word) ? STALL_YES : STALL_UNKNOWN;
	if (plain && futex_is_in_musl_thread(word, self->address))
		return STALL_NO;
	/* The locks of malloc and stdio have no owner, nor has a mutex that is changing hands. */
	if (as_mutex && aligned &&
	    (is_glibc_mutex(word) || (plain && self->private && proc_thread_is_glibcs(self->tid))))
		return STALL_YES;
	if (is_glibc_condition(pair, self->value))
		return STALL_NO;
	if (is_glibc_rwlock(pair))
		return STALL_YES;
	/* A join in glibc waits on the thread's id, which in a container can be this low. */
	return self->private || plain ? STALL_UNKNOWN : STALL_NO;
}

static bool has_flag_and_id(uint32_t value)
{
	return value & ~(uint32_t)FUTEX_TID_MASK && is_tid(value & FUTEX_TID_MASK);
}

/* It waits on a word in its own stack frame. No mutex is aligned as that word is. */
static bool is_musl_condition(const struct futex_wait *self)
{
	return self->operation == FUTEX_WAIT && self->value == CONTENDED &&
	       !system_call_is_32_bit(self->call) && self->address % 8 == 4 &&
	       self->address - self->call->sp < MUSL_STACK_MAX;
}

static bool may_be_lock(const struct futex_wait *self)
{
	return self->value == CONTENDED || self->value == 3 || has_flag_and_id(self->value) ||
	       (self->value == UINT32_MAX && self->operation == FUTEX_WAIT);
}

static enum stall judge_wait(const struct futex_wait *self)
{
	if (!may_be_lock(self) || is_musl_condition(self))
		return STALL_NO;
	/* glibc asks for this operation only with a time limit, and musl never does. */
	if (self->call->arguments[1] == FUTEX_WAIT_BITSET_PRIVATE && !self->timed)
		return judge_own(self);

	const uint32_t *words = read_around(self, self->call->pc, 0);

	if (words && ends_syscall_function(words))
		return judge_own(self);
	if (!words || !(words = read_around(self, self->address, self->address)))
		return STALL_UNKNOWN;
	if (self->value <= 3)
		return judge_layout(self, words);
	if (self->value == UINT32_MAX)
		return judge_musl_rwlock(self, words);
	return self->operation == FUTEX_WAIT || is_glibc_mutex(words) ? STALL_YES : STALL_NO;
}

enum stall futex_wait_judge(struct lock_memory *memory, pid_t pid, pid_t tid,
			    const struct system_call *call)
{
	uint32_t operation = (uint32_t)call->arguments[1];
	struct futex_wait self = { memory,
				   pid,
				   tid,
				   call,
				   .address = call->arguments[0],
				   .operation = operation & (uint32_t)FUTEX_CMD_MASK,
				   .value = (uint32_t)call->arguments[2],
				   .private = operation & FUTEX_PRIVATE_FLAG,
				   .timed = call->arguments[3] };

	if (call->number == SYS_FUTEX_WAITV || call->number == SYS_FUTEX_WAIT)
		return STALL_UNKNOWN;
	if (self.operation == FUTEX_LOCK_PI || self.operation == LOCK_PI2)
		return STALL_YES;
	return self.operation == FUTEX_WAIT || self.operation == FUTEX_WAIT_BITSET
		       ? judge_wait(&self)
		       : STALL_NO;
}
