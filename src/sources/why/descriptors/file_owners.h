/*
 * Which processes have a file open. The kernel keeps no such list, so this is an index of all of
 * /proc/PID/fd. A process is read again only if it has run, and an owner is checked before it is
 * given out.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_FILE_OWNERS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_FILE_OWNERS_H

#include "pmtop/linux/proc_fd.h"
#include "sources/why/descriptors/search_budget.h"

struct owners {
	struct descriptor *items; /* in order of PID; the caller frees it */
	size_t count;
	bool settled; /* every process has been read since the file was first asked about */
};

bool owners_include(const struct owners *owners, pid_t pid);

struct file_owners;

struct file_owners *file_owners_new(struct search_budget *budget);
void file_owners_free(struct file_owners *self);
void file_owners_forget(struct file_owners *self, uint64_t unused_since_ns);

/* Up to `limit` descriptors that have any of that access. pmtop's own are among them. */
struct owners file_owners_find(struct file_owners *self, struct file_id id, unsigned access,
			       size_t limit);

/* Says that a new owner is expected, so that the next search is not settled by an old reading. */
void file_owners_doubt(struct file_owners *self, struct file_id id);

/* A process's descriptors, until the next call. NULL if they have not been read yet. */
const struct listed_fd *file_owners_files(struct file_owners *self, pid_t pid, size_t *count);

/* Why no owner was found: of enum why_gap. `user` is the file's, or (uid_t)-1. */
unsigned file_owners_gap(const struct file_owners *self, uid_t user);

#endif
