/*
 * Waits that have no holder, so that only their waker shows who is behind them.
 *
 *   wakeups WAY        waits again and again for a child called waker, which sleeps for 20 ms first
 *   wakeups timer      waits on a semaphore that nobody posts, with a timeout
 *   wakeups given      waits on the eventfd that is its input
 *   wakeups spin N     only computes, in N threads
 *
 * A thread called waiter does the waiting. It holds a mutex that the main thread needs, so its wait
 * is not for work. The program prints "ready" and the waker's PID.
 */
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define PERIOD_NS 20000000

static struct shared {
	pthread_mutex_t mutex;
	pthread_cond_t condition;
	sem_t semaphore;
} * shared;

static int input, output, poll_set;

static void check(int good, const char *what)
{
	if (!good) {
		perror(what);
		exit(1);
	}
}

static void open_condition(void)
{
	pthread_mutexattr_t mutex;
	pthread_condattr_t condition;

	pthread_mutexattr_init(&mutex);
	pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&shared->mutex, &mutex);
	pthread_condattr_init(&condition);
	pthread_condattr_setpshared(&condition, PTHREAD_PROCESS_SHARED);
	pthread_cond_init(&shared->condition, &condition);
}

static void await_condition(void)
{
	pthread_mutex_lock(&shared->mutex);
	pthread_cond_wait(&shared->condition, &shared->mutex);
	pthread_mutex_unlock(&shared->mutex);
}

static void wake_condition(void)
{
	pthread_cond_signal(&shared->condition);
}

static void open_semaphore(void)
{
	check(!sem_init(&shared->semaphore, 1, 0), "sem_init");
}

static void await_semaphore(void)
{
	sem_wait(&shared->semaphore);
}

static void wake_semaphore(void)
{
	sem_post(&shared->semaphore);
}

static void await_timeout(void)
{
	struct timespec limit;

	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_nsec += PERIOD_NS;
	limit.tv_sec += limit.tv_nsec / 1000000000;
	limit.tv_nsec %= 1000000000;
	sem_timedwait(&shared->semaphore, &limit);
}

static void open_eventfd(void)
{
	input = output = eventfd(0, 0);
}

static void open_pipe(void)
{
	int ends[2];

	check(!pipe(ends), "pipe");
	input = ends[0];
	output = ends[1];
}

static void poll_input(void)
{
	poll_set = epoll_create1(0);
	check(!epoll_ctl(poll_set, EPOLL_CTL_ADD, input,
			 &(struct epoll_event){ .events = EPOLLIN }),
	      "epoll_ctl");
}

/* The sender is not connected, so nothing but the wake-up ties it to the receiver. */
static struct sockaddr_in address;

static void open_datagrams(void)
{
	socklen_t size = sizeof(address);

	address.sin_family = AF_INET;
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	input = socket(AF_INET, SOCK_DGRAM, 0);
	check(!bind(input, (void *)&address, size) && !getsockname(input, (void *)&address, &size),
	      "bind");
	poll_input();
}

static void wake_datagram(void)
{
	if (!output)
		output = socket(AF_INET, SOCK_DGRAM, 0);
	check(sendto(output, "x", 1, 0, (void *)&address, sizeof(address)) == 1, "sendto");
}

static void await_input(void)
{
	char bytes[sizeof(struct signalfd_siginfo)];

	check(read(input, bytes, sizeof(bytes)) > 0, "read");
}

static void wake_output(void)
{
	uint64_t one = 1;

	check(write(output, &one, sizeof(one)) > 0, "write");
}

/* As PostgreSQL's latches do it. */
static void open_signal(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGURG);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	input = signalfd(-1, &signals, 0);
	poll_input();
}

static void await_poll(void)
{
	if (epoll_wait(poll_set, &(struct epoll_event){ 0 }, 1, -1) == 1)
		await_input();
}

static void wake_signal(void)
{
	kill(getppid(), SIGURG);
}

static const struct way {
	const char *name;
	void (*open)(void), (*await)(void), (*wake)(void);
} ways[] = {
	{ "condition", open_condition, await_condition, wake_condition },
	{ "semaphore", open_semaphore, await_semaphore, wake_semaphore },
	{ "eventfd", open_eventfd, await_input, wake_output },
	{ "pipe", open_pipe, await_input, wake_output },
	{ "datagram", open_datagrams, await_poll, wake_datagram },
	{ "signal", open_signal, await_poll, wake_signal },
	{ "timer", open_semaphore, await_timeout, NULL },
	{ "given", NULL, await_input, NULL },
};

static void *spin(void *result)
{
	for (volatile unsigned i = 0;; i++)
		continue;
	return result;
}

static void announce(pid_t waker)
{
	printf("ready\n%d\n", waker);
	fflush(stdout);
}

static pid_t start_waker(const struct way *way)
{
	pid_t pid = fork();

	check(pid >= 0, "fork");
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "waker");
	for (;;) {
		usleep(PERIOD_NS / 1000);
		way->wake();
	}
}

static pthread_mutex_t needed = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken;

static void *keep_waiting(void *way)
{
	prctl(PR_SET_NAME, "waiter");
	pthread_mutex_lock(&needed);
	pthread_barrier_wait(&taken);
	for (;;)
		((const struct way *)way)->await();
	return NULL;
}

static void run(const struct way *way)
{
	if (way->open)
		way->open();

	pid_t waker = way->wake ? start_waker(way) : 0;

	pthread_barrier_init(&taken, NULL, 2);
	check(!pthread_create(&(pthread_t){ 0 }, NULL, keep_waiting, (void *)way), "thread");
	pthread_barrier_wait(&taken);
	announce(waker);
	pthread_mutex_lock(&needed);
}

int main(int count, char **words)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (count == 3 && !strcmp(words[1], "spin")) {
		for (long i = strtol(words[2], NULL, 10); i > 1; i--)
			check(!pthread_create(&(pthread_t){ 0 }, NULL, spin, NULL), "thread");
		announce(0);
		spin(NULL);
	}
	for (size_t i = 0; count == 2 && i < sizeof(ways) / sizeof(*ways); i++)
		if (!strcmp(words[1], ways[i].name))
			run(&ways[i]);
	fputs("wakeups: see its source for the ways\n", stderr);
	return 2;
}
