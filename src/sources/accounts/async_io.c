#include "sources/accounts/async_io.h"

#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_thread.h"
#include "pmtop/linux/pseudofile.h"

#define DISKSTATS_MAX ((size_t)1 << 20)
#define IN_FLIGHT_FIELD 11

/* After this long, the requests in flight are as likely to be those of other processes. */
#define REQUEST_MAX_NS NS_PER_S

static bool has_requests(char *line)
{
	char *rest, *field = strtok_r(line, " ", &rest);

	for (int i = 0; field && i < IN_FLIGHT_FIELD; i++)
		field = strtok_r(NULL, " ", &rest);
	return field && *field != '0';
}

static bool disks_are_busy(void)
{
	AUTO_FREE char *text = xresize(NULL, 1, DISKSTATS_MAX);
	char *rest = text;
	bool busy = false;

	pseudofile_read("/proc/diskstats", text, DISKSTATS_MAX);
	while (rest && !busy)
		busy = has_requests(strsep(&rest, "\n"));
	return busy;
}

static uint64_t bytes_submitted(pid_t pid, pid_t tid)
{
	struct thread_totals totals = { 0 };

	proc_thread_io(pid, tid, &totals);
	return totals.read_bytes + totals.write_bytes;
}

/* Whether the thread has slept ever since it submitted I/O, and that was not long ago. */
static bool awaits_own_request(struct async_io *self, pid_t pid, pid_t tid, bool first)
{
	struct thread_totals now = { 0 };
	uint64_t bytes = bytes_submitted(pid, tid);

	proc_thread_schedstat(pid, tid, &now);
	if (!first && bytes != self->thread_bytes)
		self->due = clock_now() + REQUEST_MAX_NS;
	else if (now.timeslices != self->timeslices)
		self->due = 0;
	self->thread_bytes = bytes;
	self->timeslices = now.timeslices;
	return clock_now() < self->due;
}

enum stall async_io_judge(struct async_io *self, pid_t pid, pid_t tid, bool only_disks)
{
	uint64_t bytes = bytes_submitted(pid, 0);
	bool first = !self->sampled, submitted = !first && bytes != self->process_bytes;

	self->sampled = true;
	self->process_bytes = bytes;
	if (self->settled && !submitted)
		return STALL_NO;
	self->settled = !bytes || !disks_are_busy();
	if (only_disks && awaits_own_request(self, pid, tid, first) && !self->settled)
		return STALL_YES;
	/* What another thread submitted may complete in any thread. */
	return submitted || !self->settled ? STALL_UNKNOWN : STALL_NO;
}
