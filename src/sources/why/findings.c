#include "sources/why/findings.h"

#include "sources/why/runnable.h"
#include "sources/why/sample.h"
#include "sources/why/time_parts.h"
#include "sources/why/wait_key.h"

#define FINDINGS_MAX 32
#define SHARE_MIN 0.002

/* Waits of one kind that each take less than this are one finding, if there are so many. */
#define SMALL_SHARE 0.05
#define SMALL_COUNT_MIN 4

/* So many threads are told apart by a function that has this much of their samples. */
#define HOTTEST_MAX 32
#define FUNCTION_SHARE_MIN 0.6

#define WHOLE_SHARE_MIN 0.1 /* of a finding, for its whole chains to speak for its partial ones */

/* Parts with one key, the longest first. */
struct group {
	struct time_part *parts;
	size_t count;
	uint64_t ns;
};

static int compare_parts(const void *a, const void *b)
{
	const struct time_part *x = a, *y = b;

	return x->key != y->key ? COMPARE(x->key, y->key) : COMPARE(y->ns, x->ns);
}

static int compare_groups(const void *a, const void *b)
{
	return COMPARE(((const struct group *)b)->ns, ((const struct group *)a)->ns);
}

/* Returns how many there are. The longest comes first. */
static size_t make_groups(struct time_parts *parts, struct group **groups)
{
	size_t count = 0;

	sort_array(parts->items, parts->count, sizeof(*parts->items), compare_parts);
	for (size_t i = 0; i < parts->count; i++) {
		if (!i || parts->items[i].key != parts->items[i - 1].key)
			APPEND(*groups, count, (struct group){ .parts = &parts->items[i] });
		(*groups)[count - 1].count++;
		(*groups)[count - 1].ns += parts->items[i].ns;
	}
	sort_array(*groups, count, sizeof(**groups), compare_groups);
	return count;
}

/* The share of a hottest stack is that of this function. */
static const struct named_frame *real_leaf(const struct call_stack *stack)
{
	const struct named_frame *frame = &stack->frames[stack->count - 1];

	while (frame->inlined && frame > stack->frames)
		frame--;
	return frame;
}

/*
 * Threads that each spend most of their time in another function are other findings. Those that
 * have too few samples to tell go with the first.
 */
static void split_by_function(struct watch *watch, const struct group *group, uint64_t since)
{
	for (size_t i = 0; i < group->count; i++) {
		struct time_part *part = &group->parts[i];

		if (i >= HOTTEST_MAX || !part->thread || part->ns < group->ns / 100) {
			part->key = group->parts->key;
			continue;
		}

		struct hottest_stack hottest = task_stacks_hottest(
			watch->stacks, part->process->pid, part->thread->tid, since);

		if (!hottest.stack)
			part->key = group->parts->key;
		else if (hottest.stack->count && hottest.share > FUNCTION_SHARE_MIN)
			part->key = wait_key_add_text(part->key, real_leaf(hottest.stack)->symbol);
		call_stack_unref(hottest.stack);
	}
}

static bool is_small_wait(const struct group *group, uint64_t busy_ns)
{
	return group->parts->entry && group->parts->kind != WHY_DEADLOCK &&
	       (double)group->ns < SMALL_SHARE * (double)busy_ns;
}

static void set_keys(struct watch *watch, struct time_parts *parts, uint64_t since)
{
	AUTO_FREE struct group *groups = NULL;

	for (size_t i = 0; i < parts->count; i++) {
		struct time_part *part = &parts->items[i];

		part->key = part->entry ? part->entry->finding_key : part->kind;
	}

	size_t count = make_groups(parts, &groups);

	for (size_t i = 0; i < count; i++) {
		const struct group *group = &groups[i];
		size_t alike = 0;

		if (group->parts->kind == WHY_RUNNING && group->count > 1)
			split_by_function(watch, group, since);
		if (!is_small_wait(group, parts->busy_ns))
			continue;
		for (size_t j = 0; j < count && alike < SMALL_COUNT_MIN; j++)
			alike += is_small_wait(&groups[j], parts->busy_ns) &&
				 groups[j].parts->entry->kind_key == group->parts->entry->kind_key;
		for (size_t j = 0; alike == SMALL_COUNT_MIN && j < group->count; j++)
			group->parts[j].key = group->parts[j].entry->kind_key;
	}
}

