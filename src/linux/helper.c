#include "pmtop/linux/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/privilege.h"

#define TIMEOUT_SECONDS 5
#define NOT_FOUND 127

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int latest;

/* Under the lock. */
static bool running;
static int status;
static struct rusage used;
static pid_t *forked;
static size_t forked_count;
static bool has_groups; /* some of those may lead a process group */

bool helper_is(pid_t pid)
{
	bool found = pid == latest;

	pthread_mutex_lock(&lock);

	pid_t group = has_groups ? getpgid(pid) : 0;

	for (size_t i = 0; i < forked_count; i++)
		found |= forked[i] == pid || forked[i] == group;
	pthread_mutex_unlock(&lock);
	return found;
}

static bool reap(pid_t pid, int *how)
{
	struct rusage more;

	if (wait4(pid, how, __WALL, &more) != pid)
		return false;
	timeradd(&used.ru_utime, &more.ru_utime, &used.ru_utime);
	timeradd(&used.ru_stime, &more.ru_stime, &used.ru_stime);
	used.ru_minflt += more.ru_minflt;
	used.ru_majflt += more.ru_majflt;
	used.ru_nvcsw += more.ru_nvcsw;
	used.ru_nivcsw += more.ru_nivcsw;
	used.ru_inblock += more.ru_inblock;
	used.ru_oublock += more.ru_oublock;
	return true;
}

static void reap_helper(void)
{
	running = running && !reap(latest, &status);
}

void helper_reap(pid_t pid)
{
	pthread_mutex_lock(&lock);
	if (running && pid == latest)
		reap_helper();
	else
		waitpid(pid, NULL, WNOHANG);
	pthread_mutex_unlock(&lock);
}

void helper_usage(struct rusage *all, struct rusage *helpers)
{
	pthread_mutex_lock(&lock);
	getrusage(RUSAGE_CHILDREN, all);
	*helpers = used;
	pthread_mutex_unlock(&lock);
}

static _Noreturn void start(char *const argv[], char *variable, int output)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t none;

	privilege_drop();
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(output, STDOUT_FILENO);
	dup2(null, STDIN_FILENO);
	dup2(null, STDERR_FILENO);
	putenv(variable);
	execvp(argv[0], argv);
	_exit(NOT_FOUND);
}

static int read_output(int fd, size_t limit, FILE *output)
{
	char bytes[65536];

	for (time_t end = time(NULL) + TIMEOUT_SECONDS; time(NULL) <= end;) {
		if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 100) <= 0)
			continue;

		ssize_t got = read(fd, bytes, sizeof(bytes));

		if (got <= 0 || (size_t)got > limit)
			return got > 0 ? -EFBIG : 0;
		fwrite(bytes, 1, (size_t)got, output);
		limit -= (size_t)got;
	}
	return -ETIME;
}

int helper_run(char *const argv[], char *variable, size_t limit, char **output)
{
	size_t length;
	FILE *file = xmemstream(output, &length);
	int ends[2] = { -1, -1 };

	pthread_mutex_lock(&lock);

	pid_t pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (!pid)
		start(argv, variable, ends[1]);
	latest = pid;
	running = pid > 0;
	status = 0; /* which stays if SIGCHLD is ignored */
	pthread_mutex_unlock(&lock);
	close(ends[1]);

	int result = pid < 0 ? -EIO : read_output(ends[0], limit, file);

	close(ends[0]);
	fclose(file);
	pthread_mutex_lock(&lock);
	if (result && running)
		kill(pid, SIGKILL);
	reap_helper();
	running = false;
	if (!result && status)
		result = WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND ? -ENOENT : -EIO;
	pthread_mutex_unlock(&lock);
	return result;
}

/* opendir() would allocate, and a sanitizer's close() knows of threads that the child lacks. */
static void close_all_but(int kept)
{
	struct entry {
		uint64_t inode, next;
		unsigned short length;
		unsigned char type;
		char name[];
	};
	_Alignas(struct entry) char entries[4096];
	int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof(entries))) > 0;)
		for (long at = 0; at < size;) {
			const struct entry *entry = (const void *)(entries + at);
			int fd = (int)strtol(entry->name, NULL, 10);

			if (*entry->name != '.' && fd != kept && fd != folder)
				syscall(SYS_close, fd);
			at += entry->length;
		}
	close(folder);
}

/* A child that sends no signal as it exits is hidden from a wait() without __WALL. */
pid_t helper_fork(int kept)
{
	sigset_t all;

	pthread_mutex_lock(&lock);

	pid_t pid = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);

	if (!pid) {
		sigfillset(&all);
		sigprocmask(SIG_SETMASK, &all, NULL);
		/* The listing needs a free descriptor. */
		syscall(SYS_close, kept == STDIN_FILENO ? STDOUT_FILENO : STDIN_FILENO);
		close_all_but(kept);
		return 0;
	}
	if (pid < 0)
		pid = -errno;
	else
		APPEND(forked, forked_count, pid);
	pthread_mutex_unlock(&lock);
	return pid;
}

/* An exec would end the child's hiding from wait(), so the program is a child of the child. */
pid_t helper_run_self(char *const argv[], int channel)
{
	pthread_mutex_lock(&lock);
	has_groups = true;
	pthread_mutex_unlock(&lock);

	pid_t pid = helper_fork(channel);

	if (pid)
		return pid;
	setpgid(0, 0);
	if (syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L)) {
		syscall(SYS_wait4, -1L, NULL, (long)__WALL, NULL);
		syscall(SYS_exit_group, 0L);
	}
	dup2(channel, STDIN_FILENO);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		execv("/proc/self/exe", argv);
	_exit(NOT_FOUND);
}

void helper_end(pid_t pid, bool waits)
{
	pthread_mutex_lock(&lock);
	kill(pid, SIGKILL);
	for (size_t i = 0; waits && i < forked_count; i++)
		if (forked[i] == pid && reap(pid, NULL))
			forked[i] = forked[--forked_count];
	pthread_mutex_unlock(&lock);
}
