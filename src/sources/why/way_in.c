#include "sources/why/way_in.h"

#include "sources/why/explain.h"
#include "sources/why/java.h"

static bool awaits_own_thread(const struct watched_thread *thread)
{
	const struct futex_owner *futex = &thread->wait.futex;

	return futex->address && !futex->timed && (!futex->shared || futex->on == WHY_ON_THREAD);
}

/* The threads are sampled one by one, so two that hand work to each other can both look asleep. */
static bool all_await_each_other(const struct watched_process *process)
{
	uint64_t since = 0, until = UINT64_MAX;

	for (size_t i = 0; i < process->count; i++) {
		const struct watched_thread *thread = process->threads[i];

		if (thread->gone || java_is_service_thread(thread))
			continue;
		if (!awaits_own_thread(thread))
			return false;
		since = MAX(since, thread->still_since);
		until = MIN(until, process->moved_at <= thread->sampled_at
					   ? MAX(thread->sampled_at, process->clock_read_at)
					   : thread->sampled_at);
	}
	/* A thread that was started before then has been listed. */
	return since < MIN(until, process->listed_at);
}

bool way_in_is_missing(const struct watch *watch, const struct watched_thread *thread)
{
	struct watched_process *process = thread->process;

	if (!awaits_own_thread(thread) || java_is_service_thread(thread))
		return false;
	if (process->way_in_round != watch->round) {
		process->way_in_round = watch->round;
		process->has_no_way_in = all_await_each_other(process);
	}
	return process->has_no_way_in;
}

bool way_in_may_be_lock(const struct watched_thread *thread)
{
	return thread->wait.futex.is_semaphore || java_is_jvm(thread->process);
}

bool way_in_takes_input(const struct watched_process *process)
{
	for (size_t i = 0; i < process->count; i++) {
		const struct watched_thread *thread = process->threads[i];
		const struct descriptor_wait *what = &thread->wait.what;

		if (thread->gone || what->may_have_asked || java_is_service_thread(thread))
			continue;
		if (!thread->sampled_at || explain_is_polling(thread) ||
		    ((what->kind == WHY_IDLE || what->may_be_idle) && what->on &&
		     what->on != WHY_ON_FUTEX))
			return true;
	}
	return false;
}
