/* The locks of flock and fcntl, as /proc lists them. */
#ifndef PMTOP_LINUX_FILE_LOCKS_H
#define PMTOP_LINUX_FILE_LOCKS_H

#include "pmtop/linux/proc_fd.h"

enum file_lock_kind {
	FILE_LOCK_FLOCK,
	FILE_LOCK_POSIX, /* it belongs to a process; the others to an open file */
	FILE_LOCK_OFD
};

struct file_lock {
	enum file_lock_kind kind;
	bool writes;
	int64_t first, last;
	bool range_unknown; /* of one that is waited for; the range is then the whole file */
	pid_t taker;	    /* it need not hold a flock any more; or not above 0 */
	struct file_id file;
};

struct file_locks {
	struct file_lock *items; /* the caller frees it */
	size_t count;
};

/* Those held through one descriptor. */
struct file_locks file_locks_of(struct descriptor at);

/* Those of every user. Reading them waits for an RCU grace period, and holds up all who lock. */
struct file_locks file_locks_of_machine(void);

/* Whether two locks on one file would exclude each other, if they had different owners. */
bool file_locks_conflict(const struct file_lock *a, const struct file_lock *b);

#endif
