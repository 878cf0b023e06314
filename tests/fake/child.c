/* The scripted kernel's launched command: the task that the fact "command PID" names. */
#include "pmtop/linux/child.h"

#include <math.h>
#include <poll.h>
#include <signal.h>

#include "pmtop/linux/signals.h"
#include "script.h"

static struct script_task *command;
static bool exit_signalled;

bool child_start(struct child *child, UNUSED char *const argv[], UNUSED enum child_output output,
		 UNUSED struct error *error)
{
	*child = (struct child){ .pid = (pid_t)script_value("command", 0), .output = -1 };
	command = script_task(child->pid);
	command->wakes = command->reaped = INFINITY;
	return true;
}

void child_await_ready(UNUSED struct child *child)
{
}

bool child_release(UNUSED struct child *child, UNUSED struct error *error)
{
	command->wakes = script_now();
	script_exec(command);
	return true;
}

bool child_poll(struct child *child)
{
	child->ended = script_now() >= command->exits;
	return child->ended;
}

bool child_usage_so_far(const struct child *child, struct child_usage *usage)
{
	bool ended = script_now() >= command->exits;

	*usage = (struct child_usage){ .cpu_ns =
					       ended ? script_family_cpu_ns(child->pid, true) : 0 };
	return ended;
}

struct child_usage child_usage_of_reaped(void)
{
	return (struct child_usage){ 0 };
}

void child_signal(UNUSED const struct child *child, UNUSED int signal_number)
{
}

void child_reap(struct child *child)
{
	child->usage.cpu_ns = script_family_cpu_ns(child->pid, true);
}

/* The linker's --wrap dictates these names. NOLINTBEGIN(bugprone-reserved-identifier) */
bool __wrap_wait_readable(int interrupt, UNUSED const int *others, UNUSED size_t count,
			  uint64_t deadline)
{
	uint64_t exit_ns = command && !exit_signalled
				   ? SCRIPT_EPOCH_NS + (uint64_t)ceil(command->exits * 1e9) + 1
				   : UINT64_MAX;

	/* From this time on the clock stands still, so that the screen can be looked at. */
	if (script_now() >= script_value("freezes", INFINITY))
		return poll(&(struct pollfd){ interrupt, POLLIN, 0 }, 1, deadline ? -1 : 0) > 0;
	script()->now_ns = MAX(script()->now_ns, MIN(deadline, exit_ns));
	return exit_ns < deadline;
}

bool __real_signals_read(int fd, struct signal_event *event);

bool __wrap_signals_read(int fd, struct signal_event *event)
{
	/* One that was left unread, such as SIGWINCH, would keep the screen's loop spinning. */
	if (__real_signals_read(fd, event))
		return true;
	*event = (struct signal_event){ .number = SIGCHLD };
	exit_signalled = true;
	return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */
