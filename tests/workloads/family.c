/*
 * family LOG SETUID_COPY STEP...: does the same work in the ways that counters and accounts can
 * miss. Each process appends "CPU_NS FAULTS" to LOG as it ends, from the kernel's own account.
 *
 * A step is a letter and the number of units of work:
 *
 *   w  in this process         t  in as many short threads    f  in as many short forks
 *   e  after an exec           s  in a child, after an exec of the setuid copy
 *   S  after such an exec      o  in an orphan                z  in a child that stays a zombie
 *   u  in a child that the kernel reaps, as SIGCHLD is ignored
 *   p  none: prints "ready", and waits for the end of its input
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNIT_NS 1000000L
#define UNIT_PAGES 100

static char **arguments;

static long cpu_ns(clockid_t clock)
{
	struct timespec used;

	clock_gettime(clock, &used);
	return used.tv_sec * 1000000000L + used.tv_nsec;
}

static void *work(void *units)
{
	size_t page = (size_t)getpagesize();

	for (long unit = 0; unit < *(long *)units; unit++) {
		long end = cpu_ns(CLOCK_THREAD_CPUTIME_ID) + UNIT_NS;
		char *pages = mmap(NULL, UNIT_PAGES * page, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (size_t i = 0; i < UNIT_PAGES; i++)
			pages[i * page] = 1;
		munmap(pages, UNIT_PAGES * page);
		while (cpu_ns(CLOCK_THREAD_CPUTIME_ID) < end)
			for (int i = 0; i < 20000; i++)
				__asm__ volatile("");
	}
	return NULL;
}

static _Noreturn void finish(void)
{
	struct rusage used;

	getrusage(RUSAGE_SELF, &used);
	dprintf(open(arguments[1], O_WRONLY | O_APPEND), "%ld %ld\n",
		cpu_ns(CLOCK_PROCESS_CPUTIME_ID), used.ru_minflt + used.ru_majflt);
	_exit(0);
}

/* Runs the steps from this one on, which becomes plain work. */
static _Noreturn void exec_from(const char *program, char **step)
{
	**step = 'w';
	step[-1] = arguments[2];
	step[-2] = arguments[1];
	step[-3] = arguments[0];
	execv(program, step - 3);
	_exit(1);
}

/* A process's files close before it is a zombie, and it can be preempted in between. */
static void await_zombie(pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd < 0)
		return;
	poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	close(fd);
}

/* Returns once the work is done, whoever reaps the child. */
static void work_in_child(char **step, long units)
{
	int ends[2];
	bool unwaited = **step == 'o' || **step == 'z';
	pid_t worker = 0;

	if (pipe(ends))
		exit(1);
	signal(SIGCHLD, **step == 'u' ? SIG_IGN : SIG_DFL);

	pid_t child = fork();

	if (!child) {
		step[1] = NULL;
		if (**step == 's')
			exec_from(arguments[2], step);
		if (**step == 'o' && fork())
			finish();
		work(&units);
		if (unwaited && write(ends[1], &(pid_t){ getpid() }, sizeof(pid_t)) < 0)
			_exit(1);
		finish();
	}
	close(ends[1]);
	while (read(ends[0], &worker, sizeof(worker)) > 0)
		continue;
	close(ends[0]);
	if (**step != 'z')
		waitpid(child, NULL, 0);
	if (unwaited)
		await_zombie(worker);
}

static void take_step(char **step)
{
	long units = strtol(*step + 1, NULL, 10), one = 1;
	pthread_t thread;

	switch (**step) {
	case 'w':
		work(&units);
		break;
	case 't':
		while (units-- && !pthread_create(&thread, NULL, work, &one))
			pthread_join(thread, NULL);
		break;
	case 'f':
		while (units--)
			work_in_child(step, 1);
		break;
	case 'e':
	case 'S':
		exec_from(**step == 'e' ? "/proc/self/exe" : arguments[2], step);
	case 'p':
		dprintf(STDOUT_FILENO, "ready\n");
		while (getchar() != EOF)
			continue;
		break;
	default:
		work_in_child(step, units);
	}
}

int main(int argc, char **argv)
{
	if (argc < 4) {
		fputs("family: too few arguments\n", stderr);
		return 2;
	}
	arguments = argv;
	for (char **step = argv + 3; *step; step++)
		take_step(step);
	finish();
}
