#include "sources/why/descriptors/lock_holders.h"

#include "pmtop/linux/clock.h"
#include "sources/why/descriptors/forget.h"
#include "sources/why/descriptors/likely_owners.h"

#define OPENERS_MAX 1024
#define MACHINE_LOCKS_VALID_NS (500 * NS_PER_MS)

/* Many threads may wait for one file, and each has it open, so they share the search. */
struct locked_file {
	struct file_id id;
	struct owners lockers; /* the descriptors that had any lock */
	uint64_t valid_until_ns, used_ns;
	bool had_holder;
	UT_hash_handle hh;
};

static void free_file(struct locked_file *file)
{
	free(file->lockers.items);
	free(file);
}

void lock_holders_forget(struct lock_holders *self, uint64_t unused_since_ns)
{
	FORGET_UNUSED(self->files, unused_since_ns, free_file);
	if (self->of_machine_ns < unused_since_ns) {
		free(self->of_machine.items);
		self->of_machine = (struct file_locks){ 0 };
	}
}

/* Returns whether they have been read anew. */
static bool read_lockers(struct lock_holders *self, struct locked_file *file)
{
	if (file->used_ns < file->valid_until_ns || !search_budget_allows(self->budget))
		return false;

	struct owners openers = file_owners_find(self->owners, file->id, FD_READS, OPENERS_MAX);
	uint64_t began = search_clock();
	size_t kept = 0;

	for (size_t i = 0; i < openers.count; i++) {
		struct file_locks locks = file_locks_of(openers.items[i]);

		if (locks.count)
			openers.items[kept++] = openers.items[i];
		free(locks.items);
	}
	openers.count = kept;
	free(file->lockers.items);
	file->lockers = openers;
	file->valid_until_ns = clock_now() + search_rest_ns(search_clock() - began);
	return true;
}

static struct locked_file *file_of(struct lock_holders *self, struct file_id id)
{
	struct locked_file *file;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->files, &id, sizeof(id), file);
	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->id = id;
		HASH_ADD(hh, self->files, id, sizeof(id), file);
	}
	file->used_ns = clock_now();
	return file;
}

/* The waiter's own locks are not in its way, in whichever process they show. */
static bool is_own(const struct file_lock *held, struct descriptor holder,
		   const struct file_lock *wanted, struct descriptor waiter)
{
	if (held->kind != wanted->kind)
		return false;
	if (held->kind == FILE_LOCK_POSIX)
		return holder.pid == waiter.pid;

	struct file_locks own = file_locks_of(waiter);

	free(own.items);
	return own.count && proc_fd_may_be_shared(holder, waiter);
}

/* Whether a descriptor has a lock that is in the way, and whether its own process took that. */
static bool blocks(struct descriptor holder, struct file_id id, const struct file_lock *wanted,
		   struct descriptor waiter, bool *took)
{
	struct file_locks locks = file_locks_of(holder);
	struct open_file file;
	bool found = false;

	for (size_t i = 0; !found && i < locks.count; i++) {
		found = file_locks_conflict(&locks.items[i], wanted) &&
			!is_own(&locks.items[i], holder, wanted, waiter);
		*took = locks.items[i].taker == holder.pid;
	}
	free(locks.items);
	return found && !proc_fd_file(holder, &file) && file_id_equal(file.id, id);
}

/* Returns whether any was seen. One that took its lock goes before those that inherited one. */
static bool name_holders(const struct locked_file *file, const struct file_lock *wanted,
			 struct descriptor waiter, struct descriptor_wait *wait)
{
	struct owners heirs = { 0 }, takers = { 0 };
	bool took = false;

	for (size_t i = 0; i < file->lockers.count && takers.count < OTHER_ENDS_MAX; i++) {
		struct descriptor holder = file->lockers.items[i];

		if (!blocks(holder, file->id, wanted, waiter, &took))
			continue;

		struct owners *list = took ? &takers : &heirs;

		APPEND(list->items, list->count, holder);
	}
	likely_owners_name(takers.count ? &takers : &heirs, waiter.pid, wait);
	free(heirs.items);
	free(takers.items);
	return heirs.count + takers.count;
}

/* Any user may read who has a POSIX lock. That is always the process that took it. */
static void name_hidden_holders(struct lock_holders *self, struct file_id id,
				const struct file_lock *wanted, pid_t waiter,
				struct descriptor_wait *wait)
{
	if (!self->of_machine_ns || clock_now() >= self->of_machine_ns + MACHINE_LOCKS_VALID_NS) {
		free(self->of_machine.items);
		self->of_machine = file_locks_of_machine();
		self->of_machine_ns = clock_now();
	}
	for (size_t i = 0; i < self->of_machine.count && !wait->other_count; i++) {
		const struct file_lock *held = &self->of_machine.items[i];

		if (held->kind == FILE_LOCK_POSIX && held->taker > 0 && held->taker != waiter &&
		    file_id_equal(held->file, id) && file_locks_conflict(held, wanted) &&
		    proc_fd_is_hidden(held->taker))
			wait->others[wait->other_count++] = held->taker;
	}
}

void lock_holders_find(struct lock_holders *self, const struct descriptor_call *call,
		       const struct open_file *open, struct descriptor_wait *wait)
{
	struct locked_file *file = file_of(self, open->id);
	bool fresh = read_lockers(self, file);
	struct file_lock wanted;

	wait->kind = WHY_LOCK;
	wait->on = WHY_ON_FILE_LOCK;
	wait->object = proc_fd_name(call->at);
	descriptor_call_lock(call, &wanted);

	bool seen = name_holders(file, &wanted, call->at, wait);

	/* The holder may have opened the file since the index was made. */
	if (!seen && file->had_holder) {
		file_owners_doubt(self->owners, file->id);
		file->valid_until_ns = 0;
		file->lockers.settled = false;
		fresh = read_lockers(self, file);
		seen = name_holders(file, &wanted, call->at, wait);
	}
	file->had_holder = seen;
	wait->incomplete = !file->lockers.settled || (!seen && !fresh);
	if (!seen && file->lockers.settled)
		wait->gaps = file_owners_gap(self->owners, UNKNOWN_USER);
	if (wait->gaps & WHY_GAP_OTHER_USER && wanted.kind != FILE_LOCK_FLOCK &&
	    !wanted.range_unknown)
		name_hidden_holders(self, file->id, &wanted, call->at.pid, wait);
	/* Without the range, a holder is known only if it is the only one. */
	if (wanted.range_unknown && file->lockers.count &&
	    file->lockers.items[0].pid != file->lockers.items[file->lockers.count - 1].pid)
		wait->other_count = 0;
}
