#include "pmtop/linux/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/helper.h"
#include "pmtop/linux/privilege.h"

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct child_usage usage_of(const struct rusage *used)
{
	const uint64_t block_bytes = 512;

	return (struct child_usage){
		.cpu_ns = timeval_ns(used->ru_utime) + timeval_ns(used->ru_stime),
		.user_ns = timeval_ns(used->ru_utime),
		.minor_faults = (uint64_t)used->ru_minflt,
		.major_faults = (uint64_t)used->ru_majflt,
		.voluntary = (uint64_t)used->ru_nvcsw,
		.involuntary = (uint64_t)used->ru_nivcsw,
		.read_bytes = (uint64_t)used->ru_inblock * block_bytes,
		.write_bytes = (uint64_t)used->ru_oublock * block_bytes,
		.peak_rss_bytes = (uint64_t)used->ru_maxrss << 10,
	};
}

/* Adds or subtracts each sum. The peak is no sum, and only ever rises. */
static struct child_usage combine(struct child_usage a, uint64_t (*operation)(uint64_t, uint64_t),
				  struct child_usage b)
{
	return (struct child_usage){
		.cpu_ns = operation(a.cpu_ns, b.cpu_ns),
		.user_ns = operation(a.user_ns, b.user_ns),
		.minor_faults = operation(a.minor_faults, b.minor_faults),
		.major_faults = operation(a.major_faults, b.major_faults),
		.voluntary = operation(a.voluntary, b.voluntary),
		.involuntary = operation(a.involuntary, b.involuntary),
		.read_bytes = operation(a.read_bytes, b.read_bytes),
		.write_bytes = operation(a.write_bytes, b.write_bytes),
		.peak_rss_bytes = MAX(a.peak_rss_bytes, b.peak_rss_bytes),
	};
}

struct child_usage child_usage_of_reaped(void)
{
	struct rusage all, helpers;

	helper_usage(&all, &helpers);
	return combine(usage_of(&all), subtract_capped, usage_of(&helpers));
}

static const int changed_signals[] = { SIGCHLD, SIGPIPE, SIGXFSZ };

/* What pmtop changes for itself, as it was before. */
static struct {
	bool known;
	sigset_t mask;
	struct sigaction actions[ARRAY_SIZE(changed_signals)];
	struct rlimit descriptors;
} original;

static void note_original_state(void)
{
	if (original.known)
		return;
	original.known = true;
	pthread_sigmask(SIG_BLOCK, NULL, &original.mask);
	for (size_t i = 0; i < ARRAY_SIZE(changed_signals); i++)
		sigaction(changed_signals[i], NULL, &original.actions[i]);
	getrlimit(RLIMIT_NOFILE, &original.descriptors);
}

static void restore_original_state(void)
{
	setrlimit(RLIMIT_NOFILE, &original.descriptors);
	for (size_t i = 0; i < ARRAY_SIZE(changed_signals); i++)
		sigaction(changed_signals[i], &original.actions[i], NULL);
	pthread_sigmask(SIG_SETMASK, &original.mask, NULL);
}

static void redirect(enum child_output output, int capture)
{
	if (output == CHILD_OUTPUT_TO_STDERR)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (output == CHILD_OUTPUT_DISCARDED) {
		int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			dup2(null, fd);
	}
	if (output != CHILD_OUTPUT_CAPTURED)
		return;
	setsid();
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(capture, STDOUT_FILENO);
	dup2(capture, STDERR_FILENO);
}

static _Noreturn void await_release(char *const argv[], int channel)
{
	char go;

	send(channel, "", 1, MSG_NOSIGNAL);
	if (read(channel, &go, 1) != 1)
		_exit(125);
	execvp(argv[0], argv);

	int cause = errno;

	send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(cause == ENOENT ? 127 : 126);
}

