#include "sources/why/descriptors/likely_owners.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/helper.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_thread.h"
#include "pmtop/model/wait_reason.h"

/* The least likely first. */
enum rank {
	RANK_PMTOP,
	RANK_WAITER,
	RANK_BYSTANDER, /* such as a shell, which waits for the child that it gave the pipe to */
	RANK_OWNER,
	RANK_REDIRECTED /* it is its standard input or output */
};

pid_t parent_of(pid_t pid)
{
	struct proc_stat stat;

	return proc_stat(pid, 0, &stat) ? 0 : stat.ppid;
}

static bool awaits_child(pid_t pid)
{
	char function[WAIT_FUNCTION_MAX];
	struct system_call call;
	struct proc_stat stat;

	if (proc_stat(pid, 0, &stat) || stat.threads > 1 || stat.state != 'S')
		return false;
	proc_thread_wchan(pid, pid, function, sizeof(function));
	if (!*function && !proc_thread_call(pid, pid, false, &call) && system_call_name(&call))
		snprintf(function, sizeof(function), "sys_%s", system_call_name(&call));
	return wait_reason_of_function(function) == WAIT_CHILD || text_ends(function, "sigsuspend");
}

static enum rank rank_of(struct descriptor owner, pid_t waiter, bool has_rivals)
{
	if (owner.pid == getpid() || helper_is(owner.pid))
		return RANK_PMTOP;
	if (owner.pid == waiter)
		return RANK_WAITER;
	if (has_rivals && (owner.pid == getppid() || awaits_child(owner.pid)))
		return RANK_BYSTANDER;
	return owner.fd <= STDERR_FILENO ? RANK_REDIRECTED : RANK_OWNER;
}

void likely_owners_name(const struct owners *owners, pid_t waiter, struct descriptor_wait *wait)
{
	enum rank best = RANK_WAITER;

	wait->other_count = 0;
	for (size_t i = 0; i < owners->count; i++) {
		struct descriptor owner = owners->items[i];

		if (i && owner.pid == owners->items[i - 1].pid)
			continue;

		enum rank rank =
			rank_of(owner, waiter,
				owners->items[0].pid != owners->items[owners->count - 1].pid);

		if (rank > best)
			wait->other_count = 0;
		best = MAX(best, rank);
		if (rank == best && wait->other_count < OTHER_ENDS_MAX)
			wait->others[wait->other_count++] = owner.pid;
	}
}
