/* The names of system calls, and what they do with descriptors. */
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

#define SYSTEM_CALL_LABEL_MAX 48

/*
 * The name of any call, by the headers that pmtop was built with, or else as in syscall_470. One of
 * a 32-bit program on a 64-bit kernel is `compat`, and named as in compat_read or compat_syscall_3.
 */
const char *system_call_label(uint32_t number, bool compat, char out[SYSTEM_CALL_LABEL_MAX]);

/* How a call uses one of its first three arguments. */
struct descriptor_use {
	uint8_t place;	    /* of the argument, counting from 1; or 0 for none */
	bool reads, writes; /* as many bytes as the call returns */
};

/* The files that a call reads, writes or waits for. `side` is 1 for the second of a copy's two. */
struct descriptor_use system_call_use(long number, size_t side);

#endif
