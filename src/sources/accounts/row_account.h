/* The accounts of one row while they are read: adds up what its threads did in the interval. */
#ifndef PMTOP_SOURCES_ACCOUNTS_ROW_ACCOUNT_H
#define PMTOP_SOURCES_ACCOUNTS_ROW_ACCOUNT_H

#include "sources/accounts/account_context.h"

struct row_account {
	const struct account_context *context;
	struct task_entry *entry;
	struct row *row;
	struct reading results[ACCOUNT_COUNT]; /* only the counts, statuses and caveats */
	struct waits *waits;
	struct throttle throttle;
	bool throttle_read;
	uint64_t threads_cpu_ns;
	uint64_t exit_user_ns, exit_system_ns;
	size_t threads;	 /* all that were read */
	size_t sleepers; /* those that slept */
	size_t on_futex; /* those of them on a futex */
	bool baseline;	 /* it is read for the first time, and is not new */
	bool brief;	 /* its details were left unread */
	bool incomplete;
	bool stall_sampled;
};

/* `accounts` has an ACCOUNT_BIT() for each. A status of higher precedence stays. */
void row_account_mark(struct row_account *self, unsigned accounts, enum status status,
		      enum caveat caveat);

void row_account_add(struct row_account *self, struct thread_account *thread,
		     const struct thread_gain *gain);

#endif
