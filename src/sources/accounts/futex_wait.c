#include "sources/accounts/futex_wait.h"

#include <linux/futex.h>

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_thread.h"

/* Older headers lack these. The calls of futex2 have one number on every architecture. */
#define LOCK_PI2 13
#define SYS_FUTEX_WAITV 449
#define SYS_FUTEX_WAIT 455

/* A program can make its memory slow to read. This is the limit for an interval. */
#define READING_MAX_NS (200 * NS_PER_MS)

struct waiter {
	struct lock_memory *memory;
	pid_t pid;
	const struct system_call *call;
	struct futex_call futex;
	bool wants_owner;
};

static struct memory_piece *piece_for(const struct waiter *self, uint64_t address)
{
	return &self->memory
			->pieces[(address / 4 + (uint64_t)self->pid) % (LOCK_MEMORY_PIECES - 1)];
}

/* The words around an address, from -WORDS_BEFORE on, until the next read; or NULL. */
static const uint32_t *read_afresh(const struct waiter *self, uint64_t address, uint64_t futex)
{
	struct memory_piece *piece = piece_for(self, address);

	if (!self->wants_owner && self->memory->spent_ns > READING_MAX_NS)
		return NULL;

	uint64_t started = clock_now();
	bool read = proc_thread_memory(self->pid, self->futex.tid,
				       address - WORDS_BEFORE * sizeof(uint32_t), piece->words,
				       sizeof(piece->words));

	self->memory->spent_ns += clock_now() - started;
	piece->pid = read ? self->pid : 0;
	piece->address = address;
	piece->futex = futex;
	return read ? piece->words + WORDS_BEFORE : NULL;
}

/* The same, but what was read earlier in the interval will do, if that was for the same `futex`. */
static const uint32_t *read_around(const struct waiter *self, uint64_t address, uint64_t futex)
{
	const struct memory_piece *piece = piece_for(self, address);

	return piece->pid == self->pid && piece->address == address && piece->futex == futex
		       ? piece->words + WORDS_BEFORE
		       : read_afresh(self, address, futex);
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
static enum stall judge_rust(UNUSED const struct waiter *self)
{
#if defined(__x86_64__)
	const uint32_t *stack = read_around(self, self->futex.sp, self->futex.address);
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
static struct futex_owner judge_own(const struct waiter *self, struct futex_owner found)
{
	bool as_rust = self->call->arguments[1] == FUTEX_WAIT_BITSET_PRIVATE;
	uint32_t value = self->futex.value;

	if (value == UINT32_MAX || value == 3 || (as_rust && self->futex.timed))
		found.stall = STALL_NO;
	else
		found.stall = as_rust && value == CONTENDED ? judge_rust(self) : STALL_UNKNOWN;
	if (found.stall == STALL_YES)
		found.on = WHY_ON_MUTEX;
	return found;
}

static struct futex_owner examine(const struct waiter *self)
{
	const struct futex_call *futex = &self->futex;
	const struct system_call *call = self->call;
	bool inherits = futex->operation == FUTEX_INHERITS;
	struct futex_owner found = { inherits ? STALL_YES : STALL_NO, WHY_ON_FUTEX, futex->address,
				     .shared = futex->shared, .timed = futex->timed };
	const uint32_t *word;

	if (call->number == SYS_FUTEX_WAITV || call->number == SYS_FUTEX_WAIT)
		return (struct futex_owner){ STALL_UNKNOWN, .on = WHY_ON_FUTEX };
	if (libc_may_be_lock(futex)) {
		found.stall = STALL_UNKNOWN;
		/* glibc asks for this operation only with a time limit, and musl never does. */
		if (call->arguments[1] == FUTEX_WAIT_BITSET_PRIVATE && !futex->timed)
			return judge_own(self, found);
		if (!(word = read_around(self, call->pc, 0)))
			return found;
		if (ends_syscall_function(word))
			return judge_own(self, found);
	} else if (!self->wants_owner ||
		   !(inherits || libc_may_be_join(futex) || libc_may_be_semaphore(futex))) {
		return found;
	}
	word = self->wants_owner ? read_afresh(self, futex->address, futex->address)
				 : read_around(self, futex->address, futex->address);
	if (word)
		libc_identify_wait(futex, word, &found);
	if (self->wants_owner && found.tid_at && (word = read_afresh(self, found.tid_at, 0)))
		found.inner_tid = libc_thread_id(word);
	return found;
}

static struct futex_call decode(pid_t tid, const struct system_call *call)
{
	uint32_t flags = (uint32_t)call->arguments[1], command = flags & (uint32_t)FUTEX_CMD_MASK;

	return (struct futex_call){
		tid,
		.address = call->arguments[0],
		.sp = call->sp,
		.value = (uint32_t)call->arguments[2],
		.operation = command == FUTEX_WAIT			       ? FUTEX_PLAIN
			     : command == FUTEX_WAIT_BITSET		       ? FUTEX_BITSET
			     : command == FUTEX_LOCK_PI || command == LOCK_PI2 ? FUTEX_INHERITS
									       : FUTEX_OTHER,
		.shared = !(flags & FUTEX_PRIVATE_FLAG),
		.timed = call->arguments[3],
		.narrow = system_call_is_32_bit(call),
	};
}

enum stall futex_wait_judge(struct lock_memory *memory, pid_t pid, pid_t tid,
			    const struct system_call *call)
{
	return examine(&(struct waiter){ memory, pid, call, decode(tid, call), false }).stall;
}

struct futex_owner futex_owner_read(struct lock_memory *memory, pid_t pid, pid_t tid,
				    const struct system_call *call)
{
	return examine(&(struct waiter){ memory, pid, call, decode(tid, call), true });
}
