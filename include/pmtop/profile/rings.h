/*
 * One ring for each CPU, however many threads write to it. Each belongs to an event of pmtop's own
 * that counts nothing, so it outlives the target.
 */
#ifndef PMTOP_PROFILE_RINGS_H
#define PMTOP_PROFILE_RINGS_H

#include "pmtop/base/error.h"
#include "pmtop/profile/record.h"

struct rings {
	struct cpu_ring {
		int cpu, fd;
		void *map;
	} * items;
	size_t count;
	size_t data_size;
	bool filled;	  /* one was found full; for the caller to clear */
	uint64_t damaged; /* times that unreadable data was skipped */
};

/* Tries smaller and smaller rings before it fails. Close them either way. */
bool rings_open(struct rings *rings, struct error *error);
void rings_close(struct rings *rings);

/* Gives an event the clock and record layout of the rings. Its CPU must be its ring's too. */
void rings_conform(struct perf_event_attr *attr);

/* Waits for a watermark, the deadline, or the other descriptor, which may be -1. */
void rings_wait(const struct rings *rings, int other, uint64_t deadline);

/* Appends what has been written, unsorted. */
void rings_drain(struct rings *rings, struct record **records, size_t *count);

#endif
