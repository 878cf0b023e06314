/*
 * waits MODE [ARGUMENT...]: workloads that wait in known ways. Each prints "ready".
 *
 *   turns            30 ms on a futex and 10 ms on a timer, in turn
 *   pool N           N idle threads, and one that waits for a mutex that is never released
 *   deadlock         two threads that wait for each other's mutex
 *   pingpong         two threads that wake each other through pipes, without end
 *   grow N           takes N MiB of memory a second
 *   write FILE N     N direct writes of 64 KiB, and exits; 0 never ends
 *   aio FILE         direct reads without end, each submitted and then awaited
 */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BLOCK (64 << 10)

static char **arguments;
static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

static void start(void *(*body)(void *), void *argument, const char *name)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, argument))
		exit(1);
	pthread_setname_np(thread, name);
}

/* The asm statements keep the calls from being tail calls. */
__attribute__((noinline)) static void on_futex(void)
{
	static int word;

	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 0, 30000000 });
	__asm__ volatile("");
}

__attribute__((noinline)) static void on_timer(void)
{
	usleep(10000);
	__asm__ volatile("");
}

static void turns(void)
{
	for (ready();; on_timer())
		on_futex();
}

static void *idle(void *unused)
{
	for (int fd = epoll_create1(0);;)
		epoll_wait(fd, &(struct epoll_event){ 0 }, 1, -1);
	return unused;
}

static void *lock_both(void *unused)
{
	pthread_mutex_lock(&mutexes[1]);
	pthread_mutex_lock(&mutexes[0]);
	return unused;
}

static void pool(void)
{
	pthread_mutex_lock(&mutexes[0]);
	for (long i = strtol(arguments[0], NULL, 10); i; i--)
		start(idle, NULL, "idle");
	start(lock_both, NULL, "held-up");
	usleep(50000);
	ready();
	idle(NULL);
}

static void deadlock(void)
{
	pthread_mutex_lock(&mutexes[0]);
	start(lock_both, NULL, "held-up");
	while (!pthread_mutex_trylock(&mutexes[1])) {
		pthread_mutex_unlock(&mutexes[1]);
		usleep(1000);
	}
	ready();
	pthread_mutex_lock(&mutexes[1]);
}

static void *echo(void *pipes)
{
	for (char byte; read(((int *)pipes)[0], &byte, 1) == 1;)
		if (write(((int *)pipes)[3], &byte, 1) != 1)
			break;
	return NULL;
}

static void pingpong(void)
{
	static int pipes[4];

	if (pipe(pipes) || pipe(pipes + 2))
		exit(1);
	start(echo, pipes, "echo");
	ready();
	for (char byte = 0; write(pipes[1], &byte, 1) == 1 && read(pipes[2], &byte, 1) == 1;)
		continue;
}

static void grow(void)
{
	size_t step = (size_t)strtol(arguments[0], NULL, 10) * (1 << 20) / 64;
	struct timespec due;

	clock_gettime(CLOCK_MONOTONIC, &due);
	for (ready();; clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL)) {
		if (mmap(NULL, step, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			 0) == MAP_FAILED)
			exit(1);
		due.tv_nsec += 1000000000 / 64;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
	}
}

static void write_directly(void)
{
	static char block[BLOCK] __attribute__((aligned(4096)));
	int fd = open(arguments[0], O_WRONLY | O_CREAT | O_DIRECT, 0600);
	long count = strtol(arguments[1], NULL, 10);

	ready();
	for (long i = 0; !count || i < count; i++)
		if (pwrite(fd, block, BLOCK, 0) != BLOCK)
			exit(1);
}

static void read_asynchronously(void)
{
	static char block[BLOCK] __attribute__((aligned(4096)));
	struct iocb request = { .aio_fildes = open(arguments[0], O_RDONLY | O_DIRECT),
				.aio_buf = (size_t)block,
				.aio_nbytes = BLOCK };
	aio_context_t context = 0;

	if (syscall(SYS_io_setup, 1, &context))
		exit(1);
	ready();
	while (syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }) == 1)
		syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){ 0 }, NULL);
	exit(1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "turns", turns },
		      { "pool", pool },
		      { "deadlock", deadlock },
		      { "pingpong", pingpong },
		      { "grow", grow },
		      { "write", write_directly },
		      { "aio", read_asynchronously } };

	arguments = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	fputs("waits: unknown mode\n", stderr);
	return 2;
}
