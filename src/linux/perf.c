#include "pmtop/linux/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/kept_files.h"
#include "pmtop/linux/privilege.h"

static int result_or_errno(long result)
{
	return result < 0 ? -errno : (int)result;
}

int perf_open(const union perf_attr *attr, pid_t tid, int cpu, int leader)
{
	union perf_attr sized = *attr;

	/* The kernel accepts a larger struct than it knows, as long as the extra bytes are zero. */
	sized.fields.size = offsetof(union perf_attr, filter);
	if (*sized.uprobe_path)
		sized.fields.config1 = (uintptr_t)sized.uprobe_path;
	privilege_raise();

	long fd = syscall(SYS_perf_event_open, &sized, tid, cpu, leader,
			  PERF_FLAG_FD_CLOEXEC | (attr->of_cgroup ? PERF_FLAG_PID_CGROUP : 0));

	privilege_lower();
	if (fd >= 0)
		kept_files_make_way((int)fd);
	if (fd >= 0 && *attr->filter && ioctl((int)fd, PERF_EVENT_IOC_SET_FILTER, attr->filter)) {
		close((int)fd);
		return -EBADMSG;
	}
	return result_or_errno(fd);
}

int perf_read(int fd, uint64_t *words, size_t count)
{
	ssize_t got = read(fd, words, count * sizeof(*words));

	return got < 0 ? -errno : (int)((size_t)got / sizeof(*words));
}

int perf_enable(int fd)
{
	return result_or_errno(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
}

int perf_disable(int fd)
{
	return result_or_errno(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
}

void perf_close(int fd)
{
	close_if_open(&fd);
}

int perf_id(int fd, uint64_t *id)
{
	/* musl's ioctl() takes an int, which this request doesn't fit. */
	return result_or_errno((int)syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, id));
}

int perf_redirect(int fd, int ring_fd)
{
	return result_or_errno(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd));
}

int perf_set_period(int fd, uint64_t period)
{
	return result_or_errno(ioctl(fd, PERF_EVENT_IOC_PERIOD, &period));
}

int perf_map(int fd, size_t data_size, void **map)
{
	privilege_raise();
	*map = mmap(NULL, (size_t)getpagesize() + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    0);
	privilege_lower();
	return *map == MAP_FAILED ? -errno : 0;
}

void perf_unmap(void *map, size_t data_size)
{
	munmap(map, (size_t)getpagesize() + data_size);
}
