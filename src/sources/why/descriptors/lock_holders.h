/*
 * Who holds the file lock that a thread waits for. /proc/locks gives the process that took a flock,
 * which may have exited since, and none for an OFD lock. So the file's descriptors are asked first.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_LOCK_HOLDERS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_LOCK_HOLDERS_H

#include "pmtop/linux/descriptor_calls.h"
#include "sources/why/descriptors/descriptor_wait.h"
#include "sources/why/descriptors/file_owners.h"

/* Zero-initialize it, but for the first two. */
struct lock_holders {
	struct search_budget *budget;
	struct file_owners *owners;
	struct locked_file *files;
	struct file_locks of_machine;
	uint64_t of_machine_ns;
};

void lock_holders_forget(struct lock_holders *self, uint64_t unused_since_ns);

/* Fills in a zeroed wait. */
void lock_holders_find(struct lock_holders *self, const struct descriptor_call *call,
		       const struct open_file *open, struct descriptor_wait *wait);

#endif
