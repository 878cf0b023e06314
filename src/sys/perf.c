#include "pmtop/sys/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int outcome(long result)
{
	return result < 0 ? -errno : (int)result;
}

int perf_open(const union perf_attr *attr, pid_t tid, int cpu, int leader)
{
	union perf_attr sized = *attr;

	/* A kernel accepts a longer attribute than it knows while the excess is zero. */
	sized.fields.size = sizeof(sized);
	return outcome(
		syscall(SYS_perf_event_open, &sized, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC));
}

int perf_read(int fd, uint64_t *words, size_t count)
{
	ssize_t got = read(fd, words, count * sizeof(*words));

	return got < 0 ? -errno : (int)((size_t)got / sizeof(*words));
}

int perf_enable(int fd)
{
	return outcome(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
}

void perf_close(int fd)
{
	if (fd >= 0)
		close(fd);
}
