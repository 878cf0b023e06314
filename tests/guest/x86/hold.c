/*
 * Another program that counts CPU-wide, as `perf stat -a` does. It takes COUNTERS general counters
 * on every CPU, and keeps them for SECONDS in a background process, whose PID it prints.
 *
 * usage: hold COUNTERS SECONDS [pinned]
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_HARDWARE,
					.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
					.pinned = argc > 3 };

	if (argc < 3) {
		fputs("usage: hold COUNTERS SECONDS [pinned]\n", stderr);
		return 2;
	}
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
			if (syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0) < 0) {
				perror("hold");
				return 1;
			}
		}
	}

	pid_t holder = fork();

	if (holder) {
		printf("%d\n", holder);
		return holder < 0;
	}
	close(STDOUT_FILENO);
	usleep((useconds_t)(strtod(argv[2], NULL) * 1e6));
	return 0;
}
