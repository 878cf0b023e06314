/*
 * A thread that awaits completions sleeps in one way whether or not any I/O is in flight, and the
 * kernel doesn't say how much a process has. So this goes by the bytes that were submitted, and by
 * the requests that the machine's disks have.
 */
#ifndef PMTOP_SOURCES_ACCOUNTS_ASYNC_IO_H
#define PMTOP_SOURCES_ACCOUNTS_ASYNC_IO_H

#include <sys/types.h>

#include "pmtop/base/util.h"
#include "sources/accounts/stall.h"

/* What the last sample of one thread found. Zero-initialize it. */
struct async_io {
	uint64_t thread_bytes, process_bytes, timeslices;
	uint64_t due; /* until then, it is taken to await what it submitted */
	bool sampled;
	bool settled; /* nothing that the process had submitted was in flight */
};

/* `only_disks` is false for io_uring, in which a thread as often awaits sockets. */
enum stall async_io_judge(struct async_io *self, pid_t pid, pid_t tid, bool only_disks);

#endif
