/*
 * Plants causes for pmtop why. It prints "ready" once every thread is about to take its place.
 *
 *   chains hold LOCK HOW   "waiter" waits for a lock of that kind, while "holder" does that
 *   chains cycle N         N threads are deadlocked, and one more is behind them
 *   chains cycle-shared    two processes are, on shared mutexes
 *   chains cycle-files DIR two processes are, on file locks
 *   chains cycle-join      a holder joins the thread that waits for it
 *   chains contend N       N threads take turns in a short critical section
 *   chains let-go          a holder works while it has the lock, and sleeps when it has not
 *   chains child CALL HOW  waits for a child that does that, beside one that it doesn't wait for
 *   chains pool N          N workers have nothing to do, and two more threads tick
 *   chains bare-pool N     the same without those two
 *   chains needle N        the same, with one thread in their middle that waits for a lock
 *   chains brief           works in threads that each last for a millisecond
 *   chains duty            works for 3 ms, and sleeps for 7
 *   chains semaphore       waits for a semaphore, which another process posts after some work
 *   chains chat            two processes each wait for the other to write to a pipe
 *   chains unread          waits for a child, and doesn't read the pipe that the child has filled
 *   chains fault           touches a page that a userfaultfd never supplies
 *   chains rivals          a server's thread sleeps for each request, while another one works
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))
/* After a call, so that it is no jump and its caller stays on the stack. */
#define STAY() __asm__ volatile("")

#define CYCLE_MAX 256
#define ID_IS_PIDFD 3
#define CALL_PIDFD_OPEN 434

pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, accounts[CYCLE_MAX];
pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;

static struct shared {
	pthread_mutex_t mutexes[2];
	pthread_barrier_t barrier;
	sem_t semaphore;
} * shared;

static pthread_mutex_t *mutex = &ledger;
static const char *lock_kind, *how;
static long count;

static bool is(const char *word, const char *wanted)
{
	return !strcmp(word, wanted);
}

static void ready(void)
{
	if (write(STDOUT_FILENO, "ready\n", 6) != 6)
		exit(1);
}

static void name(const char *text)
{
	prctl(PR_SET_NAME, text);
}

static void share(unsigned parties)
{
	pthread_mutexattr_t for_mutex;
	pthread_barrierattr_t for_barrier;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	pthread_mutexattr_init(&for_mutex);
	pthread_mutexattr_setpshared(&for_mutex, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_settype(&for_mutex, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutex_init(&shared->mutexes[0], &for_mutex);
	pthread_mutex_init(&shared->mutexes[1], &for_mutex);
	pthread_barrierattr_init(&for_barrier);
	pthread_barrierattr_setpshared(&for_barrier, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->barrier, &for_barrier, parties);
	sem_init(&shared->semaphore, 1, 0);
}

static void meet(void)
{
	pthread_barrier_wait(&shared->barrier);
}

static pthread_t start(void *(*function)(void *), long argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	if (pthread_create(&thread, &attributes, function, (void *)argument))
		exit(1);
	return thread;
}

static pid_t start_process(void *(*function)(void *), long argument)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	function((void *)argument);
	_exit(0);
}

static NAMED void crunch(uint64_t turns)
{
	while (turns--)
		STAY();
}

static void crunch_for(long microseconds)
{
	struct timespec first, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &first);
	do {
		crunch(100000);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - first.tv_sec) * 1000000 + (now.tv_nsec - first.tv_nsec) / 1000 <
		 microseconds);
}

static NAMED void doze(long microseconds)
{
	nanosleep(&(struct timespec){ microseconds / 1000000, microseconds % 1000000 * 1000 },
		  NULL);
	STAY();
}

static NAMED void *await_work(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	for (;;)
		pthread_cond_wait(&queue_filled, &queue_lock);
	return unused;
}

static NAMED void linger(void)
{
	if (is(how, "runs"))
		crunch(UINT64_MAX);
	if (is(how, "stops"))
		raise(SIGSTOP);
	if (is(how, "awaits"))
		await_work(NULL);
	if (!is(how, "exits"))
		doze(1000000000);
	STAY();
}

static void *hold(void *unused)
{
	name("holder");
	if (is(lock_kind, "readers"))
		pthread_rwlock_rdlock(&catalog);
	else if (is(lock_kind, "read") || is(lock_kind, "write"))
		pthread_rwlock_wrlock(&catalog);
	else if (is(lock_kind, "stream"))
		flockfile(stderr);
	else
		pthread_mutex_lock(mutex);
	meet();
	linger();
	return unused;
}

