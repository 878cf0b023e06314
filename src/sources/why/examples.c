#include "sources/why/examples.h"

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "sources/why/explain.h"
#include "sources/why/wait_key.h"

/* Reading stacks may take a twentieth of the time, and this much at once. */
#define STACKS_SHARE 20
#define STACKS_BURST_NS (5 * NS_PER_MS)

/* The first stack of a step is worth reading at almost any cost. */
#define FIRST_STACKS_BURST_NS (500 * NS_PER_MS)
#define TRIES_MAX 4
#define CATCH_MAX_NS (500 * NS_PER_US)

static void clear_example(struct example *example)
{
	for (size_t i = 0; i < example->length; i++) {
		why_step_clear(&example->steps[i].step);
		late_variable_free(example->steps[i].lock);
		for (size_t j = 0; j < EXAMPLE_STACKS_MAX; j++)
			call_stack_unref(example->steps[i].stacks[j].stack);
	}
	free(example->steps);
	*example = (struct example){ 0 };
}

void examples_clear(struct examples *self)
{
	for (size_t i = 0; i < EXAMPLES_MAX; i++)
		clear_example(&self->items[i]);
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

static void start_step(struct example_step *step, struct watch *watch, const struct chain *chain,
		       size_t index)
{
	const struct chain_link *link = &chain->links[index];
	const struct watched_thread *thread = link->thread;

	step->step = chain_link_step(watch, link, index + 1 < chain->length ? link + 1 : NULL);
	if (thread->wait.futex.address && step->step.object && text_starts(step->step.object, "0x"))
		step->lock = task_stacks_late_variable(watch->stacks, thread->process->pid,
						       thread->wait.futex.address);
}

/* A new one wears the lightest down, and then takes its place. Until then this gives NULL. */
static struct example *find_example(struct examples *self, struct watch *watch,
				    const struct chain *chain, uint64_t ns)
{
	struct example *example = self->items;
	uint64_t key = key_of_example(chain);

	for (size_t i = 0; i < EXAMPLES_MAX; i++) {
		if (self->items[i].length && self->items[i].key == key)
			return &self->items[i];
		if (self->items[i].weight < example->weight)
			example = &self->items[i];
	}
	/* Any thread of a cycle tells it as well as another. */
	if (chain->links->kind == WHY_DEADLOCK && examples_commonest(self)->weight)
		return NULL;
	if (example->weight >= ns || (example->length && self->round == watch->round)) {
		example->weight = subtract_capped(example->weight, ns);
		return NULL;
	}
	self->round = watch->round;
	clear_example(example);
	example->key = key;
	example->root_wait = wait_key(chain->links[chain->length - 1].thread);
	example->length = chain->length;
	example->steps = xcalloc(chain->length, sizeof(*example->steps));
	for (size_t i = 0; i < chain->length; i++)
		start_step(&example->steps[i], watch, chain, i);
	return example;
}

/* A short wait is over by now, but a thread that has many comes back to the very same call. */
static struct call_stack *catch_stack(struct watch *watch, const struct watched_thread *thread,
				      int tries)
{
	const struct watched_process *process = thread->process;
	const struct system_call *wanted = &thread->call;
	struct call_stack *stack =
		task_stacks_copy(watch->stacks, process->pid, thread->tid, wanted);
	uint64_t limit = clock_now() + CATCH_MAX_NS;
	struct system_call call;

	while (!stack && tries > 1 && !watched_is_still(thread) && clock_now() < limit) {
		if (proc_thread_call(process->pid, thread->tid, process->launched, &call) ||
		    call.number != wanted->number || call.arguments[0] != wanted->arguments[0] ||
		    call.sp != wanted->sp || call.pc != wanted->pc)
			continue;
		stack = task_stacks_copy(watch->stacks, process->pid, thread->tid, &call);
		tries--;
	}
	return stack;
}

static void read_stack(struct stack_budget *budget, struct watch *watch,
		       struct watched_thread *thread, bool is_first)
{
	uint64_t now = clock_now();

	budget->overspent_ns =
		subtract_capped(budget->overspent_ns, (now - budget->read_at) / STACKS_SHARE);
	budget->read_at = now;
	if (budget->overspent_ns > (is_first ? FIRST_STACKS_BURST_NS : STACKS_BURST_NS))
		return;
	call_stack_unref(thread->stack);
	thread->stack = catch_stack(watch, thread, is_first ? TRIES_MAX : 1);
	thread->stack_read = true;
	/* One that had to read mappings says nothing of what the next will cost. */
	budget->overspent_ns += MIN(clock_now() - now, STACKS_BURST_NS);
}

/* Those that have no frames yet are not known to be alike. */
static bool is_same_stack(const struct call_stack *a, const struct call_stack *b)
{
	return a == b || (a && a->count && call_stack_equal(a, b));
}

/* Some may turn out to be the same, once they are finished. */
static void update_stacks(struct watch *watch, struct example_stack stacks[EXAMPLE_STACKS_MAX])
{
	for (size_t i = 0; i < EXAMPLE_STACKS_MAX; i++) {
		task_stacks_update(watch->stacks, &stacks[i].stack);
		for (size_t j = 0; j < i && stacks[i].weight; j++) {
			if (is_same_stack(stacks[j].stack, stacks[i].stack)) {
				stacks[j].weight += stacks[i].weight;
				stacks[i].weight = 0;
			}
		}
	}
}

static void add_stack(struct example_step *step, struct call_stack *stack, uint64_t ns)
{
	size_t lightest = 0;

	for (size_t i = 0; i < EXAMPLE_STACKS_MAX; i++) {
		if (is_same_stack(step->stacks[i].stack, stack)) {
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

static void update_step(struct stack_budget *budget, struct watch *watch, struct example_step *step,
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
	if (!thread->stack_read || !thread->stack)
		read_stack(budget, watch, thread, !thread->stack_read && !step->stacks[0].stack);
	if (!thread->stack_read || !thread->stack)
		return;
	task_stacks_update(watch->stacks, &thread->stack);
	update_stacks(watch, step->stacks);
	add_stack(step, thread->stack, ns);
}

void examples_add(struct examples *self, struct watch *watch, const struct chain *chain,
		  uint64_t ns, struct stack_budget *budget)
{
	struct example *example = find_example(self, watch, chain, ns);

	if (!example)
		return;
	example->weight += ns;
	example->seen_at = chain->links->thread->sampled_at;
	for (size_t i = 0; budget && i < chain->length; i++)
		update_step(budget, watch, &example->steps[i], &chain->links[i], ns);
}

void examples_age(struct examples *self, uint64_t before)
{
	for (size_t i = 0; i < EXAMPLES_MAX; i++) {
		struct example *example = &self->items[i];

		example->weight = example->seen_at < before ? 0 : example->weight / 2;
		for (size_t step = 0; step < example->length; step++)
			for (size_t j = 0; j < EXAMPLE_STACKS_MAX; j++)
				example->steps[step].stacks[j].weight /= 2;
	}
}

const struct example *examples_commonest(const struct examples *self)
{
	const struct example *best = self->items;

	for (size_t i = 1; i < EXAMPLES_MAX; i++)
		if (self->items[i].weight > best->weight)
			best = &self->items[i];
	return best;
}

struct why_step example_step(struct watch *watch, const struct example *example, size_t index)
{
	const struct example_step *from = &example->steps[index];
	struct why_step step = why_step_copy(&from->step);
	struct example_stack stacks[EXAMPLE_STACKS_MAX], *best = stacks;
	AUTO_FREE char *lock = late_variable_name(from->lock);

	if (lock)
		xreplace(&step.object, lock);
	for (size_t i = 0; i < EXAMPLE_STACKS_MAX; i++)
		stacks[i] = (struct example_stack){ call_stack_ref(from->stacks[i].stack),
						    from->stacks[i].weight };
	update_stacks(watch, stacks);
	for (size_t i = 1; i < EXAMPLE_STACKS_MAX; i++)
		if (stacks[i].weight > best->weight)
			best = &stacks[i];
	if (best->stack && !best->stack->count)
		step.gaps |= WHY_GAP_TOO_SHORT;
	else
		step.stack = call_stack_ref(best->stack);
	for (size_t i = 0; i < EXAMPLE_STACKS_MAX; i++)
		call_stack_unref(stacks[i].stack);
	return step;
}
