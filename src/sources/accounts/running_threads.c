#include "sources/accounts/running_threads.h"

#include "pmtop/linux/proc.h"
#include "sources/accounts/entry_account.h"

static bool read_from_states(const struct thread_states *states, struct task_entry *entry)
{
	struct task_account *account = entry->account;

	for (size_t i = 0; i < account->count; i++) {
		struct thread_account *thread = &account->threads[i];
		const struct thread_state *state =
			thread_states_find(states, entry->pid, thread->tid);

		if (!state || (!entry->tid && state->threads != account->count))
			return false;
		thread->latest = (struct latest_times){ true, state->cpu_ns, state->queued_ns,
							state->timeslices, state->function };
	}
	return account->count;
}

static bool read_times(pid_t pid, struct thread_account *thread)
{
	struct thread_totals now;

	if (proc_thread_schedstat(pid, thread->tid, &now))
		return false;
	thread->latest =
		(struct latest_times){ true, now.cpu_ns, now.queued_ns, now.timeslices, NULL };
	return true;
}

/* Returns how many threads there were when they were last read, and adds up their CPU time. */
static size_t add_up(const struct task_account *account, uint64_t *cpu_ns)
{
	size_t count = 0;

	*cpu_ns = 0;
	for (const struct thread_account *thread = account->threads;
	     thread < account->threads + account->count; thread++) {
		if (thread->missing)
			continue;
		*cpu_ns += thread->latest.known ? thread->latest.cpu_ns : thread->totals.cpu_ns;
		count++;
	}
	return count;
}

bool running_threads_read(struct task_entry *entry, const struct thread_states *states,
			  bool has_clock)
{
	struct task_account *account = entry->account;
	uint64_t sum_ns, again_ns;

	if (states && read_from_states(states, entry))
		return true;
	if (entry->tid || (!entry->stale && entry->details.threads == 1))
		return false;
	account->clock_ns = entry->cpu_ns;
	if (!has_clock && proc_cpu_time(entry->pid, 0, &account->clock_ns))
		return false;
	for (struct thread_account *thread = account->threads;
	     thread < account->threads + account->count; thread++)
		if ((thread->ran || account->count == 1 || thread_account_is_held_up(thread)) &&
		    !read_times(entry->pid, thread))
			return false;

	size_t count = add_up(account, &sum_ns);

	/* A new thread may be waiting for its first time slice. */
	if (!count || (!entry->stale && count != entry->details.threads))
		return false;
	sum_ns += account->departed_ns;
	/* Those threads may have run on since the clock was read. */
	return sum_ns == account->clock_ns ||
	       (!proc_cpu_time(entry->pid, 0, &again_ns) && sum_ns == again_ns);
}

/*
 * The clock was read before the threads, so this can only be too low. One that is too high would
 * hide a thread's run.
 */
void running_threads_learn(struct task_entry *entry)
{
	struct task_account *account = entry->account;
	uint64_t sum_ns;

	if (add_up(account, &sum_ns) == entry->details.threads && account->clock_ns)
		account->departed_ns = subtract_capped(account->clock_ns, sum_ns);
	account->clock_ns = 0;
}