/* Of one thread's parts, that of the most threads comes first. */
static int compare_threads(const void *a, const void *b)
{
	const struct time_part *x = a, *y = b;

	return x->thread != y->thread ? COMPARE((uintptr_t)x->thread, (uintptr_t)y->thread)
				      : COMPARE(y->merged, x->merged);
}

static size_t count_threads(const struct group *group)
{
	AUTO_FREE struct time_part *parts = xmemdup(group->parts, group->count * sizeof(*parts));
	size_t count = 0;

	sort_array(parts, group->count, sizeof(*parts), compare_threads);
	for (size_t i = 0; i < group->count; i++)
		if (parts[i].thread && (!i || parts[i].thread != parts[i - 1].thread))
			count += MAX(parts[i].merged, 1);
	return MAX(count, 1);
}

/* The entry whose chain speaks for a group. Sets the share of the time that led to its root. */
static const struct tally_entry *choose_entry(const struct group *group, double *share)
{
	struct tally_entry *best = NULL;
	uint64_t whole_ns = 0, alike_ns = 0;

	for (size_t i = 0; i < group->count; i++)
		group->parts[i].entry->ns = 0;
	for (size_t i = 0; i < group->count; i++) {
		group->parts[i].entry->ns += group->parts[i].ns;
		whole_ns += group->parts[i].entry->end == CHAIN_WHOLE ? group->parts[i].ns : 0;
	}

	bool only_whole = (double)whole_ns >= WHOLE_SHARE_MIN * (double)group->ns;

	for (size_t i = 0; i < group->count; i++) {
		struct tally_entry *entry = group->parts[i].entry;

		if (only_whole && entry->end != CHAIN_WHOLE)
			continue;
		if (!best || entry->is_in_cycle > best->is_in_cycle ||
		    (entry->is_in_cycle == best->is_in_cycle && entry->ns > best->ns))
			best = entry;
	}
	if (!best)
		best = group->parts->entry;
	for (size_t i = 0; i < group->count; i++)
		if (group->parts[i].entry->chain_key == best->chain_key ||
		    best->kind == WHY_DEADLOCK)
			alike_ns += group->parts[i].ns;
	*share = (double)alike_ns / (double)MAX(only_whole ? whole_ns : group->ns, 1);
	return best;
}

/* It may have exited before it could be looked at. */
static struct why_step waker_step(const struct watched_thread *thread)
{
	const struct waker *waker = &thread->waker;

	if (thread->woke.task && thread->woke.task->tid == waker->tid)
		return why_step_copy(&thread->woke);
	return (struct why_step){ task_new(&(struct task){ .pid = waker->pid,
							   .tid = waker->tid,
							   .command = waker->name }),
				  .link = WHY_LINK_WAKER };
}

/* A wait that ended only once was sampled before its waker was known. */
static void add_late_waker(struct watch *watch, struct finding *finding, uint64_t root_wait)
{
	struct why_step *root =
		finding->chain_length ? &finding->chain[finding->chain_length - 1] : &finding->step;
	const struct watched_thread *thread = watched_find(watch, root->task);

	if (!(root->gaps & WHY_GAP_NOT_WOKEN) || !thread || thread->waker_for != root_wait)
		return;
	root->gaps = (root->gaps & ~(unsigned)WHY_GAP_NOT_WOKEN) | sample_waker_gap(thread);
	if (!thread->waker.pid)
		return;
	if (root->kind == WHY_UNKNOWN && root->on == WHY_ON_FUTEX)
		root->kind = WHY_LOCK;
	APPEND(finding->chain, finding->chain_length, waker_step(thread));
}

static void describe_wait(struct watch *watch, const struct group *group, uint64_t since,
			  struct finding *finding)
{
	const struct tally_entry *entry = choose_entry(group, &finding->chain_share);
	const struct example *example = examples_commonest(&entry->examples);

