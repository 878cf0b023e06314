/* Decodes the ring buffer records that the profiler asks the kernel for. */
#ifndef PMTOP_PROFILE_PERF_RECORD_H
#define PMTOP_PROFILE_PERF_RECORD_H

#include "pmtop/sys/perf.h"

/* Every event has this sample_type, and sample_id_all. Some add PERF_SAMPLE_PERIOD. */
#define RECORD_SAMPLE_TYPE                                                                         \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum record_kind {
	RECORD_SAMPLE,
	RECORD_MAP,
	RECORD_EXEC,
	RECORD_RENAME,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_LOST,
	RECORD_THROTTLE
};

enum record_mode {
	MODE_USER,
	MODE_KERNEL,
	MODE_GUEST /* in a virtual machine that the task runs; the address is the guest's */
};

struct perf_record {
	enum record_kind kind;
	uint64_t time;
	pid_t pid, parent;
	enum record_mode mode;	 /* of a sample */
	uint64_t id, period;	 /* of a sample; the period is 0 where the record has none */
	uint64_t address;	 /* of a sample or a map */
	uint64_t length, offset; /* of a map */
	uint64_t inode;
	uint64_t lost;
	char *path;	  /* of a map; the caller frees it */
	char command[16]; /* after an exec or a rename */
};

/* Returns false for a record that is of no interest, or too short. */
bool perf_record_decode(const struct perf_event_header *header, struct perf_record *record);

#endif
