/* The perf_event system calls. Failures are negative errno values. */
#ifndef PMTOP_LINUX_PERF_H
#define PMTOP_LINUX_PERF_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "pmtop/base/util.h"

#define PERF_FILTER_MAX 256
#define PERF_PATH_MAX 512

/* A perf_event_attr with room for config3, which the headers of Linux before 6.3 lack. */
union perf_attr {
	struct perf_event_attr fields;
	/* The headers of Linux before 5.13 lack this flag. */
	struct {
		unsigned char
			before_flags[offsetof(struct perf_event_attr, read_format) + sizeof(__u64)];
		__u64 earlier_flags : 35, inherit_thread : 1;
	};
	struct {
		unsigned char before[128];
		__u64 config3;
		/* The kernel does not see the rest. */
		char filter[PERF_FILTER_MAX]; /* of a tracepoint, or "". It is set after opening */
		char uprobe_path[PERF_PATH_MAX]; /* or "". config1 is made to point to it */
		bool of_cgroup; /* a descriptor of the cgroup's folder is given in place of a tid */
	};
};

#define PERF_ATTR_ZERO                                                                             \
	{                                                                                          \
		.before = { 0 }, .config3 = 0                                                      \
	}

/*
 * Returns a close-on-exec descriptor, or -EBADMSG if the filter is refused. A tid of 0 is the
 * caller; -1 means any thread or any CPU.
 */
int perf_open(const union perf_attr *attr, pid_t tid, int cpu, int leader);

/* Returns how many words were read. */
int perf_read(int fd, uint64_t *words, size_t count);

int perf_enable(int fd);
int perf_disable(int fd);
void perf_close(int fd);

/* PERF_FORMAT_LOST, from Linux 6.0. */
#define PERF_FORMAT_LOST_RECORDS (1U << 4)

int perf_id(int fd, uint64_t *id);
int perf_redirect(int fd, int ring_fd);

/* For an event that was opened with a frequency, `period` is the new frequency in hertz. */
int perf_set_period(int fd, uint64_t period);

/* Maps an event's ring buffer: a header page, followed by `data_size` bytes of data. */
int perf_map(int fd, size_t data_size, void **map);
void perf_unmap(void *map, size_t data_size);

static inline bool perf_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

#endif
