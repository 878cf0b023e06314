/* For reading a futex call, and the 32-bit words of memory around its futex. */
#ifndef PMTOP_SOURCES_ACCOUNTS_FUTEX_WORDS_H
#define PMTOP_SOURCES_ACCOUNTS_FUTEX_WORDS_H

#include <stdint.h>
#include <string.h>

/* Older headers lack these. The calls of futex2 have one number on every architecture. */
#define LOCK_PI2 13
#define SYS_FUTEX_WAITV 449
#define SYS_FUTEX_WAIT 455

#define CONTENDED 2
#define TID_MAX (1 << 22)

/* How many of the words that are read come before the address that they are read for. */
#define WORDS_BEFORE 14

static inline uint64_t long_at(const uint32_t *words)
{
	uint64_t value;

	memcpy(&value, words, sizeof(value));
	return value;
}

#endif