	finding->step = example_step(watch, example, 0);
	if (entry->is_in_cycle)
		finding->threads = MAX(finding->threads, example->length - 1);
	if (entry->has_many_objects || group->parts->key != entry->finding_key)
		xreplace(&finding->step.object, NULL);
	for (size_t i = 1; i < example->length; i++)
		APPEND(finding->chain, finding->chain_length, example_step(watch, example, i));
	if (example->length > 1 && example->steps[example->length - 1].step.kind == WHY_RUNNING)
		runnable_end_chain(watch, finding, since);
	else
		add_late_waker(watch, finding, example->root_wait);
}

static void describe_runnable(struct watch *watch, const struct time_part *part, uint64_t since,
			      struct finding *finding)
{
	const struct watched_thread *thread = part->thread;

	finding->step = watched_step(part->process, part->merged ? NULL : thread);
	finding->step.kind = part->kind;
	finding->chain_share = 1;
	if (part->kind == WHY_UNKNOWN)
		return;
	if (thread && part->kind != WHY_RUNNING)
		runnable_set_queued(&finding->step, thread, part->kind);
	runnable_add_hottest(watch, &finding->step, since);
	if (thread && part->kind == WHY_QUEUED)
		runnable_add_neighbour(watch, finding, thread, since);
}

/*
 * A wait comes before what its holder does for as long, as its chain tells both. A thread that
 * sleeps while another works is seldom the trouble.
 */
static double importance(const struct why *why, const struct finding *finding)
{
	enum why_kind kind = finding->step.kind;

	if (kind == WHY_DEADLOCK)
		return 2 + finding->share;
	if (kind == WHY_LOCK || (kind == WHY_PEER && finding->chain_length))
		return 1.5 * finding->share;
	return finding->share * (kind == WHY_SLEEP && why->threads > 1 ? 0.2 : 1);
}

/* Keeps the findings in order, and takes this one over. */
static void insert(struct why *why, struct finding finding)
{
	size_t place = why->count;

	APPEND(why->findings, why->count, finding);
	for (; place && importance(why, &why->findings[place - 1]) < importance(why, &finding);
	     place--)
		why->findings[place] = why->findings[place - 1];
	why->findings[place] = finding;
}

/* For a target that had nothing to do, or of which nothing was seen. */
static struct finding only_finding(struct watch *watch, const struct time_parts *parts)
{
	struct finding finding = { .threads = parts->threads, .ns = parts->idle_ns, .share = 1 };

	if (parts->idle && !parts->unseen)
		finding.step = example_step(watch, examples_commonest(&parts->idle->examples), 0);
	else
		finding.step = watched_step(watch->targets[0], NULL);
	finding.step.kind = parts->idle_ns && !parts->unseen ? WHY_IDLE : WHY_UNKNOWN;
	finding.step.gaps |= parts->unseen ? WHY_GAP_TOO_SHORT : 0;
	if (watch->target_count == 1 && watch->targets[0]->has_no_way_in)
		finding.step.gaps |= WHY_GAP_NO_WAY_IN;
	return finding;
}

void findings_make(struct why *why, struct watch *watch, uint64_t since)
{
	struct time_parts parts =
		time_parts_split(watch, why->span_ns, why->exited && watch->targets[0]->launched);
	AUTO_FREE struct group *groups = NULL;

	why->threads = parts.threads;
	why->idle_ns = parts.idle_ns;
	why->busy_ns = parts.busy_ns;
	set_keys(watch, &parts, since);

	size_t count = make_groups(&parts, &groups);

	for (size_t i = 0; i < count; i++) {
		const struct group *group = &groups[i];
		struct finding finding = { .threads = count_threads(group),
					   .ns = group->ns,
					   .share = (double)group->ns / (double)parts.busy_ns };

		if (i && (i >= FINDINGS_MAX || finding.share < SHARE_MIN) &&
		    group->parts->kind != WHY_DEADLOCK)
			continue;
		if (group->parts->entry)
			describe_wait(watch, group, since, &finding);
		else
			describe_runnable(watch, group->parts, since, &finding);
		insert(why, finding);
	}
	if (!why->count)
		APPEND(why->findings, why->count, only_finding(watch, &parts));
	free(parts.items);
}
