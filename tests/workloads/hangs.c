/*
 * hangs PLACE...: has a thread sleep or run for ever at each place, the last in the main thread.
 * The places are in the table at the end. It prints "ready" once the threads have been started.
 *
 * Tests find lines by the comments that end them.
 */
#include <alloca.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* After a call, it keeps that from being a tail call. */
#define KEEP(pointer) ({ __asm__ volatile("" : : "r"(pointer) : "memory"); })

static int pipes[2];
static volatile size_t room_size = 16;
static volatile int choice = 3;

static struct {
	char name[40];
	pthread_mutex_t lock;
} accounts = { "accounts", PTHREAD_MUTEX_INITIALIZER };

static pthread_mutex_t journal_lock, *heap_lock;

FRAME static void await_byte(void)
{
	char byte;

	KEEP(read(pipes[0], &byte, 1)); /* the read */
}

FRAME static void in_read(void)
{
	await_byte(); /* the call of await_byte */
	KEEP(0);
}

FRAME static void in_sleep(void)
{
	for (;;)
		sleep(1000); /* the sleep */
}

FRAME static void in_poll(void)
{
	KEEP(poll(NULL, 0, -1));
}

FRAME static void take(pthread_mutex_t *mutex)
{
	KEEP(pthread_mutex_lock(mutex));
}

FRAME static void in_member(void)
{
	take(&accounts.lock);
	KEEP(0);
}

FRAME static void in_variable(void)
{
	take(&journal_lock);
	KEEP(0);
}

FRAME static void in_heap(void)
{
	take(heap_lock);
	KEEP(0);
}

FRAME static void in_library(void)
{
	KEEP(fputs("never\n", stderr));
}

FRAME static void in_condition(void)
{
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	KEEP(pthread_cond_wait(&never, &mutex));
}

FRAME static void descend(int depth)
{
	char room[400];

	if (depth)
		descend(depth - 1);
	else
		await_byte();
	KEEP(room);
}

FRAME static void in_depth(void)
{
	descend(100);
	KEEP(0);
}

/* These call read() themselves, so that no callee saves their frame pointers. */
FRAME static void in_large_frame(void)
{
	char room[40000];

	KEEP(read(pipes[0], room, 1));
}

FRAME static void in_aligned_frame(void)
{
	char room[64] __attribute__((aligned(64)));

	KEEP(read(pipes[0], room, 1));
}

FRAME static void in_switch(void)
{
	for (char room[64];;) {
		switch (choice) {
		case 0:
			KEEP(getpid());
			break;
		case 1:
			KEEP(getppid());
			break;
		case 2:
			KEEP(getuid());
			break;
		case 3:
			KEEP(read(pipes[0], room, 1));
			break;
		case 4:
			KEEP(getgid());
			break;
		case 5:
			KEEP(geteuid());
			break;
		}
	}
}

FRAME static void with_room(size_t size)
{
	KEEP(read(pipes[0], alloca(room_size + size), size > 0));
}

static void (*volatile with_room_pointer)(size_t) = with_room;

FRAME static void earlier(int depth)
{
	char room[64];

	if (depth)
		earlier(depth - 1);
	else
		with_room(0);
	KEEP(room);
}

/* The room is full of the frames of a call that has ended, and that led to the same function. */
FRAME static void over_old_frames(void)
{
	earlier(8);
	with_room(4096);
	KEEP(0);
}

FRAME static void over_old_frames_by_pointer(void)
{
	earlier(8);
	with_room_pointer(4096);
	KEEP(0);
}

FRAME static void handle(int number)
{
	char byte;

	KEEP(read(pipes[0], &byte, number > 0));
}

FRAME static void in_handler(void)
{
	signal(SIGUSR1, handle);
	KEEP(raise(SIGUSR1));
}

FRAME static int compare(const void *a, const void *b)
{
	await_byte();
	return a != b;
}

FRAME static void in_callback(void)
{
	int numbers[2] = { 0 };

	qsort(numbers, 2, sizeof(*numbers), compare);
	KEEP(numbers);
}

