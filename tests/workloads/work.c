/*
 * work MODE [NUMBER...]: workloads of known size. Those that run until killed print "ready".
 *
 *   faults RATE THREADS  RATE page faults a second, over THREADS lasting threads
 *   churn RATE           the same, from threads that live about a millisecond
 *   family RATE RATE     a parent at the first rate; on SIGUSR1 it forks a child at the second
 *   burst N              sleeps, and makes N page faults at each SIGUSR1
 *   last N               sleeps, makes N page faults at SIGUSR1, and exits
 *   touch N              makes N page faults and exits
 *   naps RATE THREADS    RATE context switches a second in each of THREADS threads
 *   stalls THREADS       wakes four times a second. At SIGUSR1, that many sleeping threads wait
 *                        for a mutex; with 0 it does so itself, and wakes just as often
 *   sockets N            holds N sockets. Its child awaits an answer on one more
 *   spin                 stays on the CPU
 *   reuse PID            starts a sleeper with that id, and waits for it
 *   one-busy N           one busy thread among sleepers, one of which bursts as above
 *   births RATE          starts RATE processes a second, each to live 0.1 s
 *   threads N            starts N threads, one after the other
 *   timed N MODE         at SIGUSR1, prints the seconds for N of spawn, threads, pingpong
 *                        (between threads) or forked-pingpong (between processes)
 *   loaded ID            succeeds if that BPF program is loaded
 *   spawn N [COMMAND...] starts N processes, one after the other
 *   split THREADS ROUNDS 75% in one function and 25% in another; 0 rounds never end
 *   later THREADS        starts such threads at SIGUSR1
 *   time, jit            spin in the vdso, or in generated code
 *   plugin FILE FUNCTION calls into a library that it loads at SIGUSR1
 *   calls N              N getppid system calls
 *   hop N M              N instructions on CPU 0, then M on CPU 1
 *   confine COMMAND...   runs a command with perf_event_open refused, as Docker does
 *   exec-leader, exec-thread, exec-new-thread, leader-exits, leader-exits-exec
 *                        at SIGUSR1, that thread calls exec or the leader exits; then as `steps`
 *   steps                makes 6,000 page faults, 14,000 more at SIGUSR1, and exits at the next
 *   zombies N            starts N processes that make 256 page faults, and doesn't reap them
 *   share N              N processes that map the same 32 MiB
 *   chase N              N steps that miss the caches and the branch predictor
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "uneven.h"

#define KNOWN_LOOP_NO_MAIN
#include <dlfcn.h>
#include <linux/bpf.h>
#include <linux/sched.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "known-loop.c" /* NOLINT(bugprone-suspicious-include) */

#define REGION_PAGES 256
#define TICKS_PER_S 500

static long first, second;
static char **arguments;

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

static char *new_region(void)
{
	size_t size = REGION_PAGES * (size_t)getpagesize();
	char *region = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (region == MAP_FAILED)
		exit(1);
	madvise(region, size, MADV_NOHUGEPAGE);
	return region;
}

__attribute__((noinline)) static void touch_pages(char *region, long count)
{
	long page = getpagesize();

	for (long done = 0; done < count; done++) {
		((volatile char *)region)[done % REGION_PAGES * page] = 1;
		if (done % REGION_PAGES == REGION_PAGES - 1 || done == count - 1)
			madvise(region, (size_t)(REGION_PAGES * page), MADV_DONTNEED);
	}
}

/* Missed ticks are made up for, so the long-run rate is exact. */
static void await_tick(struct timespec *due, long per_second)
{
	if (!due->tv_sec)
		clock_gettime(CLOCK_MONOTONIC, due);
	due->tv_nsec += 1000000000 / per_second;
	due->tv_sec += due->tv_nsec / 1000000000;
	due->tv_nsec %= 1000000000;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

static void *fault_steadily(void *rate)
{
	char *region = new_region();

	for (struct timespec due = { 0 };; await_tick(&due, TICKS_PER_S))
		touch_pages(region, *(long *)rate / TICKS_PER_S);
	return NULL;
}

static void *nap(void *rate)
{
	for (struct timespec due = { 0 };;)
		await_tick(&due, *(long *)rate);
	return NULL;
}

static pthread_t start(void *(*body)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	if (pthread_create(&thread, &attributes, body, argument))
		exit(1);
	return thread;
}

static void run_threads(void *(*body)(void *), long count)
{
	for (long i = 0; i < count; i++)
		start(body, &first);
	ready();
	for (;;)
		pause();
}

static void await_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	ready();
	while (sigwaitinfo(&set, NULL) < 0)
		continue;
}

