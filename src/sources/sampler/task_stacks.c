#include "sources/sampler/task_stacks.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* PLACEHOLDER: its owner replaces all of this. */

struct task_stacks *task_stacks_new(void)
{
	return (struct task_stacks *){ 0 };
}

void task_stacks_free(struct task_stacks *self)
{
}

struct call_stack *task_stacks_asleep(struct task_stacks *self, pid_t pid, pid_t tid,
				      const struct system_call *call)
{
	return (struct call_stack *){ 0 };
}

char *task_stacks_variable(struct task_stacks *self, pid_t pid, uint64_t address)
{
	return (char *){ 0 };
}

int task_stacks_sample(struct task_stacks *self, pid_t pid)
{
	return (int){ 0 };
}

uint64_t task_stacks_work(struct task_stacks *self, uint64_t deadline)
{
	return UINT64_MAX;
}

struct hottest_stack task_stacks_hottest(struct task_stacks *self, pid_t pid, pid_t tid,
					 uint64_t since)
{
	return (struct hottest_stack){ 0 };
}
