#include "pmtop/linux/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/linux/proc.h"

static const int ending[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM };
static atomic_bool has_read_ending;

/* A signal that the caller ignores, as nohup does, stays ignored. */
static void add_unless_ignored(sigset_t *set, int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
		sigaddset(set, number);
}

int signals_open(bool screen, struct error *error)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++)
		add_unless_ignored(&set, ending[i]);
	if (screen) {
		add_unless_ignored(&set, SIGTSTP);
		sigaddset(&set, SIGCONT);
		sigaddset(&set, SIGWINCH);
	}
	/* Ignore these signals: the error from the failed write gives a better message. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	pthread_sigmask(SIG_BLOCK, &set, NULL);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	if (fd < 0)
		error_fail(error, "cannot watch for signals: %s; raise ulimit -n", strerror(errno));
	return fd;
}

bool signals_read(int fd, struct signal_event *event)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return false;
	event->number = (int)info.ssi_signo;
	/* A hangup reaches only the session's leader. */
	event->from_terminal = info.ssi_code == SI_KERNEL && event->number != SIGHUP;
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++)
		if (event->number == ending[i])
			has_read_ending = true;
	return true;
}

bool signals_end_is_pending(void)
{
	sigset_t set;
	bool is_pending = false;

	sigpending(&set);
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++)
		is_pending |= sigismember(&set, ending[i]) == 1;
	return is_pending;
}

bool signals_ask_to_end(void)
{
	sigset_t set;
	siginfo_t info;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	if (sigtimedwait(&set, &info, &(struct timespec){ 0 }) == SIGINT) {
		has_read_ending = true;
		/* A launched command has had only the terminal's, so any other must be passed on.
		 */
		if (info.si_code != SI_KERNEL)
			kill(getpid(), SIGINT);
	}
	return has_read_ending || signals_end_is_pending();
}

void signals_raise(int number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, number);
	signal(number, SIG_DFL);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &one, NULL);
	pthread_sigmask(SIG_BLOCK, &one, NULL);
}

bool signals_send(pid_t pid, pid_t tid, uint64_t start_ns, int number, struct error *error)
{
	/* The handle pins one process, so the check below holds until the signal is sent. */
	AUTO_CLOSE int handle = (int)syscall(SYS_pidfd_open, pid, 0);
	int cause = handle < 0 ? errno : 0;
	struct proc_stat stat;

	if (!cause && (proc_stat(pid, tid, &stat) || stat.start_ns != start_ns))
		cause = ESRCH;
	if (!cause && syscall(SYS_pidfd_send_signal, handle, number, NULL, 0))
		cause = errno;
	if (cause == ESRCH)
		return error_fail(error, "process %d has exited; nothing was sent", pid);
	if (cause)
		return error_fail(error, "cannot signal process %d: %s; try %skill -%d %d", pid,
				  strerror(cause), advice_sudo(), number, pid);
	return true;
}
