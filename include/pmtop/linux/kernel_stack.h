/* The functions of the kernel that a thread sleeps in, without those of the scheduler. */
#ifndef PMTOP_LINUX_KERNEL_STACK_H
#define PMTOP_LINUX_KERNEL_STACK_H

#include <sys/types.h>

#define KERNEL_STACK_MAX 64

struct kernel_stack {
	const char *functions[KERNEL_STACK_MAX]; /* from the leaf outwards */
	size_t count;
	char text[8192];
};

/* Only root gets them all. Others get the leaf at most; see proc_thread_wchan(). */
void kernel_stack_read(pid_t pid, pid_t tid, struct kernel_stack *stack);

#endif
