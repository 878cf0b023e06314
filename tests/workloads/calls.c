/* Makes known numbers of system calls. tests/live/test_syscalls.py says what each mode is for. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NO_SUCH_CALL 999
#define THREADS 3

static int wakeup[2];
static pthread_barrier_t start;

static void check(int holds)
{
	if (!holds) {
		perror("calls");
		exit(1);
	}
}

static void repeat(long number, long times)
{
	while (times--)
		syscall(number, -1);
}

static void say(const char *line)
{
	check(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static void await_line(void)
{
	char byte;

	check(read(STDIN_FILENO, &byte, 1) == 1);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void *call_getppid(void *times)
{
	pthread_barrier_wait(&start);
	repeat(SYS_getppid, (long)times);
	return NULL;
}

static void ignore(int number)
{
	(void)number;
}

/* The signal is pending already, so the call always ends with a restart code. */
static void be_interrupted(void)
{
	sigset_t blocked, none;

	sigemptyset(&none);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	signal(SIGUSR1, ignore);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	raise(SIGUSR1);
	sigsuspend(&none);
}

static void be_refused(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getsid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	      !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }));
	repeat(SYS_getsid, 5);
}

static void fork_children(long count)
{
	while (count--) {
		if (!fork()) {
			repeat(SYS_getpgid, 7);
			_exit(0);
		}
		wait(NULL);
	}
}

static void make_mixture(long children)
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&start, NULL, THREADS);
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, call_getppid, (void *)500);
	for (long i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	repeat(SYS_close, 250);
	fork_children(children);
	be_interrupted();
	be_refused();
}

static void *call_and_stay(void *times)
{
	call_getppid(times);
	check(write(wakeup[1], "", 1) == 1);
	for (;;)
		pause();
}

/* After a line of input, thread i makes 100 * i calls. */
static void run_threads(void)
{
	pthread_t thread;
	char byte;

	check(!pipe(wakeup));
	pthread_barrier_init(&start, NULL, THREADS + 1);
	for (long i = 1; i <= THREADS; i++)
		pthread_create(&thread, NULL, call_and_stay, (void *)(100 * i));
	say("ready\n");
	await_line();
	pthread_barrier_wait(&start);
	for (long i = 0; i < THREADS; i++)
		check(read(wakeup[0], &byte, 1) == 1);
	say("done\n");
	await_line();
}

/* Prints the seconds that its sleeps took in all. */
static void nap(long times, long milliseconds)
{
	double before = now();

	while (times--)
		clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ 0, milliseconds * 1000000 },
				NULL);
	printf("%f\n", now() - before);
}

/* On x86-64, 20 is getpid in the 32-bit table and writev in its own. */
static void make_odd_calls(void)
{
	repeat(NO_SUCH_CALL, 3);
#ifdef __x86_64__
	long number = 20;

	__asm__ volatile("int $0x80" : "+a"(number) : : "memory", "r8", "r9", "r10", "r11");
#endif
}

/* After a line of input: writes 1 MiB to one file, reads all of another, and seeks in a third. */
static void use_files(char **paths)
{
	static char block[4096];
	int out = open(paths[0], O_WRONLY | O_CREAT, 0600), in = open(paths[1], O_RDONLY),
	    skipped = open(paths[2], O_RDONLY);

	check(out >= 0 && in >= 0 && skipped >= 0 && dup(out) >= 0);
	say("ready\n");
	await_line();
	for (int i = 0; i < 256; i++)
		check(write(out, block, sizeof(block)) == sizeof(block));
	while (read(in, block, sizeof(block)) > 0)
		continue;
	lseek(skipped, 1 << 30, SEEK_SET);
	say("done\n");
	await_line();
}

static void *call_exec(void *argv)
{
	execv(*(char **)argv, argv);
	exit(1);
}

static void exec_from_thread(char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, call_exec, argv);
	pause();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "mixture") && argc == 3)
		make_mixture(atol(argv[2]));
	else if (!strcmp(mode, "threads"))
		run_threads();
	else if (!strcmp(mode, "naps") && argc == 4)
		nap(atol(argv[2]), atol(argv[3]));
	else if (!strcmp(mode, "odd"))
		make_odd_calls();
	else if (!strcmp(mode, "files") && argc == 5)
		use_files(argv + 2);
	else if (!strcmp(mode, "exec") && argc > 2)
		exec_from_thread(argv + 2);
	else
		return 2;
	return 0;
}
