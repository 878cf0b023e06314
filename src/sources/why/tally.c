#include "sources/why/tally.h"

#include "sources/why/wait_key.h"

#define ENTRIES_MAX 1024 /* past this, waits are told apart only by their kind */
#define GONE_MAX 128

static void remove_entry(struct tally *self, struct tally_entry *entry)
{
	examples_clear(&entry->examples);
	/* NOLINTNEXTLINE(clang-analyzer-*): the analyzer loses track of uthash's list */
	HASH_DEL(self->entries, entry);
	free(entry);
}

void tally_clear(struct tally *self)
{
	while (self->entries)
		remove_entry(self, self->entries); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

static uint64_t key_of_rest(const struct chain *chain)
{
	uint64_t key = chain->end;

	for (size_t i = 1; i < chain->length; i++) {
		const struct chain_link *link = &chain->links[i];

		key = wait_key_add(wait_key_add(key, link->link), link->kind);
		key = wait_key_add_name(key, link->thread->process->command);
		if (!link->is_guess)
			key = wait_key_add(wait_key_add_name(key, link->thread->name),
					   link->thread->wait.what.on);
	}
	return key;
}

static struct tally_entry describe(const struct chain *chain, bool in_detail)
{
	const struct chain_link *first = chain->links;
	const struct descriptor_wait *what = &first->thread->wait.what;
	struct tally_entry entry = { .kind = first->kind,
				     .end = chain->end,
				     .may_be_idle = chain->may_be_idle,
				     .is_owed = chain->is_owed };

	entry.kind_key = wait_key_add(wait_key_add(first->kind, what->on), what->writes);
	if (first->kind == WHY_DEADLOCK) {
		/* All that are in or behind a cycle are one finding, told by one that is in it. */
		entry.finding_key = wait_key_add(WHY_DEADLOCK, (uint64_t)chain->cycle);
		entry.chain_key = chain->links[chain->length - 1].thread == first->thread;
		entry.is_in_cycle = entry.chain_key;
	} else if (first->kind == WHY_IDLE || chain->end == CHAIN_JOINED) {
		entry.finding_key = wait_key_add(entry.kind_key, chain->end);
	} else {
		entry.finding_key =
			wait_key_add(entry.kind_key, in_detail ? wait_key(first->thread) : 0);
		entry.chain_key = key_of_rest(chain);
		entry.has_many_objects = !in_detail;
	}
	entry.key = wait_key_add(wait_key_add(entry.finding_key, entry.chain_key),
				 2 * (uint64_t)entry.may_be_idle + entry.is_owed);
	return entry;
}

static struct tally_entry *find_entry(struct tally *self, const struct chain *chain)
{
	struct tally_entry wanted = describe(chain, true), *entry;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->entries, &wanted.key, sizeof(wanted.key), entry);
	if (!entry && HASH_COUNT(self->entries) >= ENTRIES_MAX) {
		wanted = describe(chain, false);
		HASH_FIND(hh, self->entries, &wanted.key, sizeof(wanted.key), entry);
	}
	if (!entry) {
		entry = xmemdup(&wanted, sizeof(wanted));
		HASH_ADD(hh, self->entries, key, sizeof(entry->key), entry);
	}
	return entry;
}

static size_t find_share(struct watched_thread *thread, struct tally_entry *entry)
{
	for (size_t i = 0; i < thread->share_count; i++)
		if (thread->shares[i].entry == entry)
			return i;
	APPEND(thread->shares, thread->share_count, (struct tally_share){ .entry = entry });
	entry->users++;
	return thread->share_count - 1;
}

static bool shows_stacks(const struct watch *watch, const struct chain *chain)
{
	const struct watched_process *process = chain->links->thread->process;

	return chain->end != CHAIN_JOINED &&
	       (chain->links->kind != WHY_IDLE ||
		(watch->target_count == 1 &&
		 (process->live_count == 1 || !process->is_whole_target)));
}

/* The lock has the same holder as before, who was only on the move when it was looked at. */
static bool only_missed_holder(const struct chain *chain)
{
	const struct watched_thread *thread = chain->links->thread;

	return chain->length == 1 && chain->end == CHAIN_PARTIAL && thread->wait.other_tid &&
	       thread->wait.link == WHY_LINK_HOLDER && watched_is_still(thread) &&
	       thread->last_share < thread->share_count;
}

