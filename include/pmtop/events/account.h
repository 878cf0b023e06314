/*
 * The events that the kernel accounts for on every task, without perf_event. They need no PMU and
 * no privilege, and add nothing to a context switch.
 */
#ifndef PMTOP_EVENTS_ACCOUNT_H
#define PMTOP_EVENTS_ACCOUNT_H

#include <stdbool.h>
#include <stddef.h>

enum account {
	ACCOUNT_NONE,
	ACCOUNT_QUEUED,
	ACCOUNT_BLOCKED,
	ACCOUNT_THROTTLED,
	ACCOUNT_STALLED,
	ACCOUNT_VOLUNTARY,
	ACCOUNT_INVOLUNTARY,
	ACCOUNT_READ_BYTES,
	ACCOUNT_WRITE_BYTES,
	ACCOUNT_USER_TIME,
	ACCOUNT_SYSTEM_TIME,
	ACCOUNT_DURATION,
	ACCOUNT_RSS_GAINED,
	ACCOUNT_RSS_LOST,
	ACCOUNT_COUNT
};

#define ACCOUNT_BIT(account) (1U << (account))

/* Time off the CPU, which passes for a task that never runs too. */
#define ACCOUNTS_WAITING                                                                           \
	(ACCOUNT_BIT(ACCOUNT_QUEUED) | ACCOUNT_BIT(ACCOUNT_BLOCKED) |                              \
	 ACCOUNT_BIT(ACCOUNT_THROTTLED) | ACCOUNT_BIT(ACCOUNT_STALLED))
#define ACCOUNTS_SWITCHES (ACCOUNT_BIT(ACCOUNT_VOLUNTARY) | ACCOUNT_BIT(ACCOUNT_INVOLUNTARY))
#define ACCOUNTS_IO (ACCOUNT_BIT(ACCOUNT_READ_BYTES) | ACCOUNT_BIT(ACCOUNT_WRITE_BYTES))
#define ACCOUNTS_RSS (ACCOUNT_BIT(ACCOUNT_RSS_GAINED) | ACCOUNT_BIT(ACCOUNT_RSS_LOST))
/* Those that are read for each thread, and added up for a process. */
#define ACCOUNTS_BY_THREAD (ACCOUNTS_WAITING | ACCOUNTS_SWITCHES | ACCOUNTS_IO)

#endif
