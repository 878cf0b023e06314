#include "sources/why/descriptors.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* PLACEHOLDER: its owner replaces all of this. */

struct descriptors *descriptors_new(void)
{
	return (struct descriptors *){ 0 };
}

void descriptors_free(struct descriptors *self)
{
}

bool descriptors_explain(struct descriptors *self, pid_t pid, pid_t tid, char state,
			 const char *function, const struct system_call *call,
			 struct descriptor_wait *wait)
{
	return (bool){ 0 };
}

bool descriptors_awaits(struct descriptors *self, pid_t pid, pid_t tid,
			const struct system_call *call, uint64_t other_end)
{
	return (bool){ 0 };
}

bool descriptors_owes_answer(struct descriptors *self, pid_t pid)
{
	return (bool){ 0 };
}