void tally_add(struct tally *self, struct watch *watch, const struct chain *chain)
{
	struct watched_thread *thread = chain->links->thread;
	uint64_t since = thread->tallied_at ? thread->tallied_at : thread->listed_at;
	uint64_t ns = MAX(subtract_capped(thread->sampled_at, since), 1);

	thread->tallied_at = thread->sampled_at;
	if (only_missed_holder(chain)) {
		recent_add(&thread->shares[thread->last_share].time, ns);
		return;
	}
	thread->last_share = SIZE_MAX;
	if (thread->state == 'R' || chain->end == CHAIN_PENDING)
		return;

	struct tally_entry *entry = find_entry(self, chain);

	thread->last_share = find_share(thread, entry);
	recent_add(&thread->shares[thread->last_share].time, ns);
	examples_add(&entry->examples, watch, chain, ns,
		     shows_stacks(watch, chain) ? &self->stacks : NULL);
}

void tally_extend(struct watched_thread *thread, uint64_t now)
{
	if (thread->gone || thread->last_share >= thread->share_count)
		return;
	recent_add(&thread->shares[thread->last_share].time,
		   subtract_capped(now, thread->tallied_at));
	recent_add(&thread->times.watched, subtract_capped(now, thread->accounted_at));
	thread->blocked_ns += subtract_capped(now, thread->accounted_at);
	thread->tallied_at = thread->accounted_at = now;
}

/* How many threads a time is of. Each is counted in its newest part, and so is forgotten with it.
 */
static struct recent threads_of(const struct recent *time, struct recent merged)
{
	for (size_t i = 0; i < RECENT_PARTS && !recent_sum(&merged); i++)
		merged.parts[i] = time->parts[i] > 0;
	return merged;
}

static void merge_share(struct tally_share *sum, const struct tally_share *share)
{
	struct recent threads = threads_of(&share->time, share->merged);

	sum->merged = threads_of(&sum->time, sum->merged);
	recent_merge(&sum->merged, &threads);
	recent_merge(&sum->time, &share->time);
}

static void merge_thread(struct watched_thread *sum, const struct watched_thread *thread)
{
	struct recent threads = threads_of(&thread->times.watched, thread->merged);

	sum->merged = threads_of(&sum->times.watched, sum->merged);
	recent_merge(&sum->merged, &threads);
	recent_merge(&sum->times.watched, &thread->times.watched);
	recent_merge(&sum->times.running, &thread->times.running);
	recent_merge(&sum->times.queued, &thread->times.queued);
	recent_merge(&sum->times.throttled, &thread->times.throttled);
	for (size_t i = 0; i < thread->share_count; i++) {
		size_t share = find_share(sum, thread->shares[i].entry);

		merge_share(&sum->shares[share], &thread->shares[i]);
		thread->shares[i].entry->users--;
	}
}

void tally_merge_gone(struct watch *watch, struct watched_process *process)
{
	struct watched_thread *sum = NULL;

	if (process->gone_count <= GONE_MAX)
		return;
	for (size_t i = process->count; i--;) {
		struct watched_thread *thread = process->threads[i];

		if (!thread->gone || !thread->is_target)
			continue;
		if (sum) {
			merge_thread(sum, thread);
			watched_remove_thread(watch, process, i);
		} else {
			sum = thread;
		}
	}
}

static void age_shares(struct watched_thread *thread)
{
	size_t kept = 0, last = thread->last_share;

	thread->last_share = SIZE_MAX;
	for (size_t i = 0; i < thread->share_count; i++) {
		struct tally_share *share = &thread->shares[i];

		recent_age(&share->time);
		recent_age(&share->merged);
		if (!recent_sum(&share->time) && (i != last || thread->gone)) {
			share->entry->users--;
			continue;
		}
		if (i == last)
			thread->last_share = kept;
		thread->shares[kept++] = *share;
	}
	thread->share_count = kept;
}

void tally_age(struct tally *self, struct watch *watch, uint64_t before)
{
	for (size_t i = 0; i < watch->target_count; i++)
		for (size_t j = 0; j < watch->targets[i]->count; j++)
			age_shares(watch->targets[i]->threads[j]);
	for (struct tally_entry *entry = self->entries, *next; entry; entry = next) {
		next = entry->hh.next;
		if (entry->users)
			examples_age(&entry->examples, before);
		else
			remove_entry(self, entry);
	}
}
