#include "sources/accounts/accounts.h"

#include <linux/capability.h>
#include <stdlib.h>

#include "pmtop/linux/contention.h"
#include "pmtop/linux/self.h"

/*
 * A sleeper can be woken and then get no CPU, which its clock doesn't show. So at each refresh, the
 * states of about this many sleeping threads are read again, in turn.
 */
#define RECHECKS 32

/*
 * With no more rows than this, even the threads that slept are sampled, to catch their first waits.
 */
#define FEW_ROWS 32

/*
 * A BPF iterator costs a third as much for each thread as /proc does, but it goes through them all,
 * and has to be loaded. It is unloaded when it has not been needed for some refreshes.
 */
#define STATES_ROWS_MIN 512
#define STATES_SHARE_MIN 3
#define STATES_UNNEEDED_MAX 60

void accounts_free(struct accounts *self)
{
	sleep_poller_clear(&self->poller);
	call_accounts_free(&self->calls);
	thread_states_free(&self->states);
	quotas_free(&self->quotas);
	sleep_sites_free(&self->sites);
}

static bool is_watched(const struct accounts *self, const struct task_entry *entry)
{
	return entry->pid == self->focus || entry->in_tree ||
	       selection_names(&self->named, entry->pid);
}

/* An idle row is shared with earlier frames, so the frame gets a copy of it. */
static void read_accounts(struct accounts *self, struct task_entry *entry, struct row **place)
{
	struct row *row = (*place)->ran ? *place : row_copy(*place);
	bool sleeps;

	row->sleepers = 0;
	sleeps = task_account_read(&self->context, entry, row) &&
		 self->context.layout->accounts & ACCOUNTS_WAITING;
	if (row == *place)
		return;
	/* In a set without waits, the row of a task that slept stays as it is. */
	for (size_t slot = 0;
	     !(self->context.layout->accounts & ACCOUNTS_WAITING) && slot < row->slot_count; slot++)
		row->readings[slot] = (*place)->readings[slot];
	for (size_t slot = 0; sleeps && slot < row->slot_count; slot++)
		if (layout_account(self->context.layout, slot) == ACCOUNT_BLOCKED)
			row->readings[slot].raw = row->readings[slot].count = 0;
	for (size_t i = 0; sleeps && i < row->waits->count; i++)
		row->sleepers += row->waits->items[i].threads;
	task_entry_drop_idle(entry);
	entry->idle = sleeps && !row->stale ? row_ref(row) : NULL;
	row_unref(*place);
	*place = row;
}

static void read_row(struct accounts *self, struct refresh *refresh, size_t index)
{
	struct task_entry *entry = refresh->entries[index];
	struct row **place = &refresh->frame->rows[index];
	bool is_left = entry->stale && self->context.brief;

	if (is_left && (is_watched(self, entry) ||
			task_account_needs_details(&self->context, entry, *place))) {
		refresh_read_details(refresh, index);
		is_left = false;
	}
	read_accounts(self, entry, place);
	if (is_left && task_account_saw_exit(entry))
		refresh_read_details(refresh, index);
}

static bool is_settled(const struct accounts *self, const struct task_entry *entry,
		       const struct row *row)
{
	return !row->ran && (self->context.accounts & ACCOUNTS_WAITING
				     ? row->sleepers
				     : entry->account && !task_has_exited(entry));
}

/* After a second of sleep none of this is cached, and the misses cost more than the work. */
static void prefetch_ahead(const struct refresh *refresh, size_t index)
{
	const size_t ahead = 4, line = 64, threads_max = 16;

	rows_prefetch(refresh->frame->rows, index, refresh->frame->row_count);
	if (index + ahead >= refresh->frame->row_count || !refresh->frame->rows[index + ahead]->ran)
		return;

	const struct task_entry *entry = refresh->entries[index + ahead];
	size_t threads = entry->tid ? 1 : MIN(entry->details.threads, threads_max);
	size_t size = sizeof(struct task_account) + threads * sizeof(struct thread_account);

	for (size_t at = 0; entry->account && at < size; at += line)
		__builtin_prefetch((const char *)entry->account + at, 1);
}

/* The rows of the process `done` have been read already. */
static void read_rows(struct accounts *self, struct refresh *refresh, pid_t done)
{
	struct frame *frame = refresh->frame;
	bool waiting = self->context.accounts & ACCOUNTS_WAITING;
	size_t first = self->next_recheck < frame->row_count ? self->next_recheck : 0, rechecks = 0;

	for (size_t i = 0; i < frame->row_count; i++) {
		struct task_entry *entry = refresh->entries[i];
		bool in_turn = waiting && i >= first && rechecks < RECHECKS;

		prefetch_ahead(refresh, i);
		if (in_turn) {
			rechecks += entry->account ? entry->account->count : 1;
			self->next_recheck = i + 1;
		}
		if (done && entry->pid == done)
			continue;
		if (is_settled(self, entry, frame->rows[i]) &&
		    (!in_turn || (frame->row_count > FEW_ROWS && task_account_sleeps_on(entry))))
			continue;
		self->context.recheck = in_turn;
		read_row(self, refresh, i);
		if (waiting && (self->context.sees_others || entry->task->uid == self->context.uid))
			sleep_poller_add(&self->poller, entry, is_watched(self, entry),
					 frame->row_count <= FEW_ROWS);
	}
}