static void faults(void)
{
	first /= second;
	run_threads(fault_steadily, second);
}

static void naps(void)
{
	run_threads(nap, second);
}

static void *fault_once(void *region)
{
	touch_pages(region, first / TICKS_PER_S);
	return NULL;
}

static void churn(void)
{
	char *region = new_region();

	ready();
	for (struct timespec due = { 0 };; await_tick(&due, TICKS_PER_S))
		pthread_join(start(fault_once, region), NULL);
}

static void family(void)
{
	await_signal();
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		first = second;
	}
	fault_steadily(&first);
}

static void burst(void)
{
	for (char *region = new_region();; touch_pages(region, first))
		await_signal();
}

static void touch(void)
{
	touch_pages(new_region(), first);
}

static void last(void)
{
	await_signal();
	touch();
}

static void chase(void)
{
	const uint32_t size = 1 << 28;
	volatile char *memory = memset(malloc(size), 1, size);
	uint32_t random = 1;

	for (long i = 0; i < first; i++) {
		random = random * 1664525 + 1013904223;
		if (random >> 31)
			memory[random % size]++;
	}
	free((void *)memory);
}

static void calls(void)
{
	for (long i = 0; i < first; i++)
		syscall(SYS_getppid);
}

static void move_to(long cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		exit(1);
}

static void hop(void)
{
	move_to(0);
	known_loop((uint64_t)first / KNOWN_LOOP_INSNS);
	move_to(1);
	known_loop((uint64_t)second / KNOWN_LOOP_INSNS);
}

static void confine(void)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, program }))
		execvp(arguments[0], arguments);
	exit(1);
}

/* Each step waits for a product, as the speed of an empty loop varies with its address. */
static inline __attribute__((always_inline)) void burn(long count)
{
	unsigned long value = 3;

	for (long i = 0; i < count; i += 2) {
		__asm__ volatile("" : "+r"(value));
		value *= value;
	}
}

/* Both run the same loop at the same alignment, so only their iteration counts differ. */
__attribute__((noinline, aligned(64))) static void three_quarters(long count)
{
	burn(count);
	__asm__ volatile("nop"); /* or the compiler would make the two one */
}

__attribute__((noinline, aligned(64))) static void one_quarter(long count)
{
	burn(count);
}

static void *split_work(void *unused)
{
	/* With one seed, all threads would be sampled at the same places. */
	unsigned state = (unsigned)gettid();

	for (long round = 0; !second || round < second; round++) {
		long count = uneven_count(&state);

		three_quarters(3 * count);
		one_quarter(count);
	}
	return unused;
}

static void split(void)
{
	pthread_t *threads = calloc((size_t)first, sizeof(*threads));

	for (long i = 0; i < first; i++)
		threads[i] = start(split_work, NULL);
	if (!second)
		ready();
	for (long i = 0; i < first; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void later(void)
{
	await_signal();
	second = 0;
	run_threads(split_work, first);
}

static void tell_time(void)
{
	ready();
	for (struct timespec now;;)
		clock_getres(CLOCK_MONOTONIC, &now);
}

/* Runs a copy of spin_forever from anonymous memory, and names it as a JIT would. */
static void jit(void)
{
#if defined(__x86_64__)
	static const unsigned char spin_forever[] = { 0xeb, 0xfe };
#else
	static const unsigned char spin_forever[] = { 0, 0, 0, 0x14 };
#endif
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	fprintf(map, "garbage\n%lx 10 old\nzz 1 x\n%lx 10 LazyCompile:*hot \033[2J\n12", (long)code,
		(long)code);
	fclose(map);
	memcpy(code, spin_forever, sizeof(spin_forever));
	__builtin___clear_cache(code, code + sizeof(spin_forever));
	ready();
	((void (*)(void))code)();
}

/* At SIGUSR1, loads a library and calls a function of it. */
static void plugin(void)
{
	await_signal();
	((void (*)(void))dlsym(dlopen(arguments[0], RTLD_NOW), arguments[1]))();
}

static void spawn(void)
{
	for (long i = 0; i < first; i++) {
		if (fork() == 0) {
			if (arguments[1])
				execv(arguments[1], arguments + 1);
			_exit(0);
		}
		wait(NULL);
	}
}

static void loaded(void)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_id = (__u32)first;
	exit(syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &attr, sizeof(attr)) < 0);
}

