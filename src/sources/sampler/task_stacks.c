#include "sources/sampler/task_stacks.h"

#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "sources/sampler/clock_sampler.h"

#define GATHER_NS (50 * NS_PER_MS)
#define SWEEP_NS (250 * NS_PER_MS)
#define KNOWN_STACKS_MAX 1024
#define EARLY_STACKS_MAX 256
#define EARLY_SHARE_MAX 0.1   /* of the samples, for the others to tell the hottest path */
#define KERNEL_SHARE_MIN 0.25 /* that is worth a mention where it has no samples */

/* Threads that are at the same place share a stack. */
struct known_stack {
	struct call_stack *first;
	struct call_stack *with_lines; /* if that lacked some, and they have come; or NULL */
	UT_hash_handle hh;
	size_t count;
	struct stack_frame *frames[];
};

/* One that was copied before the symbols that it needs had been loaded. */
struct early_stack {
	struct call_stack *stand_in;
	struct stack_snapshot snapshot;
	struct call_stack *named; /* takes the snapshot's place */
};

struct late_variable {
	struct mappings *mappings;
	pid_t tid;
	uint64_t address;
};

struct task_stacks {
	struct profile_target target;
	struct profile_builder builder;
	struct hot_paths paths;
	struct clock_sampler *sampler; /* NULL until it is needed */
	struct known_stack *known;
	struct early_stack early[EARLY_STACKS_MAX];
	size_t early_count;
	uint64_t gather_at, sweep_at;
};

struct task_stacks *task_stacks_new(bool no_inline)
{
	struct task_stacks *self = xcalloc(1, sizeof(*self));

