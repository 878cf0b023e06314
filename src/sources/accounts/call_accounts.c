#include "sources/accounts/call_accounts.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "sources/accounts/call_watch.h"

/* The set whose rows name their files. */
#define FILES_SET "io"

void call_accounts_free(struct call_accounts *self)
{
	call_watch_free(self->syscalls.watch);
	call_watch_free(self->files.watch);
	call_list_unref(self->syscalls.run);
	call_list_unref(self->files.run);
}

/* With `named`, it has all that the user named: the command, or the processes of -p and -t. */
static struct call_target choose_target(const struct process_table *table,
					const struct request *request, bool named, pid_t one_more)
{
	struct call_target target = { .threads = request->threads };
	const struct selection *selection = &request->selection;

	/* A tree's row has the PID of its command. */
	if (table->root && (named || one_more == table->root)) {
		target.root = table->root;
		return target;
	}
	for (size_t i = 0; named && i < selection->pid_count; i++)
		APPEND(target.pids.items, target.pids.count, selection->pids[i]);
	if (one_more && !(named && selection_names(selection, one_more)))
		APPEND(target.pids.items, target.pids.count, one_more);
	return target;
}

/* Takes over the target's PIDs. */
static void follow(struct call_account *account, struct call_target target,
		   const struct process_table *table)
{
	bool any = target.everyone || target.root || target.pids.count;

	if (account->watch && call_watch_has_target(account->watch, &target)) {
		free(target.pids.items);
		return;
	}
	call_watch_free(account->watch);
	account->watch = any ? call_watch_new(target, table) : NULL;
	account->covers_all = target.everyone || target.root;
}

void call_accounts_configure(struct call_accounts *self, const struct process_table *table,
			     const struct request *request)
{
	bool everyone = request->syscalls && !table->root && !request->selection.pid_count;
	bool has_files = text_equal(request->set->name, FILES_SET);
	struct call_target calls = choose_target(table, request, request->syscalls,
						 everyone ? 0 : request->syscalls_of);
	struct call_target files = choose_target(table, request, has_files && request->files,
						 has_files ? request->focus : 0);

	calls.everyone = everyone;
	files.files = true;
	follow(&self->syscalls, calls, table);
	follow(&self->files, files, table);
}

static void read_account(const struct call_accounts *self, struct call_account *account,
			 struct refresh *refresh)
{
	/* Counting has started over, and the interval before this one was dropped. */
	if (account->run && self->unfinished)
		account->run->incomplete = true;
	if (account->watch)
		call_watch_read(account->watch, refresh->table, refresh->frame);
}

void call_accounts_read(struct call_accounts *self, struct refresh *refresh)
{
	read_account(self, &self->syscalls, refresh);
	read_account(self, &self->files, refresh);
	self->unfinished = true;
}

static void finish_account(const struct call_accounts *self, struct call_account *account,
			   struct frame *frame)
{
	struct call_list *whole = account->watch ? call_watch_finish(account->watch, frame) : NULL;

	if (!self->running && account->covers_all)
		account->run = call_list_new();
	if (account->run && account->covers_all)
		call_list_merge(account->run, whole);
	else if (account->run)
		account->run->incomplete = true;
	call_list_unref(whole);
}

void call_accounts_finish(struct call_accounts *self, struct frame *frame)
{
	finish_account(self, &self->syscalls, frame);
	finish_account(self, &self->files, frame);
	self->running = true;
	self->unfinished = false;
}

static struct call_list *copy_run(const struct call_account *account)
{
	struct call_list *copy = account->run ? call_list_new() : NULL;

	if (copy) {
		call_list_merge(copy, account->run);
		call_list_sort(copy);
	}
	return copy;
}

struct frame *call_accounts_summarize(struct call_accounts *self, struct frame *summary)
{
	summary->total->syscalls = copy_run(&self->syscalls);
	summary->total->files = copy_run(&self->files);
	return summary;
}

uint64_t call_accounts_work(struct call_accounts *self)
{
	uint64_t calls_due =
		self->syscalls.watch ? call_watch_work(self->syscalls.watch) : WORK_DONE;
	uint64_t files_due = self->files.watch ? call_watch_work(self->files.watch) : WORK_DONE;

	return MIN(calls_due, files_due);
}
