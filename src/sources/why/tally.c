#include "sources/why/tally.h"

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "sources/why/explain.h"
#include "sources/why/wait_key.h"

#define ENTRIES_MAX 1024 /* past this, waits are told apart only by their kind */
#define GONE_MAX 128

/* Reading stacks may take a twentieth of the time, and this much at once. */
#define STACKS_SHARE 20
#define STACKS_BURST_NS (5 * NS_PER_MS)

/* The first stack of a step is worth reading at almost any cost. */
#define FIRST_STACKS_BURST_NS (500 * NS_PER_MS)

static void clear_example(struct tally_example *example)
{
	for (size_t i = 0; i < example->length; i++) {
		why_step_clear(&example->steps[i].step);
		for (size_t j = 0; j < TALLY_STACKS; j++)
			call_stack_unref(example->steps[i].stacks[j].stack);
	}
	free(example->steps);
	*example = (struct tally_example){ 0 };
}

static void remove_entry(struct tally *self, struct tally_entry *entry)
{
	for (size_t i = 0; i < TALLY_EXAMPLES; i++)
		clear_example(&entry->examples[i]);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyzer loses track of uthash's list */
	HASH_DEL(self->entries, entry);
	free(entry);
}

void tally_clear(struct tally *self)
{
	while (self->entries)
		remove_entry(self, self->entries);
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

static uint64_t key_of_example(const struct chain *chain)
{
	uint64_t key = 0;

	for (size_t i = 0; i < chain->length; i++) {
		const struct chain_link *link = &chain->links[i];
		const struct watched_thread *thread = link->thread;

		key = wait_key_add(key,
				   (uint64_t)(link->is_guess ? thread->process->pid : thread->tid));
		key = wait_key_add(wait_key_add_text(key, thread->process->command),
				   thread->wait.futex.address);
		key = wait_key_add_text(key, link->is_vague ? NULL : thread->wait.what.object);
	}
	return key;
}

/* A new one wears the lightest down, and then takes its place. Until then this gives NULL. */
static struct tally_example *find_example(struct tally_entry *entry, struct watch *watch,
					  const struct chain *chain, uint64_t ns)
{
	struct tally_example *example = entry->examples;
	uint64_t key = key_of_example(chain);

	for (size_t i = 0; i < TALLY_EXAMPLES; i++) {
		if (entry->examples[i].length && entry->examples[i].key == key)
			return &entry->examples[i];
		if (entry->examples[i].weight < example->weight)
			example = &entry->examples[i];
	}
	if (example->weight >= ns) {
		example->weight -= ns;
		return NULL;
	}
	clear_example(example);
	example->key = key;
	example->root_wait = wait_key(chain->links[chain->length - 1].thread);
	example->length = chain->length;
	example->steps = xcalloc(chain->length, sizeof(*example->steps));
	for (size_t i = 0; i < chain->length; i++)
		example->steps[i].step = chain_step(watch, chain, i);
	return example;
}

static void read_stack(struct tally *self, struct watch *watch, struct watched_thread *thread,
		       bool is_first)
{
	uint64_t now = clock_now();

	self->stacks_ns = subtract_capped(self->stacks_ns, (now - self->stacks_at) / STACKS_SHARE);
	self->stacks_at = now;
	if (self->stacks_ns > (is_first ? FIRST_STACKS_BURST_NS : STACKS_BURST_NS))
		return;
	call_stack_unref(thread->stack);
	thread->stack =
		task_stacks_asleep(watch->stacks, thread->process->pid, thread->tid, &thread->call);
	thread->stack_read = true;
	/* One that had to load a file says nothing of what the next will cost. */
	self->stacks_ns += MIN(clock_now() - now, STACKS_BURST_NS);
}

static bool have_same_functions(const struct call_stack *a, const struct call_stack *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (!text_equal(a->frames[i].symbol, b->frames[i].symbol))
			return false;
	return a->count == b->count;
}

static void add_stack(struct tally_step *step, struct call_stack *stack, uint64_t ns)
{
	size_t lightest = 0;

	for (size_t i = 0; i < TALLY_STACKS; i++) {
		struct call_stack **known = &step->stacks[i].stack;

		if (*known && *known != stack && (*known)->lacks_lines &&
		    have_same_functions(*known, stack)) {
			call_stack_unref(*known);
			*known = call_stack_ref(stack);
		}
		if (call_stack_equal(*known, stack)) {
			step->stacks[i].weight += ns;
			return;
		}
		if (step->stacks[i].weight < step->stacks[lightest].weight)
			lightest = i;
	}
	if (step->stacks[lightest].weight > ns) {
		step->stacks[lightest].weight -= ns;
		return;
	}
	call_stack_unref(step->stacks[lightest].stack);
	step->stacks[lightest].stack = call_stack_ref(stack);
	step->stacks[lightest].weight = ns;
}

static void update_step(struct tally *self, struct watch *watch, struct tally_step *step,
			const struct chain_link *link, uint64_t ns)
{
	struct watched_thread *thread = link->thread;

	step->step.gaps = link->gaps;
	if (step->step.remote.known && thread->wait.what.remote.known)
		step->step.remote = thread->wait.what.remote;
	if (link->is_guess || thread->state == 'R')
		return;
	if (thread->call_error) {
		step->step.gaps |= link->kind == WHY_IDLE ? 0 : explain_access_gaps(thread);
		return;
	}
	if (!thread->stack_read || (thread->stack && thread->stack->lacks_lines))
		read_stack(self, watch, thread, !step->stacks[0].stack);
	if (thread->stack_read && thread->stack)
		add_stack(step, thread->stack, ns);
}

static bool shows_stacks(const struct watch *watch, const struct chain *chain)
{
	const struct watched_process *process = chain->links->thread->process;

	return chain->end != CHAIN_JOINED &&
	       (chain->links->kind != WHY_IDLE ||
		(watch->target_count == 1 &&
		 (process->live_count == 1 || !process->is_whole_target)));
}

void tally_add(struct tally *self, struct watch *watch, const struct chain *chain)
{
	struct watched_thread *thread = chain->links->thread;
	uint64_t since = thread->tallied_at ? thread->tallied_at : thread->listed_at;
	uint64_t ns = MAX(subtract_capped(thread->sampled_at, since), 1);

	thread->tallied_at = thread->sampled_at;
	thread->last_share = SIZE_MAX;
	if (thread->state == 'R' || chain->end == CHAIN_PENDING)
		return;

	struct tally_entry *entry = find_entry(self, chain);
	struct tally_example *example = find_example(entry, watch, chain, ns);

	thread->last_share = find_share(thread, entry);
	recent_add(&thread->shares[thread->last_share].time, ns);
	if (!example)
		return;
	example->weight += ns;
	example->seen_at = thread->sampled_at;
	for (size_t i = 0; shows_stacks(watch, chain) && i < chain->length; i++)
		update_step(self, watch, &example->steps[i], &chain->links[i], ns);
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

static void merge_thread(struct watched_thread *sum, const struct watched_thread *thread)
{
	recent_merge(&sum->times.watched, &thread->times.watched);
	recent_merge(&sum->times.running, &thread->times.running);
	recent_merge(&sum->times.queued, &thread->times.queued);
	recent_merge(&sum->times.throttled, &thread->times.throttled);
	sum->merged += thread->merged + 1;
	for (size_t i = 0; i < thread->share_count; i++) {
		size_t share = find_share(sum, thread->shares[i].entry);

		recent_merge(&sum->shares[share].time, &thread->shares[i].time);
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

static void age_examples(struct tally_entry *entry, uint64_t before)
{
	for (size_t i = 0; i < TALLY_EXAMPLES; i++) {
		struct tally_example *example = &entry->examples[i];

		example->weight = example->seen_at < before ? 0 : example->weight / 2;
		for (size_t step = 0; step < example->length; step++)
			for (size_t j = 0; j < TALLY_STACKS; j++)
				example->steps[step].stacks[j].weight /= 2;
	}
}

void tally_age(struct tally *self, struct watch *watch, uint64_t before)
{
	for (size_t i = 0; i < watch->target_count; i++)
		for (size_t j = 0; j < watch->targets[i]->count; j++)
			age_shares(watch->targets[i]->threads[j]);
	for (struct tally_entry *entry = self->entries, *next; entry; entry = next) {
		next = entry->hh.next;
		if (entry->users)
			age_examples(entry, before);
		else
			remove_entry(self, entry);
	}
}

const struct tally_example *tally_commonest(const struct tally_entry *entry)
{
	const struct tally_example *best = entry->examples;

	for (size_t i = 1; i < TALLY_EXAMPLES; i++)
		if (entry->examples[i].weight > best->weight)
			best = &entry->examples[i];
	return best;
}

struct why_step tally_step(const struct tally_example *example, size_t index)
{
	const struct tally_step *from = &example->steps[index];
	struct why_step step = why_step_copy(&from->step);
	size_t best = 0;

	for (size_t i = 1; i < TALLY_STACKS; i++)
		if (from->stacks[i].weight > from->stacks[best].weight)
			best = i;
	step.stack = call_stack_ref(from->stacks[best].stack);
	return step;
}
