/*
 * What the records of an off-CPU profile don't tell is taken from /proc: the threads that were
 * asleep before they had events, and the stacks of long waits whose switches had no sample.
 */
#ifndef PMTOP_SOURCES_SAMPLER_MISSED_WAITS_H
#define PMTOP_SOURCES_SAMPLER_MISSED_WAITS_H

#include "sources/sampler/attachment.h"
#include "sources/sampler/profile_builder.h"

/* Set the first two, and zero the rest. */
struct missed_waits {
	const struct attachment *attachment;
	struct profile_builder *builder;

	/* Private. */
	unsigned losses;  /* of records, after each of which every thread is looked at again */
	uint64_t last_id; /* of the events whose threads have been looked at */
	uint64_t scan_at; /* when to look for processes that have come to be in the target */
	uint64_t look_at;
};

/* Notes the threads that no record has told of. Those that wait have done so `since` then. */
void missed_waits_find(struct missed_waits *self, uint64_t since);

/* Whether missed_waits_look() may take more time now. It takes a tenth at most. */
bool missed_waits_are_due(const struct missed_waits *self);

/*
 * Call these just after the records have been handled. The second leaves nothing for later, unless
 * the searches for frames are very long.
 */
void missed_waits_look(struct missed_waits *self);
void missed_waits_complete(struct missed_waits *self, uint64_t now);

#endif
