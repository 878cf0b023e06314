/*
 * sleepers [KIND]: a thread in each kind of wait, or only in those whose names start with KIND.
 * A name says whether the wait is idle, stuck, or could be either. Prints "ready" when all sleep.
 * It builds with musl-gcc, which has no headers of Linux.
 */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FUTEX_WAIT_PRIVATE 128
#define IORING_ENTER_GETEVENTS 1
#define CONDITIONS 8

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, recursive, robust, inheriting;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, reading = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t first;
static struct timespec far;
static FILE *stream;
static char file[32];

static struct queue {
	pthread_mutex_t mutex;
	pthread_cond_t work;
} queues[CONDITIONS];

static void on_mutex(void *mutex)
{
	pthread_mutex_lock(mutex);
}

static void on_timed_mutex(void *mutex)
{
	pthread_mutex_timedlock(mutex, &far);
}

static void on_reading(void *lock)
{
	pthread_rwlock_rdlock(lock);
}

static void on_writing(void *lock)
{
	pthread_rwlock_wrlock(lock);
}

static void on_stream(void *place)
{
	fputc('x', *(FILE **)place);
}

static void on_file_lock(void *path)
{
	flock(open(path, O_RDONLY), LOCK_EX);
}

/* Every other queue has a time limit, on the clock that Java and C++ use. */
static void on_condition(void *argument)
{
	struct queue *queue = argument;
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	if ((queue - queues) % 2 == 0)
		pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&queue->work, &attributes);
	pthread_mutex_lock(&queue->mutex);
	for (;;) {
		if ((queue - queues) % 2 == 0)
			pthread_cond_timedwait(&queue->work, &queue->mutex, &far);
		else
			pthread_cond_wait(&queue->work, &queue->mutex);
	}
}

static void on_semaphore(void *shared)
{
	sem_t *semaphore = mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	sem_init(semaphore, shared != NULL, 0);
	sem_wait(semaphore);
}

static void on_join(void *thread)
{
	pthread_join(*(pthread_t *)thread, NULL);
}

static void on_own_futex(void *word)
{
	syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, *(int *)word, NULL);
}

static void on_descriptor(void *of_socket)
{
	int fds[2];
	char byte;

	if ((of_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, fds) : pipe(fds)) ||
	    read(fds[0], &byte, 1))
		exit(1);
}

static void on_poll(void *nothing)
{
	poll(nothing, 0, -1);
}

static void on_timer(void *nothing)
{
	nanosleep(&(struct timespec){ 3600, 0 }, nothing);
}

/* These two return where the kernel lacks or forbids them. */
static void on_aio(void *no_limit)
{
	unsigned long context = 0, event[4];

	if (syscall(SYS_io_setup, 8, &context) == 0)
		syscall(SYS_io_getevents, context, 1, 1, event, no_limit);
}

static void on_io_uring(void *no_mask)
{
	unsigned parameters[30] = { 0 };
	long ring = syscall(SYS_io_uring_setup, 8, parameters);

	if (ring >= 0)
		syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, no_mask, 0);
}

static _Alignas(8) int own_word[4] = { 2 };

static struct sleeper {
	const char *name;
	void (*wait)(void *argument);
	void *argument;
} sleepers[] = {
	{ "idle-timer", on_timer, NULL },
	{ "idle-join", on_join, &first },
	{ "idle-cond-0", on_condition, &queues[0] },
	{ "idle-cond-1", on_condition, &queues[1] },
	{ "idle-cond-2", on_condition, &queues[2] },
	{ "idle-cond-3", on_condition, &queues[3] },
	{ "idle-cond-4", on_condition, &queues[4] },
	{ "idle-cond-5", on_condition, &queues[5] },
	{ "idle-cond-6", on_condition, &queues[6] },
	{ "idle-cond-7", on_condition, &queues[7] },
	{ "idle-semaphore", on_semaphore, NULL },
	{ "idle-shared-sem", on_semaphore, "shared" },
	{ "idle-pipe", on_descriptor, NULL },
	{ "idle-socket", on_descriptor, "socket" },
	{ "idle-poll", on_poll, NULL },
	{ "idle-aio", on_aio, NULL },
	{ "idle-io_uring", on_io_uring, NULL },
	{ "stuck-mutex", on_mutex, &plain },
	{ "stuck-timed", on_timed_mutex, &plain },
	{ "stuck-recursive", on_mutex, &recursive },
	{ "stuck-robust", on_mutex, &robust },
	{ "stuck-robust-t", on_timed_mutex, &robust },
	{ "stuck-inherit", on_mutex, &inheriting },
	{ "stuck-reader", on_reading, &written },
	{ "stuck-writer", on_writing, &written },
	{ "stuck-by-reader", on_writing, &reading },
	{ "stuck-stream", on_stream, &stream },
	{ "stuck-flock", on_file_lock, file },
	{ "either-own", on_own_futex, own_word },
};

static void *run(void *argument)
{
	const struct sleeper *sleeper = argument;

	prctl(PR_SET_NAME, sleeper->name);
	sleeper->wait(sleeper->argument);
	return NULL;
}

static void hold(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	set(&attributes, value);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutex_lock(mutex);
}

static void take_locks(void)
{
	int fd = memfd_create("lock", 0);

	pthread_mutex_lock(&plain);
	hold(&recursive, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
	hold(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
	hold(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
	pthread_rwlock_wrlock(&written);
	pthread_rwlock_rdlock(&reading);
	stream = fopen("/dev/null", "w");
	flockfile(stream);
	snprintf(file, sizeof(file), "/proc/self/fd/%d", fd);
	flock(fd, LOCK_EX);
}

static int others_are_awake(void)
{
	DIR *threads = opendir("/proc/self/task");
	int awake = 0;

	for (struct dirent *thread; (thread = readdir(threads));) {
		char path[300], state = 'S';

		snprintf(path, sizeof(path), "/proc/self/task/%s/stat", thread->d_name);

		FILE *stat = *thread->d_name == '.' ? NULL : fopen(path, "r");

		awake += stat && fscanf(stat, "%*d %*s %c", &state) == 1 && state != 'S';
		if (stat)
			fclose(stat);
	}
	closedir(threads);
	return awake > 1;
}

static void settle(void)
{
	do
		usleep(2000);
	while (others_are_awake());
}

/* In glibc 2.41, the value that a thread waits on follows the number of signals. */
static void signal_queues(void)
{
	for (int round = 0; round < CONDITIONS; round++) {
		settle();
		for (int i = round + 1; i < CONDITIONS; i++)
			pthread_cond_signal(&queues[i].work);
	}
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";
	pthread_t thread;

	far.tv_sec = time(NULL) + 3600;
	take_locks();
	for (size_t i = 0; i < sizeof(sleepers) / sizeof(*sleepers); i++)
		if (strncmp(sleepers[i].name, kind, strlen(kind)) == 0 &&
		    pthread_create(i ? &thread : &first, NULL, run, &sleepers[i]))
			return 1;
	signal_queues();
	puts("ready");
	fflush(stdout);
	pause();
	return 0;
}
