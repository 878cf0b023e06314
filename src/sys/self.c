#include "pmtop/sys/self.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local cpu_set_t home_cpus;

uid_t self_uid(void)
{
	return geteuid();
}

bool self_capable(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[capability / 32].effective >> capability % 32 & 1;
}

size_t self_raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	getrlimit(RLIMIT_NOFILE, &limit);
	return (size_t)MIN(limit.rlim_cur, INT32_MAX);
}

uint64_t self_locked_memory_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return MIN(limit.rlim_cur, INT64_MAX);
}

bool self_pin(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET((size_t)cpu, &one);
	return sched_getaffinity(0, sizeof(home_cpus), &home_cpus) == 0 &&
	       sched_setaffinity(0, sizeof(one), &one) == 0;
}

void self_unpin(void)
{
	sched_setaffinity(0, sizeof(home_cpus), &home_cpus);
}