static NAMED void *want(void *unused)
{
	struct timespec limit = { time(NULL) + 1000, 0 };

	name("waiter");
	meet();
	ready();
	if (is(lock_kind, "read"))
		pthread_rwlock_rdlock(&catalog);
	else if (is(lock_kind, "write") || is(lock_kind, "readers"))
		pthread_rwlock_wrlock(&catalog);
	else if (is(lock_kind, "stream"))
		flockfile(stderr);
	else if (is(lock_kind, "timed"))
		pthread_mutex_timedlock(mutex, &limit);
	else
		pthread_mutex_lock(mutex);
	STAY();
	return unused;
}

static void plant_holder(void)
{
	pthread_mutexattr_t attributes;

	share(2);
	pthread_mutexattr_init(&attributes);
	if (is(lock_kind, "recursive"))
		pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	if (is(lock_kind, "errorcheck") || is(lock_kind, "timed"))
		pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
	if (is(lock_kind, "robust"))
		pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	if (is(lock_kind, "inherit"))
		pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&ledger, &attributes);
	if (is(lock_kind, "shared")) {
		mutex = shared->mutexes;
		start_process(hold, 0);
	} else {
		start(hold, 0);
	}
	pthread_join(start(want, 0), NULL);
}

static NAMED void *transfer(void *argument)
{
	long own = (long)argument;

	name(own < count ? "waiter" : "waiter-behind");
	if (own < count)
		pthread_mutex_lock(&accounts[own]);
	meet();
	pthread_mutex_lock(&accounts[own < count ? (own + 1) % count : 0]);
	STAY();
	return NULL;
}

static void plant_cycle(void)
{
	share((unsigned)count + 2);
	for (long i = 0; i < count; i++)
		start(transfer, i);

	pthread_t last = start(transfer, count);

	meet();
	ready();
	pthread_join(last, NULL);
}

static void lock_file(long which)
{
	if (flock(open(which ? "one" : "other", O_RDWR | O_CREAT, 0666), LOCK_EX))
		exit(1);
}

static void *cross(void *argument)
{
	long own = (long)argument;

	name("waiter");
	for (long which = own, taken = 0; taken < 2; taken++, which = !which) {
		if (lock_kind)
			lock_file(which);
		else
			pthread_mutex_lock(&shared->mutexes[which]);
		meet();
		if (own)
			ready();
	}
	return NULL;
}

static void *contend(void *unused)
{
	name("contender");
	for (;;) {
		pthread_mutex_lock(&ledger);
		if (how)
			crunch_for(4000);
		else
			crunch(200000);
		pthread_mutex_unlock(&ledger);
		if (how)
			doze(1000);
	}
	return unused;
}

static void *be_child(void *argument)
{
	name(argument ? "awaited" : "bystander");
	if (argument) {
		ready();
		linger();
	}
	for (;;)
		doze(1000000000);
	return NULL;
}

static int be_vfork_child(void *argument)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return be_child(argument) != NULL;
}

static void plant_child(const char *call)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	siginfo_t info;

	name("waiter");
	if (is(call, "vfork")) {
		start_process(be_child, 0);
		clone(be_vfork_child, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, stack);
	}

	pid_t child = start_process(be_child, 1);

	start_process(be_child, 0);
	if (is(call, "waitid"))
		waitid(P_PID, (id_t)child, &info, WEXITED);
	else if (is(call, "pidfd"))
		waitid(ID_IS_PIDFD, (id_t)syscall(CALL_PIDFD_OPEN, child, 0), &info, WEXITED);
	else
		waitpid(is(call, "any") ? -1 : child, NULL, 0);
}

static void *tick(void *unused)
{
	for (;;)
		doze(100000);
	return unused;
}

static void *tick_on_condition(void *unused)
{
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	struct timespec limit;

	pthread_mutex_lock(&own);
	for (;;) {
		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_sec += (limit.tv_nsec + 100000000) / 1000000000;
		limit.tv_nsec = (limit.tv_nsec + 100000000) % 1000000000;
		pthread_cond_timedwait(&never, &own, &limit);
	}
	return unused;
}

static void plant_pool(bool has_needle)
{
	share(2);
	lock_kind = "normal";
	how = "sleeps";
	for (long i = 0; i < count; i++) {
		start(await_work, 0);
		if (has_needle && i == count / 2)
			start(hold, 0);
	}
	start(tick, 0);

	pthread_t last = start(tick_on_condition, 0);

	if (has_needle)
		start(want, 0);
	else
		ready();
	pthread_join(last, NULL);
}

