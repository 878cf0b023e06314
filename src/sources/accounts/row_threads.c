#include "sources/accounts/row_threads.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/proc.h"
#include "pmtop/model/cgroup_row.h"
#include "sources/accounts/running_threads.h"

static int compare_threads(const void *a, const void *b)
{
	return COMPARE(((const struct thread_account *)a)->tid,
		       ((const struct thread_account *)b)->tid);
}

struct thread_account *row_threads_find(const struct task_entry *entry, pid_t tid)
{
	const struct task_account *account = entry ? entry->account : NULL;

	return account ? bsearch(&(struct thread_account){ .tid = tid }, account->threads,
				 account->count, sizeof(*account->threads), compare_threads)
		       : NULL;
}

static bool is_exit_before(const void *item, const void *key)
{
	const struct thread_exit *exit = item;
	const struct task *task = key;

	return exit->pid < task->pid || (exit->pid == task->pid && exit->tid < task->tid);
}

struct thread_exits row_threads_find_exits(const struct thread_exits *all, const struct task *task)
{
	size_t first = bisect(all->items, all->count, sizeof(*all->items), task, is_exit_before);
	size_t end = first;

	while (end < all->count && all->items[end].pid == task->pid &&
	       (!task->tid || all->items[end].tid == task->tid))
		end++;
	return (struct thread_exits){ end > first ? all->items + first : NULL, end - first,
				      all->complete };
}

void row_threads_add_exits(struct row_account *self, const struct thread_exits *exits)
{
	for (size_t i = 0; i < exits->count; i++) {
		const struct thread_exit *exit = &exits->items[i];
		struct thread_account unseen = { 0 },
				      *thread = row_threads_find(self->entry, exit->tid);
		struct thread_gain gain;

		self->row->from_bpf = true;
		self->exit_user_ns += exit->user_ns;
		self->exit_system_ns += exit->system_ns;
		self->incomplete |= !thread && !exit->born;
		if (!thread && !exit->born)
			continue;
		thread = thread ? thread : &unseen;
		thread->missing = true;
		thread_account_exit(thread, &exit->totals, exit->wall_ns, &gain);
		row_account_add(self, thread, &gain);
	}
}

static bool is_among(const struct thread_exits *exits, pid_t tid)
{
	for (size_t i = 0; i < exits->count; i++)
		if (exits->items[i].tid == tid)
			return true;
	return false;
}

/* Gives the entry an account for each thread that it has now, and keeps the others' for now. */
static void add_new_threads(struct task_entry *entry, bool ran, const struct thread_exits *exits)
{
	size_t old = entry->account->count, count = old;
	struct pids tids = { 0 };

	if (task_is_gone(entry))
		return;
	if (entry->tid || (entry->details.threads == 1 && !entry->stale))
		APPEND(tids.items, tids.count, task_id(entry->task));
	else if (ran)
		proc_threads(entry->pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		if (row_threads_find(entry, tids.items[i]))
			continue;
		entry->account = xresize(entry->account, 1,
					 sizeof(*entry->account) +
						 (count + 1) * sizeof(struct thread_account));
		entry->account->threads[count++] =
			(struct thread_account){ .tid = tids.items[i],
						 .exited = is_among(exits, tids.items[i]) };
	}
	free(tids.items);
	entry->account->count = count;
	if (count > old)
		sort_array(entry->account->threads, count, sizeof(struct thread_account),
			   compare_threads);
}

/* Returns whether to keep its account. The record of its exit may come in the next interval. */
static bool read_thread(struct row_account *self, struct thread_account *thread,
			const struct thread_reading *reading)
{
	struct thread_gain gain;
	bool was_missing = thread->missing;

	thread->missing = task_is_gone(self->entry) || !thread_account_read(thread, reading, &gain);
	if (!thread->missing)
		row_account_add(self, thread, &gain);
	else if (!thread->exited && !was_missing)
		self->incomplete = true;
	return !thread->missing ||
	       (self->context->exits.complete && !thread->exited && !was_missing);
}

/* A thread that started and exited between two refreshes shows only in its process's CPU time. */
static void look_for_unseen_threads(struct row_account *self)
{
	struct task_account *account = self->entry->account;
	uint64_t cpu_ns;

	if (self->entry->tid || self->context->exits.complete)
		return;
	if (self->baseline) {
		if (account->count > 1 && !proc_cpu_time(self->entry->pid, 0, &cpu_ns))
			account->ahead_ns = (int64_t)subtract_capped(cpu_ns, self->entry->cpu_ns);
		return;
	}
	account->ahead_ns += (int64_t)self->threads_cpu_ns - (int64_t)self->row->cpu_ns;
	self->incomplete |=
		self->context->births &&
		cpu_time_beyond((uint64_t)MAX(-account->ahead_ns, 0), 0, self->context->span_ns);
	account->ahead_ns = MAX(account->ahead_ns, 0);
}

void row_threads_read(struct row_account *self, const struct thread_exits *exits)
{
	const struct account_context *context = self->context;
	struct task_entry *entry = self->entry;
	size_t kept = 0;
	bool all_found = self->row->ran && !self->row->cpu_unknown && !exits->count &&
			 !task_has_exited(entry) &&
			 running_threads_read(entry, context->states, context->has_clocks);

	if (!all_found)
		add_new_threads(entry, self->row->ran || self->baseline, exits);

	/* A process's clock also has the time of threads that came and went. */
	bool alone = entry->account->count == 1 && !exits->count && self->row->ran;
	bool own_clock = alone && !self->row->cpu_unknown &&
			 (entry->tid || !context->births || context->exits.complete);
	struct thread_reading reading = {
		.sites = context->sites,
		.pid = entry->pid,
		.accounts = context->accounts,
		.span_ns = context->span_ns,
		.since_boot_ns = context->since_boot_ns,
		.recheck = context->recheck,
		.slept = all_found || (!self->row->ran && !task_has_exited(entry)),
		.brief = self->brief && !self->waits->denied,
		.ends_interval = entry->pid == context->root && task_has_exited(entry),
		.stat = alone && !entry->stale ? &entry->details : NULL,
		.cpu_ns = own_clock ? &self->row->cpu_ns : NULL
	};

	for (size_t i = 0; i < entry->account->count; i++) {
		struct thread_account *thread = &entry->account->threads[i];

		thread->samples.launched = entry->in_tree;

		bool keep = is_among(exits, thread->tid) ? !task_is_gone(entry)
							 : read_thread(self, thread, &reading);

		thread->latest = (struct latest_times){ 0 };
		if (keep && kept < i)
			entry->account->threads[kept] = *thread;
		kept += keep;
	}
	entry->account->count = kept;
	if (all_found)
		entry->account->clock_ns = 0;
	else
		running_threads_learn(entry);
	look_for_unseen_threads(self);
}
