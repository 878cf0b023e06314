#include "sources/counters/open_threads.h"

#include <errno.h>
#include <stdlib.h>

#include "pmtop/events/pmu/probe.h"
#include "pmtop/linux/clock.h"

#define ATTEMPTS_MAX 40
#define ATTEMPTS_MIN 3
#define THREAD_OPENS_MAX 2000 /* This limits the total once ATTEMPTS_MIN attempts are made. */

/*
 * A new thread may have copied its parent's events before ours were opened, and yet appear in /proc
 * only later. This pause gives it time to appear.
 */
#define CLONE_PAUSE_NS (40 * NS_PER_US)

static bool has_new_thread(const struct pids *before, const struct pids *after)
{
	size_t old = 0;

	for (size_t i = 0; i < after->count; i++) {
		while (old < before->count && before->items[old] < after->items[i])
			old++;
		if (old == before->count || before->items[old] != after->items[i])
			return true;
	}
	return false;
}

static int open_listed(const struct pids *tids, bool prevent_swap,
		       const struct thread_visitor *visitor)
{
	union perf_attr dummy = probe_dummy();
	int result = visitor->start(tids->count, visitor->context);
	size_t opened = 0;

	for (size_t i = 0; !result && i < tids->count; i++) {
		/*
		 * The scheduler swaps identical event contexts between related threads. That can
		 * move a group's leader to another thread before its next sibling is opened. An
		 * event that is not inherited keeps the contexts different while the group is
		 * built.
		 */
		int dummy_fd = prevent_swap ? perf_open(&dummy, tids->items[i], -1, -1) : -1;

		result = visitor->open(tids->items[i], visitor->context);
		perf_close(dummy_fd);
		opened += !result;
		/* The thread has exited. It may be a main thread whose other threads still run. */
		if (result == -ESRCH || result == -ENODEV)
			result = 0;
	}
	return result || opened ? result : -ESRCH;
}

int threads_open(pid_t pid, bool busy, const struct thread_visitor *visitor, bool *raced)
{
	struct pids before, after = { 0 };
	int result = proc_threads(pid, &before);
	size_t opens = 0;

	*raced = false;
	for (int attempt = 1; !result; attempt++) {
		result = open_listed(&before, attempt > 1, visitor);
		opens += before.count;

		bool swapped = attempt == 1 && (result == -EINVAL || result == -ESRCH);

		if (result && !swapped)
			break;
		if (busy)
			clock_pause(CLONE_PAUSE_NS);
		/* If the process has exited since, the open events still hold its last counts. */
		if (proc_threads(pid, &after))
			break;
		result = 0;
		*raced = has_new_thread(&before, &after);
		free(before.items);
		before = after;
		if (!swapped && (!*raced || attempt == ATTEMPTS_MAX ||
				 (attempt >= ATTEMPTS_MIN && opens > THREAD_OPENS_MAX)))
			break;
	}
	free(before.items);
	return result;
}