static void *work_briefly(void *unused)
{
	crunch_for(1000);
	return unused;
}

static void *post(void *unused)
{
	name("poster");
	for (;;) {
		doze(30000);
		sem_post(&shared->semaphore);
	}
	return unused;
}

static void *listen_to(void *descriptor)
{
	char byte;

	name("waiter");
	return (void *)read((int)(long)descriptor, &byte, 1);
}

static void plant_chat(void)
{
	int there[2], back[2];

	if (pipe(there) || pipe(back))
		exit(1);

	bool is_parent = fork();

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close(there[!is_parent]);
	close(back[is_parent]);
	if (!is_parent)
		ready();
	listen_to((void *)(long)(is_parent ? back[0] : there[0]));
}

static void plant_unread(void)
{
	static char bytes[1 << 20];
	int ends[2];

	if (pipe(ends))
		exit(1);
	if (!fork()) {
		close(ends[0]);
		ready();
		_exit(write(ends[1], bytes, sizeof(bytes)) < 0);
	}
	close(ends[1]);
	wait(NULL);
}

#if __has_include(<linux/userfaultfd.h>) /* musl-gcc lacks the kernel's headers */
#include <linux/userfaultfd.h>

static void plant_fault(void)
{
	size_t size = (size_t)getpagesize();
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (size_t)page, size }, UFFDIO_REGISTER_MODE_MISSING };
	int fd = (int)syscall(SYS_userfaultfd, 0);

	if (ioctl(fd, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) ||
	    ioctl(fd, UFFDIO_REGISTER, &range))
		exit(1);
	ready();
	*(volatile char *)page = 1;
}
#else
static void plant_fault(void)
{
}
#endif

static void *grind(void *unused)
{
	name("grinder");
	crunch(UINT64_MAX);
	return unused;
}

static void *answer(void *descriptor)
{
	char byte;

	start(grind, 0);
	name("server");
	while (read((int)(long)descriptor, &byte, 1) == 1) {
		doze(30000);
		if (write((int)(long)descriptor, &byte, 1) != 1)
			break;
	}
	return NULL;
}

static void plant_rivals(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	char byte = 0;

	if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size))
		exit(1);
	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		answer((void *)(long)accept(listener, NULL, NULL));
		_exit(0);
	}
	close(listener);

	int connection = socket(AF_INET, SOCK_STREAM, 0);

	if (connect(connection, (void *)&address, size))
		exit(1);
	ready();
	while (write(connection, &byte, 1) == 1 && read(connection, &byte, 1) == 1)
		continue;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	count = argc > 2 ? atol(argv[2]) : 2;
	how = argc > 3 ? argv[3] : NULL;
	if (is(mode, "hold") && how) {
		lock_kind = argv[2];
		plant_holder();
	} else if (is(mode, "cycle") && count <= CYCLE_MAX) {
		plant_cycle();
	} else if (is(mode, "cycle-shared") || (is(mode, "cycle-files") && !chdir(argv[2]))) {
		lock_kind = argv[2];
		share(2);
		start_process(cross, 1);
		cross(NULL);
	} else if (is(mode, "cycle-join")) {
		lock_kind = "normal";
		share(1);
		pthread_mutex_lock(&ledger);
		pthread_join(start(want, 0), NULL);
	} else if (is(mode, "contend") || is(mode, "let-go")) {
		how = is(mode, "let-go") ? mode : NULL;
		for (long i = 1; i < count; i++)
			start(contend, 0);
		ready();
		contend(NULL);
	} else if (is(mode, "child") && how) {
		plant_child(argv[2]);
	} else if (is(mode, "pool") || is(mode, "needle")) {
		plant_pool(is(mode, "needle"));
	} else if (is(mode, "bare-pool")) {
		share(2);
		while (--count)
			start(await_work, 0);

		pthread_t last = start(await_work, 0);

		ready();
		pthread_join(last, NULL);
	} else if (is(mode, "brief")) {
		for (ready();;)
			pthread_join(start(work_briefly, 0), NULL);
	} else if (is(mode, "duty")) {
		for (ready();; doze(7000))
			crunch_for(3000);
	} else if (is(mode, "semaphore")) {
		share(1);
		start_process(post, 0);
		for (ready();;)
			sem_wait(&shared->semaphore);
	} else if (is(mode, "chat")) {
		plant_chat();
	} else if (is(mode, "unread")) {
		plant_unread();
	} else if (is(mode, "fault")) {
		plant_fault();
	} else if (is(mode, "rivals")) {
		plant_rivals();
	}
	return 2;
}