static void spin(void)
{
	ready();
	for (;;)
		__asm__ volatile("");
}

static void *burst_thread(void *unused)
{
	burst();
	return unused;
}

static void *sleep_thread(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void one_busy(void)
{
	static long rate = 100;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	for (int i = 0; i < 5; i++)
		start(sleep_thread, NULL);
	start(burst_thread, NULL);
	nap(&rate);
}

static void reuse(void)
{
	pid_t wanted = (pid_t)first;
	struct clone_args request = { .exit_signal = SIGCHLD,
				      .set_tid = (uintptr_t)&wanted,
				      .set_tid_size = 1 };

	/* Start times are in ticks of 10 ms. */
	usleep(20000);

	long child = syscall(SYS_clone3, &request, sizeof(request));

	if (child == 0)
		await_signal();
	wait(NULL);
}

static void births(void)
{
	signal(SIGCHLD, SIG_IGN);
	ready();
	for (struct timespec due = { 0 };; await_tick(&due, first)) {
		if (fork() == 0) {
			usleep(100000);
			_exit(0);
		}
	}
}

static void *nothing(void *unused)
{
	return unused;
}

static void threads(void)
{
	for (long i = 0; i < first; i++)
		pthread_join(start(nothing, NULL), NULL);
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static int gate[2];
static volatile sig_atomic_t stalling;

static void open_gate(int signal)
{
	close(gate[1]);
	stalling = signal;
}

static void *stall_after_gate(void *unused)
{
	for (char byte; read(gate[0], &byte, 1);)
		continue;
	pthread_mutex_lock(&held);
	return unused;
}

static void stalls(void)
{
	const long period_ns = 250000000;

	if (pipe(gate))
		exit(1);
	pthread_mutex_lock(&held);
	/* The process's clock keeps the time of a thread that has gone. */
	pthread_join(start(nothing, NULL), NULL);
	for (long i = 0; i < first; i++)
		start(stall_after_gate, NULL);
	signal(SIGUSR1, open_gate);
	ready();
	for (struct timespec due;;) {
		clock_gettime(CLOCK_REALTIME, &due);
		due.tv_sec += (due.tv_nsec + period_ns) / 1000000000;
		due.tv_nsec = (due.tv_nsec + period_ns) % 1000000000;
		if (stalling && !first)
			pthread_mutex_timedlock(&held, &due);
		else
			clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &due, NULL);
	}
}

/* It is reset when it closes, so that it leaves nothing in TIME_WAIT. */
static int connect_to(const struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
		       sizeof(struct linger)) ||
	    connect(fd, (const struct sockaddr *)address, sizeof(*address)))
		exit(1);
	return fd;
}

/* Half of them are TCP, and half are Unix sockets. */
static void sockets(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), pair[2];
	char byte = 0;

	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }))
		exit(1);
	if (!fork()) {
		int fd = connect_to(&address);

		close(listener);
		_exit(write(fd, &byte, 1) != 1 || read(fd, &byte, 1) != 1);
	}
	if (read(accept(listener, NULL, NULL), &byte, 1) != 1)
		exit(1);
	for (long i = 0; i < first; i += 4) {
		connect_to(&address);
		if (accept(listener, NULL, NULL) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
			exit(1);
	}
	ready();
	pause();
}

static void *echo(void *pipes)
{
	char byte;

	while (read(((int *)pipes)[0], &byte, 1) == 1 && write(((int *)pipes)[3], &byte, 1) == 1)
		continue;
	return NULL;
}

