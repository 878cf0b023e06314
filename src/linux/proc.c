#include "pmtop/linux/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/kept_files.h"
#include "pmtop/linux/proc_thread.h"

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static int list_numbers(const char *path, struct pids *pids)
{
	DIR *directory = opendir(path);

	*pids = (struct pids){ 0 };
	if (!directory)
		return proc_file_failure();
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (isdigit((unsigned char)entry->d_name[0]))
			APPEND(pids->items, pids->count, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(directory);
	sort_array(pids->items, pids->count, sizeof(pid_t), compare_pids);
	return pids->count ? 0 : -ESRCH;
}

int proc_processes(struct pids *pids)
{
	return list_numbers("/proc", pids);
}

int proc_threads(pid_t pid, struct pids *tids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return list_numbers(path, tids);
}

uint64_t proc_start_from_ticks(uint64_t ticks)
{
	uint64_t start_ns = proc_ticks_to_ns(ticks) - clock_boot_offset();

	/* Rounding can take the first tasks to just before boot. */
	return start_ns > INT64_MAX ? 0 : start_ns;
}

uint64_t proc_round_start(uint64_t start_ns)
{
	return proc_start_from_ticks((start_ns + clock_boot_offset()) / proc_ticks_to_ns(1));
}

#define STAT_TEXT_MAX 1024

static int parse_stat(char *text, struct proc_stat *stat)
{
	/* Numbered as in proc(5). */
	enum {
		PPID = 4,
		MINFLT = 10,
		CMINFLT,
		MAJFLT,
		UTIME = 14,
		STIME,
		CUTIME,
		CSTIME,
		THREADS = 20,
		START = 22,
		RSS = 24,
		STACK = 28
	};
	uint64_t field[STACK + 1];

	char *name = strchr(text, '(');
	char *rest = strrchr(text, ')');

	if (!name || !rest || strlen(rest) < 4)
		return -EIO;
	*rest = '\0';
	text_copy(stat->name, sizeof(stat->name), name + 1);
	text_clean(stat->name);
	stat->state = rest[2];
	rest += 3;
	for (int i = PPID; i <= STACK; i++)
		field[i] = strtoull(rest, &rest, 10);
	stat->ppid = (pid_t)field[PPID];
	stat->minor_faults = field[MINFLT];
	stat->child_faults = field[CMINFLT];
	stat->child_cpu_ns = proc_ticks_to_ns(field[CUTIME] + field[CSTIME]);
	stat->child_system_ns = proc_ticks_to_ns(field[CSTIME]);
	stat->stack = field[STACK];
	stat->user_ns = proc_ticks_to_ns(field[UTIME]);
	stat->system_ns = proc_ticks_to_ns(field[STIME]);
	stat->major_faults = field[MAJFLT];
	stat->threads = (size_t)field[THREADS];
	stat->start_ns = proc_start_from_ticks(field[START]);
	stat->rss_bytes = field[RSS] * (uint64_t)getpagesize();
	return 0;
}

int proc_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
	char text[STAT_TEXT_MAX];

	*stat = (struct proc_stat){ 0 };

	int result = proc_file_read(pid, tid, "stat", text, sizeof(text), &stat->owner);

	return result ? result : parse_stat(text, stat);
}

int proc_stat_again(pid_t pid, pid_t tid, struct proc_stat *stat)
{
	char text[STAT_TEXT_MAX];

	*stat = (struct proc_stat){ 0 };

	int result = kept_file_read(pid, tid, KEPT_STAT, text, sizeof(text), &stat->owner);

	result = result ? result : parse_stat(text, stat);
	if (!result && !kept_file_read(pid, tid, KEPT_STATM, text, sizeof(text), NULL))
		stat->rss_bytes = (uint64_t)strtoull(text + strcspn(text, " "), NULL, 10) *
				  (uint64_t)getpagesize();
	return result;
}

static int sched_from_status(pid_t pid, pid_t tid, struct proc_sched *sched)
{
	struct thread_totals totals;
	int result = proc_thread_switches(pid, tid, &totals);

	sched->switches = totals.voluntary + totals.involuntary;
	return result ? result : proc_cpu_time(pid, tid, &sched->cpu_ns);
}

int proc_sched(pid_t pid, pid_t tid, struct proc_sched *sched)
{
	char text[4096];
	char *fraction;

	*sched = (struct proc_sched){ 0 };
	/* Kernels without CONFIG_SCHED_DEBUG have no such file. */
	if (kept_file_read(pid, tid, KEPT_SCHED, text, sizeof(text), NULL))
		return sched_from_status(pid, tid, sched);
	sched->cpu_ns =
		strtoull(proc_file_value(text, "\nse.sum_exec_runtime"), &fraction, 10) * NS_PER_MS;
	if (*fraction == '.')
		sched->cpu_ns += strtoull(fraction + 1, NULL, 10);
	sched->switches = proc_file_count(text, "\nnr_switches");
	sched->migrations = proc_file_count(text, "\nse.nr_migrations");
	sched->threads = (size_t)proc_file_count(text, "#threads");
	return 0;
}

pid_t proc_process_of(pid_t tid)
{
	char status[1024];

	proc_file_read(tid, 0, "status", status, sizeof(status), NULL);
	return (pid_t)proc_file_count(status, "\nTgid");
}

bool proc_has_migrations(void)
{
	return access("/proc/self/sched", R_OK) == 0;
}

int proc_cpu_time(pid_t pid, pid_t tid, uint64_t *ns)
{
	static _Thread_local pid_t own_tid;
	struct timespec used;

	/* The CPU clocks of another process's threads can't be read. */
	if (tid) {
		struct thread_totals totals;
		int result = proc_thread_schedstat(pid, tid, &totals);

		*ns = totals.cpu_ns;
		return result;
	}
	/* The kernel takes the calling thread's own tid to mean its process, so reject that. */
	if (!own_tid)
		own_tid = gettid();
	if (pid == own_tid && pid != getpid())
		return -ESRCH;
	/* This is the id that clock_getcpuclockid() returns, without its extra system call. */
	clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | 2);

	/* The vDSO can't read this clock, so skip it where libc's timespec is the kernel's. */
	if (sizeof(long) == 8 ? syscall(SYS_clock_gettime, clock, &used)
			      : clock_gettime(clock, &used))
		return errno == EINVAL ? -ESRCH : -errno;
	*ns = timespec_ns(used);
	return 0;
}

int proc_clock_open(pid_t pid, pid_t tid)
{
	char path[TASK_PATH_MAX];
	int fd = open(proc_file_path(path, pid, tid, "schedstat"), O_RDONLY | O_CLOEXEC);

	return fd < 0 ? proc_file_failure() : fd;
}

int proc_clock_read(int fd, uint64_t *ns)
{
	char text[96];
	ssize_t got = pread(fd, text, sizeof(text) - 1, 0);

	text[MAX(got, 0)] = '\0';
	*ns = strtoull(text, NULL, 10);
	return got > 0 ? 0 : -ESRCH;
}

void proc_clock_close(int fd)
{
	close_if_open(&fd);
}
