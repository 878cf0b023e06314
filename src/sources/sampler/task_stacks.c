#include "sources/sampler/task_stacks.h"

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "sources/sampler/clock_sampler.h"

#define GATHER_NS (50 * NS_PER_MS)
#define SWEEP_NS (250 * NS_PER_MS)
#define KNOWN_STACKS_MAX 1024
#define KERNEL_SHARE_MIN 0.25 /* that is worth a mention where it has no samples */

/* Threads that are at the same place share a stack. */
struct known_stack {
	struct call_stack *first;
	struct call_stack *with_lines; /* if that lacked some, and they have come; or NULL */
	UT_hash_handle hh;
	size_t count;
	struct stack_frame *frames[];
};

struct task_stacks {
	struct profile_target target;
	struct profile_builder builder;
	struct hot_paths paths;
	struct clock_sampler *sampler; /* NULL until it is needed */
	struct known_stack *known;
	uint64_t gather_at, sweep_at;
};

struct task_stacks *task_stacks_new(void)
{
	struct task_stacks *self = xcalloc(1, sizeof(*self));

	profile_builder_init(&self->builder, &self->target,
			     (struct profile_detail){ .stacks = true, .lines = true }, 1);
	self->builder.processes.objects.reads_variables = true;
	self->builder.namer.searches = true;
	self->paths.lines = &self->builder.lines;
	return self;
}

static void free_known(struct known_stack *known)
{
	call_stack_unref(known->first);
	call_stack_unref(known->with_lines);
	while (known->count)
		stack_frame_unref(known->frames[--known->count]);
	free(known);
}

static void forget_known(struct task_stacks *self)
{
	struct known_stack *known = self->known;

	HASH_CLEAR(hh, self->known);
	for (struct known_stack *next; known; known = next) {
		next = known->hh.next;
		free_known(known);
	}
}

void task_stacks_free(struct task_stacks *self)
{
	if (!self)
		return;
	clock_sampler_free(self->sampler);
	forget_known(self);
	hot_paths_free(&self->paths);
	profile_builder_free(&self->builder);
	free(self);
}

/* Returns whether any of the lines has yet to be found. */
static bool ask_for_lines(struct task_stacks *self, struct stack_frame *const *frames, size_t count)
{
	bool lacks = false;

	for (size_t i = 0; i < count; i++)
		lacks |= line_lookup_ask(&self->builder.lines, frames[i]);
	return lacks;
}

/* The frames are from the leaf outwards. */
static struct call_stack *describe(struct task_stacks *self, struct stack_frame *const *frames,
				   size_t count, bool cut)
{
	struct call_stack *stack = call_stack_new();

	if (ask_for_lines(self, frames, count))
		line_lookup_collect(&self->builder.lines, true);
	stack->cut = cut;
	stack->lacks_lines = ask_for_lines(self, frames, count);
	while (count--) {
		const struct stack_frame *frame = stack_frame_meaning(frames[count]);

		call_stack_add(stack, frame->symbol, frame->object, frame->source.file,
			       frame->source.line);
	}
	return stack;
}

/* Takes over the entry. */
static struct known_stack *find_known(struct task_stacks *self, struct known_stack *entry, bool cut)
{
	size_t key_size = entry->count * sizeof(struct stack_frame *);
	struct known_stack *known;

	HASH_FIND(hh, self->known, entry->frames, key_size, known);
	if (known && known->first->cut == cut) {
		free_known(entry);
		return known;
	}
	if (HASH_COUNT(self->known) == KNOWN_STACKS_MAX)
		forget_known(self);
	entry->first = describe(self, entry->frames, entry->count, cut);
	HASH_ADD_KEYPTR(hh, self->known, entry->frames, key_size, entry);
	return entry;
}

static struct call_stack *best_of(struct task_stacks *self, struct known_stack *known)
{
	if (known->first->lacks_lines && !known->with_lines) {
		line_lookup_collect(&self->builder.lines, false);
		if (!ask_for_lines(self, known->frames, known->count))
			known->with_lines =
				describe(self, known->frames, known->count, known->first->cut);
	}
	return call_stack_ref(known->with_lines ? known->with_lines : known->first);
}

struct call_stack *task_stacks_with_lines(struct task_stacks *self, struct call_stack *stack)
{
	for (struct known_stack *known = self->known; known && stack && stack->lacks_lines;
	     known = known->hh.next)
		if (known->first == stack)
			return best_of(self, known);
	return call_stack_ref(stack);
}

struct call_stack *task_stacks_asleep(struct task_stacks *self, pid_t pid, pid_t tid,
				      const struct system_call *call)
{
	struct named_stack named;

	if (sleeping_stacks_read(&self->builder.asleep, pid, tid, call, &named))
		return NULL;

	size_t depth = named_stack_depth(&named);
	struct known_stack *entry =
		xcalloc(1, sizeof(*entry) + depth * sizeof(struct stack_frame *));

	for (; entry->count < depth; entry->count++)
		entry->frames[entry->count] = stack_frame_ref(
			profile_builder_frame_at(&self->builder, &named, entry->count));
	named_stack_free(&named);
	return best_of(self, find_known(self, entry, named.cut));
}

char *task_stacks_variable(struct task_stacks *self, pid_t pid, uint64_t address)
{
	return sleeping_stacks_name_variable(&self->builder.asleep, pid, address);
}

int task_stacks_sample(struct task_stacks *self, pid_t pid)
{
	if (!self->sampler)
		self->sampler = clock_sampler_new(&self->builder, &self->paths);
	return clock_sampler_add(self->sampler, pid);
}

/* The lines of a sample now and then bring in what the hottest paths will need. */
static void gather(struct task_stacks *self)
{
	clock_sampler_drain(self->sampler);
	if (self->paths.count) {
		const struct path_sample *latest = self->paths.samples[self->paths.count - 1];

		ask_for_lines(self, latest->frames, latest->count);
	}
	clock_sampler_follow(self->sampler);
}

uint64_t task_stacks_work(struct task_stacks *self, UNUSED uint64_t deadline)
{
	if (self->sampler && clock_now() >= self->gather_at) {
		gather(self);
		self->gather_at = clock_now() + GATHER_NS;
	}
	if (clock_now() >= self->sweep_at) {
		processes_update_jit_maps(&self->builder.processes);
		line_lookup_collect(&self->builder.lines, false);
		profile_builder_sweep(&self->builder);
		self->sweep_at = clock_now() + SWEEP_NS;
	}
	return self->sampler ? self->gather_at : UINT64_MAX;
}

static bool is_much(uint64_t system_ns, uint64_t user_ns)
{
	return (double)system_ns > KERNEL_SHARE_MIN * (double)(system_ns + user_ns);
}

struct hottest_stack task_stacks_hottest(struct task_stacks *self, pid_t pid, pid_t tid,
					 uint64_t since)
{
	struct hottest_stack hottest = { 0 };
	struct proc_stat stat;

	if (!self->sampler)
		return hottest;
	clock_sampler_drain(self->sampler);

	struct hot_path path = hot_paths_find(&self->paths, pid, tid, since);

	if (path.sample) {
		hottest.stack =
			describe(self, path.sample->frames, path.sample->count, path.sample->cut);
		hottest.share = (double)path.leaf_ns / (double)path.all_ns;
	}
	/* The process's time in the kernel may be another thread's. */
	hottest.lacks_kernel =
		is_much(path.unsampled_ns, path.process_ns) &&
		(!tid || proc_stat(pid, tid, &stat) || is_much(stat.system_ns, stat.user_ns));
	return hottest;
}
