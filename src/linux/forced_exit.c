#include "pmtop/linux/forced_exit.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "pmtop/linux/signals.h"

#define CHECKS 15
#define CHECK_EVERY_NS (100 * NS_PER_MS)

static int waiting_signals;
static const struct child *_Atomic command;
static void (*tidy_up)(void);

static bool is_left_waiting(struct pollfd *watched)
{
	for (int i = 0; i < CHECKS; i++) {
		nanosleep(&(struct timespec){ .tv_nsec = CHECK_EVERY_NS }, NULL);
		if (poll(watched, 1, 0) <= 0)
			return false;
	}
	return true;
}

static void *watch(UNUSED void *unused)
{
	struct pollfd watched = { waiting_signals, POLLIN, 0 };
	struct signal_event event;

	while (poll(&watched, 1, -1) <= 0 || !is_left_waiting(&watched) ||
	       !signals_read(waiting_signals, &event))
		continue;

	const struct child *child = command;

	if (child && (!event.from_terminal || child->own_session))
		child_signal(child, event.number);
	if (tidy_up)
		tidy_up();
	signals_raise(event.number);
	/* The first process of a PID namespace survives that. */
	_exit(128 + event.number);
}

void forced_exit_start(const struct child *child, void (*tidy)(void))
{
	sigset_t ending;
	pthread_t thread;

	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	sigaddset(&ending, SIGINT);
	waiting_signals = signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);
	command = child;
	tidy_up = tidy;
	if (waiting_signals >= 0 && pthread_create(&thread, NULL, watch, NULL) == 0)
		pthread_detach(thread);
}

void forced_exit_forget_child(void)
{
	command = NULL;
}

void forced_exit_schedule(int number)
{
	forced_exit_forget_child();
	kill(getpid(), number);
}
