/* The system calls that threads sleep in. */
#ifndef PMTOP_LINUX_SYSTEM_CALLS_H
#define PMTOP_LINUX_SYSTEM_CALLS_H

#include "pmtop/base/util.h"

struct system_call {
	long number; /* negative if the thread is in none, as in a page fault */
	uint64_t arguments[6];
	uint64_t sp, pc;
};

/* A 32-bit program has other numbers for its calls, and other layouts for its locks. */
static inline bool system_call_is_32_bit(const struct system_call *call)
{
	return call->sp <= UINT32_MAX;
}

/* NULL for one that seldom sleeps, and for those of a program that is not built as pmtop is. */
const char *system_call_name(const struct system_call *call);

/* Whether it reads or writes the descriptor that is its first argument. */
bool system_call_transfers(const struct system_call *call);

#endif
