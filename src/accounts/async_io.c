#include "pmtop/accounts/async_io.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/sys/proc_thread.h"
#include "pmtop/sys/pseudofile.h"

#define DISKSTATS_MAX ((size_t)1 << 20)
#define IN_FLIGHT_FIELD 11

static bool has_requests(char *line)
{
	char *rest, *field = strtok_r(line, " ", &rest);

	for (int i = 0; field && i < IN_FLIGHT_FIELD; i++)
		field = strtok_r(NULL, " ", &rest);
	return field && *field != '0';
}

static bool disks_are_busy(void)
{
	char *text = xresize(NULL, 1, DISKSTATS_MAX), *rest = text;
	bool busy = false;

	pseudofile_read("/proc/diskstats", text, DISKSTATS_MAX);
	while (rest && !busy)
		busy = has_requests(strsep(&rest, "\n"));
	free(text);
	return busy;
}

static uint64_t bytes_submitted(pid_t pid, pid_t tid)
{
	struct thread_totals totals = { 0 };

	proc_thread_io(pid, tid, &totals);
	return totals.read_bytes + totals.write_bytes;
}

enum stall async_io_judge(struct async_io *self, pid_t pid, pid_t tid, bool only_disks)
{
	struct async_io before = *self;

	self->process_bytes = bytes_submitted(pid, 0);
	self->sampled = true;
	if (before.sampled && self->process_bytes == before.process_bytes) {
		self->settled = self->settled || !self->process_bytes || !disks_are_busy();
		return self->settled ? STALL_NO : STALL_UNKNOWN;
	}
	self->thread_bytes = bytes_submitted(pid, tid);
	self->settled = !self->process_bytes || !disks_are_busy();
	if (!before.sampled)
		return self->settled ? STALL_NO : STALL_UNKNOWN;
	/* What another thread submitted may complete in any thread. */
	return only_disks && !self->settled && self->thread_bytes != before.thread_bytes
		       ? STALL_YES
		       : STALL_UNKNOWN;
}