/* Reads the waits of one process, in a set that has none. */
static void read_focus(struct accounts *self, struct refresh *refresh)
{
	struct account_context all = self->context;

	self->context.accounts |= ACCOUNTS_WAITING;
	self->context.recheck = true;
	for (size_t i = 0; i < refresh->frame->row_count; i++) {
		if (refresh->entries[i]->pid != self->focus)
			continue;
		read_row(self, refresh, i);
		sleep_poller_add(&self->poller, refresh->entries[i], true, true);
	}
	self->context = all;
}

/*
 * What a set without waits has read of a process says nothing about its threads' time since then.
 */
static void forget_focus(const struct process_table *table, pid_t pid)
{
	struct task_entry *process = process_table_find(table, pid);

	for (size_t i = 0; process && i <= process->thread_count; i++) {
		struct task_entry *entry = i ? process->threads[i - 1] : process;

		free(entry->account);
		entry->account = NULL;
	}
}

static void read_pressure(struct accounts *self, struct frame *frame)
{
	struct pressure before = self->pressure;

	self->pressure = frame->layout->accounts & ACCOUNTS_WAITING ? contention_pressure(NULL)
								    : (struct pressure){ 0 };
	frame->pressure = pressure_since(&self->pressure, &before);
}

static bool states_pay(const struct refresh *refresh)
{
	size_t threads = 0;

	if (refresh->stale < STATES_ROWS_MIN)
		return false;
	for (size_t i = 0; i < refresh->table->count; i++)
		threads += refresh->table->items[i]->details.threads;
	return refresh->stale >= threads / STATES_SHARE_MIN;
}

static void read_states(struct accounts *self, const struct refresh *refresh)
{
	bool needed = self->context.brief && self->context.sees_others && states_pay(refresh);

	if (!needed)
		return;
	self->states_unneeded = 0;
	if (thread_states_read(&self->states))
		self->context.states = &self->states;
}

static void read_events(struct accounts *self, struct refresh *refresh,
			const struct request *request, const struct thread_exits *exits)
{
	struct frame *frame = refresh->frame;
	unsigned accounts = frame->layout->accounts & ~ACCOUNT_BIT(ACCOUNT_DURATION);
	bool focused = request->focus && !(accounts & ACCOUNTS_WAITING);

	if (focused && request->focus != self->focus)
		forget_focus(refresh->table, request->focus);
	self->focus = request->focus;
	self->context.accounts = 0;
	if (++self->states_unneeded > STATES_UNNEEDED_MAX)
		thread_states_free(&self->states);
	sleep_poller_clear(&self->poller);
	read_pressure(self, frame);
	if (!accounts && !focused)
		return;
	quotas_next_interval(&self->quotas);
	self->sites.memory = (struct lock_memory){ 0 };
	self->context =
		(struct account_context){ .layout = frame->layout,
					  .accounts = accounts,
					  .sites = &self->sites,
					  .quotas = &self->quotas,
					  .exits = exits ? *exits : (struct thread_exits){ 0 },
					  .span_ns = frame->span_ns,
					  .since_boot_ns = refresh->started,
					  .brief = accounts & ACCOUNTS_WAITING,
					  .has_clocks = !exits,
					  .births = refresh->table->births,
					  .root = refresh->table->root,
					  .uid = self_uid(),
					  .sees_others =
						  self_capable(CAP_SYS_PTRACE) && !self_uid() };
	read_states(self, refresh);
	if (focused)
		read_focus(self, refresh);
	if (accounts)
		read_rows(self, refresh, focused ? self->focus : 0);
	process_table_reread_dirty(refresh->table);
}

void accounts_read(struct accounts *self, struct refresh *refresh, const struct request *request,
		   const struct thread_exits *exits)
{
	read_events(self, refresh, request, exits);
	call_accounts_read(&self->calls, refresh);
}

void accounts_read_untracked(struct accounts *self, struct row *row)
{
	if (self->context.accounts)
		task_account_read(&self->context, NULL, row);
}

uint64_t accounts_work(struct accounts *self, const struct process_table *table)
{
	uint64_t sleeps_due = sleep_poller_work(&self->poller, table, &self->sites);
	uint64_t calls_due = call_accounts_work(&self->calls);

	return MIN(sleeps_due, calls_due);
}