/* Nobody serves the fault. musl's compiler sees no headers of the kernel's, hence the numbers. */
FRAME static void in_fault(void)
{
	volatile char *page = mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned long long api[3] = { 0xaa }, range[4] = { (size_t)page, 1 << 16, 1 };
	int fd = (int)syscall(SYS_userfaultfd, 1);

	if (fd < 0 || ioctl(fd, _IOWR(0xaa, 0x3f, api), api) ||
	    ioctl(fd, _IOWR(0xaa, 0, range), range))
		exit(77);
	KEEP(*page); /* the fault */
}

static void *go_to(void *name);

/* Starts a thread whose stack ends where shared memory begins, of which no page is there yet. */
FRAME static void below_shared(void)
{
	size_t size = 1 << 20;
	char *stack =
		mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;

	KEEP(mmap(stack + size, size, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, size);
	if (!pthread_create(&thread, &attributes, go_to, "in_sleep"))
		pthread_join(thread, NULL);
}

FRAME static void count(void)
{
	/* clang-format off */
	for (volatile int i = 0; i < 1000; i++) continue;
	for (volatile int i = 0; i < 100000; i++) continue; /* the hot line */
	/* clang-format on */
}

FRAME static void counting(void)
{
	for (;;)
		count();
}

FRAME static void copying(void)
{
	static char from[1 << 20], to[1 << 20];

	for (KEEP(from);; KEEP(to))
		memcpy(to, from, sizeof(to) - room_size); /* the copy */
}

FRAME static void zeroing(void)
{
	static char room[1 << 20];

	for (int fd = open("/dev/zero", O_RDONLY);;)
		KEEP(read(fd, room, sizeof(room))); /* the read of zeros */
}

FRAME static void napping(void)
{
	for (;;)
		usleep(10000);
}

FRAME static void dozing(void)
{
	for (;;)
		usleep(200000);
}

FRAME static void fidgeting(void)
{
	for (;;)
		usleep(200);
}

#define PLACE(name)                                                                                \
	{                                                                                          \
#name, name                                                                        \
	}

static const struct place {
	const char *name;
	void (*go)(void);
} places[] = { PLACE(in_read),
	       PLACE(in_sleep),
	       PLACE(in_poll),
	       PLACE(in_member),
	       PLACE(in_variable),
	       PLACE(in_heap),
	       PLACE(in_library),
	       PLACE(in_condition),
	       PLACE(in_depth),
	       PLACE(in_large_frame),
	       PLACE(in_aligned_frame),
	       PLACE(in_switch),
	       PLACE(over_old_frames_by_pointer),
	       PLACE(in_handler),
	       PLACE(in_callback),
	       PLACE(in_fault),
	       PLACE(below_shared),
	       PLACE(counting),
	       PLACE(copying),
	       PLACE(zeroing),
	       PLACE(napping),
	       PLACE(dozing),
	       PLACE(fidgeting) };

FRAME static void *go_to(void *name)
{
	/* Its stack can be told from the old ones only if no call in it is through a pointer. */
	if (strcmp(name, "over_old_frames") == 0)
		over_old_frames();
	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++)
		if (strcmp(name, places[i].name) == 0)
			places[i].go();
	fprintf(stdout, "hangs: no place %s\n", (char *)name);
	exit(2);
}

/* The main thread holds every lock. */
int main(int argc, char **argv)
{
	pthread_t thread;

	heap_lock = calloc(1, sizeof(pthread_mutex_t));
	if (argc < 2 || !heap_lock || pipe(pipes))
		return 2;
	pthread_mutex_lock(&accounts.lock);
	pthread_mutex_lock(&journal_lock);
	pthread_mutex_lock(heap_lock);
	flockfile(stderr);
	for (int i = 1; i < argc - 1; i++)
		if (pthread_create(&thread, NULL, go_to, argv[i]))
			return 1;
	puts("ready");
	fflush(stdout);
	KEEP(go_to(argv[argc - 1])); /* the call of go_to */
	return 0;
}
