/*
 * Where the owner is, in 32-bit words from the futex:
 *
 *   a PI futex                    0, beside its flags
 *   glibc's mutex                 2, followed by a count of users and the type
 *   glibc's read-write lock       4 after the first of its two futexes; only a writer is noted
 *   glibc's lock of a FILE        2, as the address of the thread's struct
 *   musl's mutex                  0, after the type. One of the normal type has EBUSY there instead
 *   a join                        0 in glibc, and -2 in musl
 */
#include "sources/why/futex_owner.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

#include "pmtop/linux/proc_thread.h"
#include "sources/accounts/futex_words.h"

#define WORDS_AFTER 8
#define WORD_SIZE sizeof(uint32_t)

#define GLIBC_TYPE_BITS 0x3f3 /* of a mutex; a priority ceiling is far above them */
#define GLIBC_ROBUST 0x10
#define GLIBC_CEILING_BITS 0xfff80000
#define MUSL_TYPE_BITS 0x8f
#define MUSL_SHARED 0x80

#ifdef __x86_64__
#define GLIBC_TID_OFFSET 720 /* in a thread's struct */
#else
#define GLIBC_TID_OFFSET 208
#endif

struct futex {
	pid_t pid, tid;
	uint64_t address;
	uint32_t value;	      /* that the thread waits on */
	const uint32_t *word; /* the memory there, as it is now */
	bool narrow;	      /* the program has 32 bits */
};

static pid_t as_tid(uint32_t value)
{
	return value <= TID_MAX ? (pid_t)value : 0;
}

/* The id is followed by the list of robust mutexes, which says where in a mutex its links are. */
static bool is_glibc_thread_id(const uint32_t *word)
{
	return long_at(word + 6) == (uint64_t)-32;
}

static pid_t joined_thread(const struct futex *self, bool shared)
{
	const uint32_t *word = self->word;

	if (self->narrow)
		return 0;
	if (shared && (word[0] == self->value || !word[0]) && is_glibc_thread_id(word))
		return as_tid(self->value);
	if (self->value == CONTENDED && futex_is_in_musl_thread(word, self->address))
		return as_tid(word[-2]);
	return 0;
}

static bool is_glibc_mutex(const struct futex *self)
{
	const uint32_t *word = self->word;
	uint32_t users = word[self->narrow ? 4 : 3], type = word[self->narrow ? 3 : 4];

	return (self->narrow || self->address % 8 == 0) && word[1] <= UINT16_MAX &&
	       word[2] <= TID_MAX && users && users <= UINT16_MAX &&
	       !(type & ~(GLIBC_TYPE_BITS | GLIBC_CEILING_BITS));
}

/* On a value of 2 in the first futex, it can only be a writer that waits for readers. */
static bool is_glibc_rwlock(const struct futex *self, const uint32_t *pair)
{
	if (self->narrow || self->value > 3 || pair[0] > 3 || pair[1] > 3 || pair[2] || pair[3])
		return false;
	return self->value == 3 || (pair[1] & 1 && pair[-2] & 2 && pair[-2] >= 8);
}

static bool is_musl_mutex(const struct futex *self)
{
	const uint32_t *word = self->word;

	return !self->narrow && self->address % 8 == 4 && self->value > INT32_MAX &&
	       !(word[-1] & ~(uint32_t)MUSL_TYPE_BITS) &&
	       (word[-1] & ~(uint32_t)MUSL_SHARED || (self->value & FUTEX_TID_MASK) == EBUSY);
}

static pid_t stream_owner(const struct futex *self)
{
	const uint32_t *word = self->word;
	uint32_t thread[WORDS_AFTER];

	if (self->narrow || self->value != CONTENDED || !word[0] || word[1] > UINT16_MAX ||
	    !word[3] ||
	    !proc_thread_memory(self->pid, self->tid, long_at(word + 2) + GLIBC_TID_OFFSET, thread,
				sizeof(thread)))
		return 0;
	return is_glibc_thread_id(thread) ? as_tid(thread[0]) : 0;
}

static void read_lock(const struct futex *self, bool inherits, struct futex_owner *found)
{
	const uint32_t *word = self->word, *pair = self->address % 8 ? word - 1 : word;
	pid_t in_word = as_tid(word[0] & FUTEX_TID_MASK);

	found->on = WHY_ON_MUTEX;
	found->notes_owner = self->value == CONTENDED || inherits;
	if (is_musl_mutex(self) || (inherits && !self->narrow && self->address % 8 == 4 &&
				    (word[-1] & ~(uint32_t)MUSL_TYPE_BITS) == 0 && word[-1] & 8)) {
		found->address -= WORD_SIZE;
		found->notes_owner = word[-1] & ~(uint32_t)MUSL_SHARED;
		found->inner_tid = found->notes_owner ? in_word : 0;
	} else if (inherits) {
		found->inner_tid = in_word;
	} else if (self->value == UINT32_MAX) {
		found->on = WHY_ON_RWLOCK;
	} else if (self->value != 3 && is_glibc_mutex(self)) {
		found->notes_owner = true;
		found->inner_tid = word[0] ? as_tid(word[2]) : 0;
	} else if (is_glibc_rwlock(self, pair)) {
		found->on = WHY_ON_RWLOCK;
		found->address = self->address / 8 * 8 - 2 * WORD_SIZE;
		found->notes_owner = false;
		found->inner_tid = (pair[-2] & 3) == 3 ? as_tid(pair[4]) : 0;
	} else if (self->value == CONTENDED && self->address % 8 == 0) {
		/* It is changing hands, or is one of glibc's own. */
		found->inner_tid = stream_owner(self);
	} else if (!self->narrow && self->address % 8 == 0 && word[4] & GLIBC_ROBUST &&
		   !(word[4] & ~(uint32_t)GLIBC_TYPE_BITS)) {
		found->notes_owner = true;
	} else {
		found->on = WHY_ON_FUTEX;
	}
}

struct futex_owner futex_owner_read(struct lock_memory *memory, pid_t pid, pid_t tid,
				    const struct system_call *call)
{
	uint32_t flags = (uint32_t)call->arguments[1], words[WORDS_BEFORE + WORDS_AFTER];
	uint32_t operation = flags & (uint32_t)FUTEX_CMD_MASK;
	struct futex self = { pid,
			      tid,
			      .address = call->arguments[0],
			      .value = (uint32_t)call->arguments[2],
			      .word = words + WORDS_BEFORE,
			      .narrow = system_call_is_32_bit(call) };
	/* The caller limits the time, so that no wait goes unjudged for want of it. */
	memory->spent_ns = 0;

	struct futex_owner found = { futex_wait_judge(memory, pid, tid, call), WHY_ON_FUTEX,
				     self.address, .shared = !(flags & FUTEX_PRIVATE_FLAG),
				     .timed = call->arguments[3] };
	bool may_join = found.shared ? as_tid(self.value)
				     : self.value == CONTENDED && operation == FUTEX_WAIT;

	if (call->number == SYS_FUTEX_WAITV || call->number == SYS_FUTEX_WAIT)
		return (struct futex_owner){ STALL_UNKNOWN, .on = WHY_ON_FUTEX };
	if ((found.stall != STALL_YES && !may_join) ||
	    !proc_thread_memory(pid, tid, self.address - WORDS_BEFORE * WORD_SIZE, words,
				sizeof(words)))
		return found;
	if (may_join && (found.inner_tid = joined_thread(&self, found.shared)))
		found.on = WHY_ON_THREAD;
	else if (found.stall == STALL_YES)
		read_lock(&self, operation == FUTEX_LOCK_PI || operation == LOCK_PI2, &found);
	return found;
}
