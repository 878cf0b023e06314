#include "pmtop/linux/kernel_stack.h"

#include <string.h>

#include "linux/proc_file.h"
#include "pmtop/linux/proc_thread.h"

/* A line is like: [<0>] futex_wait+0x69/0x110 */
void kernel_stack_read(pid_t pid, pid_t tid, struct kernel_stack *stack)
{
	char *rest = stack->text, *name;

	stack->count = 0;
	if (proc_file_read(pid, tid, "stack", stack->text, sizeof(stack->text), NULL))
		*rest = '\0';
	while (stack->count < KERNEL_STACK_MAX && (name = strstr(rest, ">] ")) &&
	       (rest = strpbrk(name, "+\n"))) {
		if (*rest == '+')
			stack->functions[stack->count++] = name + strlen(">] ");
		*rest++ = '\0';
	}
	if (!stack->count && !proc_thread_wchan(pid, tid, stack->text, sizeof(stack->text)) &&
	    *stack->text)
		stack->functions[stack->count++] = stack->text;
}