static bool has_children(void)
{
	siginfo_t info;

	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool child_start(struct child *child, char *const argv[], enum child_output output,
		 struct error *error)
{
	bool captured = output == CHILD_OUTPUT_CAPTURED;
	int channel[2], capture[2] = { -1, -1 };

	note_original_state();
	*child = (struct child){ .name = argv[0],
				 .own_session = captured,
				 .follows_orphans = has_children(),
				 .earlier = child_usage_of_reaped() };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) ||
	    (captured && pipe2(capture, O_CLOEXEC)) || (child->pid = fork()) < 0)
		return error_fail(error, "cannot start %s: %s; check ulimit -u and ulimit -n",
				  argv[0], strerror(errno));
	if (child->pid == 0) {
		privilege_drop();
		close(channel[0]);
		redirect(output, capture[1]);
		restore_original_state();
		await_release(argv, channel[1]);
	}
	/* pmtop adopts the orphans, so that it can still tell that they belong to the tree. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	/* Where SIGCHLD is ignored, the kernel throws the exit status away. */
	signal(SIGCHLD, SIG_DFL);
	close(channel[1]);
	child->channel = channel[0];
	child->output = capture[0];
	if (captured) {
		close(capture[1]);
		fcntl(child->output, F_SETFL, O_NONBLOCK);
	}
	return true;
}

void child_await_ready(struct child *child)
{
	char ready;

	while (!child->ready)
		child->ready = read(child->channel, &ready, 1) >= 0 || errno != EINTR;
}

bool child_release(struct child *child, struct error *error)
{
	int cause;

	child_await_ready(child);
	send(child->channel, "", 1, MSG_NOSIGNAL);

	bool failed = read(child->channel, &cause, sizeof(cause)) == sizeof(cause);

	close(child->channel);
	child->channel = -1;
	if (!failed)
		return true;
	child_reap(child);
	if (cause == ENOENT)
		return error_fail(error, "%s: command not found; check its spelling and PATH",
				  child->name);
	return error_fail(error, "cannot run %s: %s; check that it is an executable file",
			  child->name, strerror(cause));
}

static void note_end(struct child *child, const siginfo_t *info)
{
	child->ended = true;
	child->status = info->si_code == CLD_EXITED ? info->si_status : 128 + info->si_status;
}

bool child_poll(struct child *child)
{
	while (!child->ended) {
		siginfo_t info = { 0 };

		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
			break;
		if (info.si_pid == child->pid)
			note_end(child, &info);
		else
			helper_reap(info.si_pid);
	}
	return child->ended;
}

bool child_usage_so_far(const struct child *child, struct child_usage *usage)
{
	siginfo_t info = { 0 };
	struct rusage used;

	*usage = child->follows_orphans
			 ? (struct child_usage){ 0 }
			 : combine(child_usage_of_reaped(), subtract_capped, child->earlier);
	/* Only the system call gives the usage of a zombie without reaping it. */
	if (syscall(SYS_waitid, P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT, &used))
		return child->reaped;
	if (info.si_pid)
		*usage = combine(*usage, add_capped, usage_of(&used));
	return info.si_pid;
}

void child_signal(const struct child *child, int signal_number)
{
	if (!child->reaped)
		kill(child->own_session ? -child->pid : child->pid, signal_number);
}

void child_reap(struct child *child)
{
	siginfo_t info = { 0 };
	struct rusage used;
	pid_t orphan;

	close_if_open(&child->channel);
	child->channel = -1;
	if (!child->reaped && waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT) == 0)
		note_end(child, &info);
	child->reaped = true;
	if (!info.si_pid || wait4(child->pid, NULL, WNOHANG, &used) <= 0)
		return;
	child->usage = usage_of(&used);

	uint64_t peak_rss_bytes = child->usage.peak_rss_bytes;

	while ((orphan = wait4(-1, NULL, WNOHANG, &used)) > 0)
		peak_rss_bytes = MAX(peak_rss_bytes, usage_of(&used).peak_rss_bytes);
	child->left_orphans = orphan == 0;
	if (child->follows_orphans)
		return;
	child->usage = combine(child_usage_of_reaped(), subtract_capped, child->earlier);
	/* The kernel's peak is over all commands so far. */
	child->usage.peak_rss_bytes = peak_rss_bytes;
}
