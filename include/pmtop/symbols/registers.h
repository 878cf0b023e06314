/* A sampled thread's registers, by their DWARF numbers, and the copy of the top of its stack. */
#ifndef PMTOP_SYMBOLS_REGISTERS_H
#define PMTOP_SYMBOLS_REGISTERS_H

#include <string.h>

#include "pmtop/base/util.h"

/* SAMPLED_REGISTERS is perf_event's mask. On other CPUs no user stack is unwound. */
#if defined(__x86_64__)
enum {
	REGISTER_FP = 6,
	REGISTER_SP,
	REGISTER_RETURN = 16,
	REGISTER_COUNT
};
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#elif defined(__aarch64__)
enum {
	REGISTER_FP = 29,
	REGISTER_RETURN,
	REGISTER_SP,
	REGISTER_COUNT
};
#define SAMPLED_REGISTERS UINT64_C(0x1ffffffff)
#else
enum {
	REGISTER_FP,
	REGISTER_RETURN,
	REGISTER_SP,
	REGISTER_COUNT
};
#define SAMPLED_REGISTERS UINT64_C(0)
#endif

#ifdef __aarch64__
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* takes off pointer authentication */
#else
#define ADDRESS_MASK UINT64_MAX
#endif

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct registers {
	uint64_t pc;
	uint64_t known; /* a bit for each of the values */
	uint64_t values[REGISTER_COUNT];
};

struct stack_copy {
	uint64_t address; /* of its first byte, which is the stack pointer */
	const char *bytes;
	size_t size;
	bool is_full;			/* the stack may go on beyond it */
	const struct stack_copy *other; /* of another stack of the same thread; or NULL */
};

/* The pc, then the word after each frame pointer. In code that keeps none, those are garbage. */
struct frame_chain {
	const uint64_t *items;
	size_t count;
};

/* Returns false if the word is not in the copy. */
static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - stack->address;

	if (stack->size < sizeof(*word) || offset > stack->size - sizeof(*word))
		return stack->other && stack_copy_read(stack->other, address, word);
	memcpy(word, stack->bytes + offset, sizeof(*word));
	return true;
}

#endif
