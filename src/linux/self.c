#include "pmtop/linux/self.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static _Thread_local cpu_set_t saved_affinity;

uid_t self_uid(void)
{
	return geteuid();
}

bool self_capable(int capability)
{
	return privilege_has(capability);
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
	return sched_getaffinity(0, sizeof(saved_affinity), &saved_affinity) == 0 &&
	       sched_setaffinity(0, sizeof(one), &one) == 0;
}

void self_unpin(void)
{
	sched_setaffinity(0, sizeof(saved_affinity), &saved_affinity);
}

void self_exercise(void)
{
	const size_t size = 256 << 10, line = 64; /* more than any level 1 cache holds */
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	volatile char sink = 0;
	uint32_t random = 1;

	if (memory == MAP_FAILED)
		return;
#ifdef __x86_64__
	for (size_t at = 0; at < size / 64; at += line)
		__builtin_ia32_clflush(memory + at);
	__builtin_ia32_mfence();
#endif
	for (size_t at = 0; at < size; at += line) {
		random = random * 1664525 + 1013904223;
		if (random >> 31)
			sink = memory[at];
	}
	(void)sink;
	munmap(memory, size);
}
