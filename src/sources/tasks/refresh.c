#include "sources/tasks/refresh.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/kept_files.h"

/* With no more stale rows than this, finding the visible ones would cost more than it saves. */
#define FEW_STALE 64

struct refresh refresh_start(struct process_table *table, struct layout *layout,
			     const struct request *request)
{
	struct frame *frame = frame_new(layout);

	frame->generation = request->generation;
	frame->threads = request->threads;
	frame->time_ns = clock_wall();
	frame->boot_ns = clock_boot();
	frame->load = table->machine.load;
	return (struct refresh){ .table = table, .frame = frame, .started = clock_since_boot() };
}

void refresh_discover(struct refresh *refresh)
{
	process_table_discover(refresh->table);
	process_table_rescan(refresh->table);
	kept_files_sweep();
	refresh->table->round++;
	refresh->frame->load = refresh->table->machine.load;
}

struct row *refresh_new_row(const struct refresh *refresh, const struct task_entry *entry,
			    enum status status)
{
	struct row *row = row_new(refresh->frame->layout, ROW_TASK, entry->task, status);

	task_entry_describe(entry, row);
	return row;
}

void refresh_add_row(struct refresh *refresh, struct task_entry *entry, struct row *row)
{
	size_t count = refresh->frame->row_count;

	APPEND(refresh->entries, count, entry);
	frame_add(refresh->frame, row);
	refresh->stale += entry->stale;
}

void refresh_add_idle_row(struct refresh *refresh, struct task_entry *entry)
{
	if (!entry->idle)
		entry->idle = refresh_new_row(refresh, entry, STATUS_IDLE);
	refresh_add_row(refresh, entry, row_ref(entry->idle));
}

void refresh_note_run(const struct refresh *refresh, struct task_entry *entry, uint64_t cpu_ns)
{
	entry->last_used_ns = subtract_capped(cpu_ns, entry->cpu_ns);
	entry->last_ran = refresh->table->round;
	entry->cpu_ns = cpu_ns;
	entry->stale = !task_is_gone(entry);
	if (entry->unknown_rows)
		entry->unknown_rows--;
	task_entry_drop_idle(entry);
}

/* A set of only waits and CPU time leaves it to accounts.c to read the details that it needs. */
static bool accounts_need_details(const struct layout *layout)
{
	unsigned accounts = layout->accounts & ~ACCOUNT_BIT(ACCOUNT_DURATION);

	if (!(accounts & ACCOUNTS_WAITING))
		return accounts;
	for (size_t slot = 0; slot < layout->slot_count; slot++)
		if (!layout_account(layout, slot))
			return true;
	return accounts & (ACCOUNTS_SWITCHES | ACCOUNTS_IO | ACCOUNTS_RSS);
}

bool refresh_needs_all_details(const struct refresh *refresh, const struct request *request)
{
	return request->all_details || refresh->stale <= FEW_STALE ||
	       accounts_need_details(refresh->frame->layout) || refresh->table->ids_suspect;
}

static void read_details(struct process_table *table, struct task_entry *entry, struct row **row)
{
	/* An idle row is shared with earlier frames, so it must not change. */
	if (!(*row)->ran) {
		struct row *copy = row_copy(*row);

		row_unref(*row);
		*row = copy;
	}
	process_table_refresh(table, entry);
	task_entry_describe(entry, *row);
}

void refresh_read_details(struct refresh *refresh, size_t index)
{
	read_details(refresh->table, refresh->entries[index], &refresh->frame->rows[index]);
	refresh->stale--;
}

static struct task_entry *find_entry(const struct process_table *table, const struct task *task)
{
	struct task_entry *process = process_table_find(table, task->pid);
	struct task_entry *entry = task->tid ? task_entry_find_thread(process, task->tid) : process;

	return entry && entry->task->start_ns == task->start_ns ? entry : NULL;
}

void refresh_read_late_details(struct process_table *table, struct frame *frame, const size_t *rows,
			       size_t count, details_checker *check)
{
	AUTO_FREE struct task_entry **entries = xcalloc(count, sizeof(struct task_entry *));

	for (size_t i = 0; i < count; i++) {
		struct row **row = &frame->rows[rows[i]];
		bool exited = (*row)->exited;

		entries[i] = (*row)->stale ? find_entry(table, (*row)->task) : NULL;
		if (!entries[i])
			continue;
		read_details(table, entries[i], row);
		/* If it has exited just now, the next frame has its last counts, and says so. */
		(*row)->exited = exited;
		if (check && !task_has_exited(entries[i]))
			check(table->budget, entries[i], *row);
	}
	process_table_reread_dirty(table);
	for (size_t i = 0; i < count; i++)
		if (entries[i])
			row_set_task(frame->rows[rows[i]], entries[i]->task);
}

/* Whether the entry outlasts this refresh. A thread goes with its process. */
static bool remains(const struct process_table *table, const struct task_entry *entry)
{
	const struct task_entry *process =
		entry->tid ? process_table_find(table, entry->pid) : entry;

	return !task_has_exited(entry) && process && !task_has_exited(process) && process->selected;
}

static bool has_reused_pid(const struct process_table *table)
{
	for (size_t i = 1; i < table->count; i++)
		if (table->items[i]->pid == table->items[i - 1]->pid)
			return true;
	return false;
}

void refresh_finish(struct refresh *refresh,
		    void (*attach)(struct descriptor_budget *budget, struct task_entry *entry))
{
	struct process_table *table = refresh->table;

	for (size_t i = 0; i < refresh->frame->row_count; i++) {
		struct task_entry *entry = refresh->entries[i];
		struct row *row = refresh->frame->rows[i];
		bool ran = entry->last_ran == table->round;

		if (ran) {
			task_entry_describe(entry, row);
			row->moved = entry->moved;
			entry->moved = false;
		}
		if (entry->life != LIFE_LIVE)
			task_entry_advance(entry, row->exited ? EXIT_REPORTED : INTERVAL_ENDED);
		if (attach && (ran || !entry->attach_done) && remains(table, entry))
			attach(table->budget, entry);
	}
	/* The threads of an exited process can be out of order with those of one that reuses its
	 * PID. */
	if (refresh->frame->threads && has_reused_pid(table))
		frame_sort(refresh->frame);
	process_table_end_interval(table, refresh->started);
	refresh->frame->details_unread = refresh->stale;
	free(refresh->entries);
}

struct frame *refresh_list_tasks(struct refresh *refresh,
				 enum status (*status_of)(struct descriptor_budget *budget,
							  struct task_entry *entry))
{
	const struct process_table *table = refresh->table;
	bool threads = refresh->frame->threads;

	for (size_t i = 0; i < table->count; i++) {
		struct task_entry *process = table->items[i];

		if (!process->selected || task_has_exited(process))
			continue;
		for (size_t t = 0; t < (threads ? process->thread_count : 1); t++) {
			struct task_entry *entry = threads ? process->threads[t] : process;
			struct row *row = refresh_new_row(
				refresh, entry,
				status_of ? status_of(table->budget, entry) : STATUS_PENDING);

			row->cpu_unknown = true;
			frame_add(refresh->frame, row);
		}
	}
	frame_finish(refresh->frame);
	return refresh->frame;
}
