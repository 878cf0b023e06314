#include "sources/why/running_counts.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* PLACEHOLDER: its owner replaces all of this. */

struct running_counts *running_counts_new(const struct request *request)
{
	return (struct running_counts *){ 0 };
}

void running_counts_free(struct running_counts *self)
{
}

struct layout *running_counts_layout(const struct running_counts *self)
{
	return (struct layout *){ 0 };
}

void running_counts_watch(struct running_counts *self, pid_t pid)
{
}

struct row *running_counts_read(struct running_counts *self, pid_t pid, uint64_t since)
{
	return (struct row *){ 0 };
}
