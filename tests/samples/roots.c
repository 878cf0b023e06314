/*
 * roots SHAPE spin|sleep: spins for 40 ms of CPU time in leaf(), or says "ready" and sleeps there,
 * below a stack that no one copy can hold.
 */
#define _GNU_SOURCE 1 /* NOLINT(bugprone-reserved-identifier) */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline, used))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define OTHER_STACK_SIZE (256 << 10)

static volatile sig_atomic_t done, handled;
static int sleeps;
static char other_stack[OTHER_STACK_SIZE] __attribute__((aligned(16)));

static void finish(int signal)
{
	done = signal;
}

static void after_cpu_time(int timer, long microseconds)
{
	setitimer(timer, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);
}

/* Compilers give it no frame, whatever the flags. */
OWN_FRAME static void spin(const volatile sig_atomic_t *until)
{
	while (!*until)
		continue;
}

OWN_FRAME static void leaf(void)
{
	if (sleeps && write(STDOUT_FILENO, "ready\n", 6) > 0)
		pause();
	after_cpu_time(ITIMER_VIRTUAL, 40000);
	spin(&done);
	KEEP(0);
}

OWN_FRAME static void large(void)
{
	char buffer[65536];

	memset(buffer, 1, sizeof(buffer));
	leaf();
	KEEP(buffer);
}

OWN_FRAME static void untouched(void)
{
	char buffer[24576];

	KEEP(buffer);
	leaf();
	KEEP(buffer);
}

OWN_FRAME static void descend(int depth)
{
	char buffer[1000];

	memset(buffer, 1, sizeof(buffer));
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
	KEEP(buffer);
}

OWN_FRAME static void handler(int signal)
{
	leaf();
	handled = signal;
}

OWN_FRAME static void interrupted(void)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = OTHER_STACK_SIZE }, NULL);
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	after_cpu_time(ITIMER_PROF, 10000);
	spin(&handled);
	KEEP(0);
}

/* As libraries do that grow a stack, or run coroutines. */
void on_stack(void (*function)(void), char *top);
#ifdef __aarch64__
__asm__(".text; .type on_stack, %function; on_stack: .cfi_startproc\n"
	"stp x29, x30, [sp, -16]!; mov x29, sp\n"
	".cfi_def_cfa x29, 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
	"mov sp, x1; blr x0; mov sp, x29; ldp x29, x30, [sp], 16; ret\n"
	".cfi_endproc; .size on_stack, . - on_stack");
#else
__asm__(".text; .type on_stack, @function; on_stack: .cfi_startproc\n"
	"push %rbp; mov %rsp, %rbp; .cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16\n"
	"mov %rsi, %rsp; call *%rdi; leave; ret\n"
	".cfi_endproc; .size on_stack, . - on_stack");
#endif

#ifdef __GLIBC__
OWN_FRAME static void in_context(void)
{
	static ucontext_t back, coroutine;

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = OTHER_STACK_SIZE };
	coroutine.uc_link = &back;
	makecontext(&coroutine, leaf, 0);
	swapcontext(&back, &coroutine);
	KEEP(0);
}
#endif

/* What looks like a chain of frame pointers is in the register of one that keeps none. */
void with_decoy(void (*function)(void), void *record);
#ifdef __aarch64__
__asm__(".text; .type with_decoy, %function; with_decoy: .cfi_startproc\n"
	"stp x30, x29, [sp, -16]!; sub sp, sp, 65536\n"
	".cfi_def_cfa sp, 65552; .cfi_offset x30, -16; .cfi_offset x29, -8\n"
	"mov x29, x1; blr x0; add sp, sp, 65536; ldp x30, x29, [sp], 16; ret\n"
	".cfi_endproc; .size with_decoy, . - with_decoy");
#else
__asm__(".text; .type with_decoy, @function; with_decoy: .cfi_startproc\n"
	"push %rbp; sub $65536, %rsp; .cfi_def_cfa %rsp, 65552; .cfi_offset %rbp, -16\n"
	"mov %rsi, %rbp; call *%rdi; add $65536, %rsp; pop %rbp; ret\n"
	".cfi_endproc; .size with_decoy, . - with_decoy");
#endif

OWN_FRAME static void *return_address(void)
{
	KEEP(0);
	return __builtin_return_address(0);
}

OWN_FRAME static void bystander(void **record)
{
	record[1] = return_address();
}

OWN_FRAME static void outer(const char *shape)
{
	void *record[2] = { 0 };

	bystander(record);
	if (strcmp(shape, "large") == 0)
		large();
	else if (strcmp(shape, "untouched") == 0)
		untouched();
	else if (strcmp(shape, "sigaltstack") == 0)
		interrupted();
	else if (strcmp(shape, "switched") == 0)
		on_stack(leaf, other_stack + OTHER_STACK_SIZE);
	else if (strcmp(shape, "decoy") == 0)
		with_decoy(leaf, record);
#ifdef __GLIBC__
	else if (strcmp(shape, "context") == 0)
		in_context();
#endif
	else
		descend((int)strtol(shape, NULL, 10));
	KEEP(record);
}

int main(int count, char **words)
{
	if (count != 3)
		return 2;
	sleeps = strcmp(words[2], "sleep") == 0;
	signal(SIGVTALRM, finish);
	outer(words[1]);
	return 0;
}
