/* Whether a sleeping thread has work that it is kept from. See ACTIVITY_STALLED. */
#ifndef PMTOP_SOURCES_ACCOUNTS_STALL_H
#define PMTOP_SOURCES_ACCOUNTS_STALL_H

enum stall {
	STALL_NO,
	STALL_YES,
	STALL_UNKNOWN, /* an idle thread and a stalled one would look the same */
	STALL_DENIED,  /* what would tell may not be read */
	STALL_COUNT
};

#endif
