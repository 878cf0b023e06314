/*
 * Splits the time of the target's threads. Running and queued time are the kernel's, and the rest
 * is shared out among the waits that the samples found.
 */
#ifndef PMTOP_SOURCES_WHY_TIME_PARTS_H
#define PMTOP_SOURCES_WHY_TIME_PARTS_H

#include "sources/why/tally.h"

struct time_part {
	struct watched_process *process;
	struct watched_thread *thread; /* NULL for those that came and went between two samples */
	struct tally_entry *entry;     /* NULL for time that no sample found */
	enum why_kind kind;
	uint64_t ns;
	size_t merged; /* if the thread is a sum of some that have gone: how many spent this time */
	uint64_t key;  /* the same for the parts of one finding; for the caller to set */
};

struct time_parts {
	struct time_part *items; /* those that are not idle; the caller frees it */
	size_t count;
	size_t threads, unseen; /* the second are those that the watch was too short for */
	uint64_t idle_ns, busy_ns;
	struct tally_entry *idle; /* the one that best shows what an idle target waits for */
};

/* `has_ended` is for a launched command whose whole run is known. */
struct time_parts time_parts_split(struct watch *watch, uint64_t span_ns, bool has_ended);

#endif