static void bounce(bool forks)
{
	static int pipes[4];
	char byte = 0;

	if (pipe(pipes) || pipe(pipes + 2))
		exit(1);
	if (!forks) {
		start(echo, pipes);
	} else if (!fork()) {
		close(pipes[1]);
		echo(pipes);
		_exit(0);
	}
	for (long i = 0; i < first; i++)
		if (write(pipes[1], &byte, 1) != 1 || read(pipes[2], &byte, 1) != 1)
			exit(1);
}

static void pingpong(void)
{
	bounce(false);
}

static void forked_pingpong(void)
{
	bounce(true);
}

static void timed(void)
{
	void (*body)(void) = *arguments[1] == 'p'   ? pingpong
			     : *arguments[1] == 'f' ? forked_pingpong
			     : *arguments[1] == 't' ? threads
						    : spawn;
	struct timespec from, to;

	arguments[1] = NULL;
	await_signal();
	clock_gettime(CLOCK_MONOTONIC, &from);
	body();
	clock_gettime(CLOCK_MONOTONIC, &to);
	printf("%f\n",
	       (double)(to.tv_sec - from.tv_sec) + (double)(to.tv_nsec - from.tv_nsec) / 1e9);
}

static void step_and_wait(char *region, int count)
{
	struct timespec due = { 0 };

	for (int i = 0; i < count; i++, await_tick(&due, 100))
		touch_pages(region, 200);
	await_signal();
}

static void *take_steps(void *unused)
{
	char *region = new_region();

	step_and_wait(region, 30);
	step_and_wait(region, 70);
	exit(0);
	return unused;
}

static void steps(void)
{
	take_steps(NULL);
}

static void *exec_steps(void *unused)
{
	execl(arguments[-2], "work", "steps", NULL);
	return unused;
}

static void *exec_at_signal(void *unused)
{
	await_signal();
	return exec_steps(unused);
}

static void *exec_soon(void *unused)
{
	usleep(400000);
	return exec_steps(unused);
}

static void exec_leader(void)
{
	exec_at_signal(NULL);
}

static void exec_thread(void)
{
	sigset_t set;

	/* The leader's clock is then well ahead of the other thread's. */
	touch_pages(new_region(), 10000);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	pthread_join(start(exec_at_signal, NULL), NULL);
}

static void exec_new_thread(void)
{
	await_signal();
	pthread_join(start(exec_steps, NULL), NULL);
}

static void leader_exits(void)
{
	await_signal();
	start(take_steps, NULL);
	pthread_exit(NULL);
}

static void leader_exits_exec(void)
{
	await_signal();
	start(exec_soon, NULL);
	pthread_exit(NULL);
}

static void zombies(void)
{
	for (long i = 0; i < first; i++, usleep(2000)) {
		if (fork() == 0) {
			prctl(PR_SET_NAME, "job");
			touch_pages(new_region(), 256);
			_exit(0);
		}
	}
	usleep(300000);
}

static void share(void)
{
	const size_t size = 32 << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	for (long i = 1; i < first && fork(); i++)
		continue;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	memset(memory, 1, size);
	ready();
	for (;;)
		usleep(20000);
}

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	{ "faults", faults },
	{ "churn", churn },
	{ "family", family },
	{ "burst", burst },
	{ "last", last },
	{ "touch", touch },
	{ "naps", naps },
	{ "stalls", stalls },
	{ "sockets", sockets },
	{ "spin", spin },
	{ "reuse", reuse },
	{ "one-busy", one_busy },
	{ "births", births },
	{ "threads", threads },
	{ "timed", timed },
	{ "loaded", loaded },
	{ "spawn", spawn },
	{ "split", split },
	{ "later", later },
	{ "time", tell_time },
	{ "jit", jit },
	{ "plugin", plugin },
	{ "calls", calls },
	{ "hop", hop },
	{ "confine", confine },
	{ "chase", chase },
	{ "steps", steps },
	{ "exec-leader", exec_leader },
	{ "exec-thread", exec_thread },
	{ "exec-new-thread", exec_new_thread },
	{ "leader-exits", leader_exits },
	{ "leader-exits-exec", leader_exits_exec },
	{ "zombies", zombies },
	{ "share", share },

};

int main(int argc, char **argv)
{
	arguments = argv + 2;
	first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	second = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	fputs("work: unknown mode\n", stderr);
	return 2;
}