	profile_builder_init(
		&self->builder, &self->target,
		(struct profile_detail){ .stacks = true, .no_inline = no_inline, .lines = true },
		1);
	self->builder.processes.objects.reads_variables = true;
	self->builder.processes.objects.loads_in_background = true;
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

static void forget_early(struct task_stacks *self, struct early_stack *early)
{
	call_stack_unref(early->stand_in);
	call_stack_unref(early->named);
	stack_snapshot_clear(&early->snapshot);
	*early = self->early[--self->early_count];
}

void task_stacks_free(struct task_stacks *self)
{
	if (!self)
		return;
	clock_sampler_free(self->sampler);
	while (self->early_count)
		forget_early(self, self->early);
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

static void add_with_inlined(struct call_stack *stack, const struct stack_frame *frame)
{
	if (frame->outer)
		add_with_inlined(stack, frame->outer);
	call_stack_add(stack, frame->symbol, frame->object, frame->source.file, frame->source.line);
	stack->frames[stack->count - 1].inlined = frame->inlined;
}

static void add_without_inlined(struct call_stack *stack, struct stack_frame *frame)
{
	const struct frame_source *source = &stack_frame_own(frame)->source;

	call_stack_add(stack, stack_frame_real(frame)->symbol, frame->object, source->file,
		       source->line);
}

/* The frames are from the leaf outwards. */
static struct call_stack *describe(struct task_stacks *self, struct stack_frame *const *frames,
				   size_t count, bool cut)
{
	struct call_stack *stack = call_stack_new();

	stack->cut = cut;
	stack->is_unfinished = ask_for_lines(self, frames, count);
	while (count--) {
		struct stack_frame *frame = stack_frame_meaning(frames[count]);

		if (self->builder.detail.no_inline)
			add_without_inlined(stack, frame);
		else
			add_with_inlined(stack, frame);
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
	if (known->first->is_unfinished && !known->with_lines &&
	    !ask_for_lines(self, known->frames, known->count))
		known->with_lines = describe(self, known->frames, known->count, known->first->cut);
	return call_stack_ref(known->with_lines ? known->with_lines : known->first);
}

/* Frees `named`. Returns NULL if it is early. */
static struct call_stack *share_stack(struct task_stacks *self, struct named_stack *named)
{
	if (named->is_early) {
		named_stack_free(named);
		return NULL;
	}

	size_t depth = named_stack_depth(named);
	struct known_stack *entry =
		xcalloc(1, sizeof(*entry) + depth * sizeof(struct stack_frame *));

	profile_builder_place(&self->builder, named);
	for (; entry->count < depth; entry->count++)
		entry->frames[entry->count] = stack_frame_ref(named->frames[entry->count]);
	named_stack_free(named);
	return best_of(self, find_known(self, entry, named->cut));
}

static void forget_unwanted(struct task_stacks *self)
{
	for (size_t i = self->early_count; i--;)
		if (self->early[i].stand_in->references == 1)
			forget_early(self, &self->early[i]);
}

struct call_stack *task_stacks_copy(struct task_stacks *self, pid_t pid, pid_t tid,
				    const struct system_call *call)
{
	struct sleeping_stacks *asleep = &self->builder.asleep;
	struct named_stack named;

	if (sleeping_stacks_read(asleep, pid, tid, call, &named))
		return NULL;

	struct call_stack *stack = share_stack(self, &named);

	forget_unwanted(self);
	if (stack || self->early_count == EARLY_STACKS_MAX)
		return stack;
	stack = call_stack_new();
	stack->is_unfinished = true;
	self->early[self->early_count++] = (struct early_stack){ stack, asleep->last, NULL };
	asleep->last = (struct stack_snapshot){ 0 };
	return call_stack_ref(stack);
}

/* Returns whether any symbols have come. What is named by them may start to load others. */
static bool collect_symbols(struct task_stacks *self, bool waits)
{
	bool any = object_table_collect(&self->builder.processes.objects, waits);
	struct named_stack named;

	any |= kernel_code_collect(self->builder.namer.kernel, waits && !any);
	if (!any)
		return false;
	forget_unwanted(self);
	for (struct early_stack *early = self->early; early < self->early + self->early_count;
	     early++) {
		if (early->named)
			continue;
		stack_snapshot_name(&early->snapshot, &self->builder.namer, &named);
		if ((early->named = share_stack(self, &named)))
			stack_snapshot_clear(&early->snapshot);
	}
	if (self->sampler)
		clock_sampler_name_early(self->sampler);
	return true;
}

static void replace_stack(struct call_stack **stack, struct call_stack *by)
{
	call_stack_unref(*stack);
	*stack = by;
}

void task_stacks_update(struct task_stacks *self, struct call_stack **stack)
{
	if (!*stack || !(*stack)->is_unfinished)
		return;
	for (size_t i = 0; i < self->early_count; i++)
		if (self->early[i].stand_in == *stack && self->early[i].named)
			replace_stack(stack, call_stack_ref(self->early[i].named));
	for (struct known_stack *known = self->known; known; known = known->hh.next)
		if (known->first == *stack)
			replace_stack(stack, best_of(self, known));
}

struct call_stack *task_stacks_asleep(struct task_stacks *self, pid_t pid, pid_t tid,
				      const struct system_call *call)
{
	struct call_stack *stack = task_stacks_copy(self, pid, tid, call);

	while (stack && !stack->count && collect_symbols(self, true))
		task_stacks_update(self, &stack);
	if (stack && !stack->count)
		replace_stack(&stack, NULL);
	return stack;
}

/* A file's data follows its code, at the distance that its headers give. */
static const struct mapping *code_before(const struct late_variable *self)
{
	return self && self->mappings ? mappings_find_file_before(self->mappings, self->address)
				      : NULL;
}

char *late_variable_name(const struct late_variable *self)
{
	const struct mapping *code = code_before(self);
	uint64_t start = code && mapping_load(code, self->tid)
				 ? mapping_file_address(code, code->start)
				 : UINT64_MAX;

	return start == UINT64_MAX
		       ? NULL
		       : object_name_variable(code->object, start + self->address - code->start);
}

void late_variable_free(struct late_variable *self)
{
	if (self)
		mappings_unref(self->mappings);
	free(self);
}

static struct late_variable find_variable(struct task_stacks *self, pid_t pid, uint64_t address)
{
	struct late_variable variable = { .address = address };

	variable.mappings =
		sleeping_stacks_mappings(&self->builder.asleep, pid, address, &variable.tid);
	return variable;
}

char *task_stacks_variable(struct task_stacks *self, pid_t pid, uint64_t address)
{
	struct late_variable variable = find_variable(self, pid, address);

	return late_variable_name(&variable);
}

struct late_variable *task_stacks_late_variable(struct task_stacks *self, pid_t pid,
						uint64_t address)
{
	struct late_variable variable = find_variable(self, pid, address);
	const struct mapping *code = code_before(&variable);

	if (!code || mapping_load(code, variable.tid))
		return NULL;
	mappings_ref(variable.mappings);
	return xmemdup(&variable, sizeof(variable));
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

uint64_t task_stacks_work(struct task_stacks *self)
{
	collect_symbols(self, false);
	line_lookup_collect(&self->builder.lines, false);
	if (self->sampler && clock_now() >= self->gather_at) {
		gather(self);
		self->gather_at = clock_now() + GATHER_NS;
	}
	if (clock_now() >= self->sweep_at) {
		processes_update_jit_maps(&self->builder.processes);
		profile_builder_sweep(&self->builder);
		self->sweep_at = clock_now() + SWEEP_NS;
	}
	return self->sampler ? self->gather_at : UINT64_MAX;
}

void task_stacks_finish(struct task_stacks *self)
{
	if (self->sampler)
		gather(self);
	while (collect_symbols(self, true))
		continue;
	processes_update_jit_maps(&self->builder.processes);
	line_lookup_collect(&self->builder.lines, true);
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

	struct hot_path path = hot_paths_find(&self->paths, pid, tid, since);

	hottest.is_withheld = path.is_withheld;
	hottest.lacks_symbols = (double)clock_sampler_early_ns(self->sampler, pid) >
				EARLY_SHARE_MAX * (double)path.process_ns;
	if (path.sample && !hottest.lacks_symbols) {
		if (ask_for_lines(self, path.sample->frames, path.sample->count))
			line_lookup_collect(&self->builder.lines, true);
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
