#include "sources/sampler/stack_namer.h"

#include "pmtop/base/text.h"
#include "pmtop/linux/proc_fd.h"
#include "pmtop/linux/proc_thread.h"

/* Searches in files may take about 0.1 s at once, and then 10 µs a sample. */
#define DEBT_MAX 1000000
#define EFFORT_PER_SAMPLE 100

void stack_namer_init(struct stack_namer *self, struct processes *processes)
{
	struct stack_frames *frames = processes->objects.frames;
	bool sees_all = !proc_is_nested();

	*self = (struct stack_namer){
		.processes = processes,
		.sees_all_tasks = sees_all,
		.kernel = kernel_code_new(frames),
		.unknown = stack_frame_unnamed(frames, SYMBOL_UNKNOWN, UNNAMED_UNMAPPED),
		.cut = stack_frame_intern(frames, SYMBOL_CUT, ""),
		.guest = stack_frame_unnamed(frames, "[guest]", UNNAMED_GUEST),
		.no_pid = stack_frame_intern(frames, sees_all ? "[idle]" : "[outside]", ""),
		.no_command = stack_frame_intern(frames, SYMBOL_UNKNOWN, ""),
	};
}

void stack_namer_free(struct stack_namer *self)
{
	kernel_code_free(self->kernel);
	stack_frame_unref(self->unknown);
	stack_frame_unref(self->cut);
	stack_frame_unref(self->guest);
	stack_frame_unref(self->no_pid);
	stack_frame_unref(self->no_command);
}

struct naming {
	struct stack_namer *namer;
	struct process *process;
	const struct perf_record *sample;
	struct mappings *mappings;
	struct named_stack *stack;
	struct process_code code;
};

/* Looking up one frame can drop another's name from its object's cache, so each is held. */
static void push(struct named_stack *stack, struct stack_frame *name)
{
	stack->places[stack->count].object = NULL;
	stack->frames[stack->count++] = stack_frame_ref(name);
}

/*
 * A JIT's own file holds some code that it has generated, as V8's builtins are. That has no tables,
 * keeps frame pointers, and breaks the conventions that a search relies on.
 */
static bool is_of_jit(const struct naming *naming, const struct object *object)
{
	return naming->code.result_at && naming->mappings->has_jit &&
	       !strstr(object->file.path, "musl");
}

/* Returns NULL for generated code, and while the object is being loaded. */
static const struct code_site *find_site(const struct naming *naming, const struct mapping *mapping,
					 uint64_t address, struct unwind_site *site)
{
	struct object *object = mapping->object;

	*site = (struct unwind_site){ .rule.kind = UNWIND_NONE };
	if (!object)
		return NULL;
	if (!mapping_load(mapping, naming->sample->tid)) {
		naming->stack->is_early = true;
		return NULL;
	}

	const struct code_site *code =
		object_describe(object, mapping_file_address(mapping, address));

	*site = (struct unwind_site){ code->rule, object->cfi, code->address,
				      &object->elf.symbols };
	if (code->rule.kind == UNWIND_NONE && is_of_jit(naming, object))
		site->symbols = NULL;
	return code;
}

static bool describe(void *context, uint64_t address, struct unwind_site *site)
{
	const struct naming *naming = context;
	const struct mapping *mapping = mappings_find(naming->mappings, address);

	if (mapping && site)
		find_site(naming, mapping, address, site);
	return mapping;
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct perf_record *sample = ((const struct naming *)context)->sample;

	return proc_thread_memory(sample->pid, sample->tid, address, bytes, size);
}

/* NULL unless the address is in a file's code. */
static const struct mapping *loaded_mapping(const struct naming *naming, uint64_t address)
{
	const struct mapping *mapping = mappings_find(naming->mappings, address);

	return mapping && mapping->object && mapping_load(mapping, naming->sample->tid) ? mapping
											: NULL;
}

static bool read_file(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct naming *naming = context;
	const struct mapping *mapping = loaded_mapping(naming, address);

	return mapping && !mapping->is_copy &&
	       code_cache_read(&naming->namer->processes->code, mapping->object,
			       address - mapping->start + mapping->offset, bytes, size);
}

static struct code_facts *facts_at(const struct naming *naming, uint64_t address)
{
	const struct mapping *mapping = loaded_mapping(naming, address);

	return mapping ? code_cache_facts(&naming->namer->processes->code, mapping->object,
					  mapping_file_address(mapping, address))
		       : NULL;
}

static struct search_result *result_at(void *context, uint64_t address, bool interrupted)
{
	struct code_facts *facts = facts_at(context, address);

	return facts ? &facts->frames[interrupted] : NULL;
}

/* A 32-bit program has nothing mapped above that, not even the vDSO. */
static bool is_decodable(const struct naming *naming)
{
	const struct mappings *mappings = naming->mappings;

	return SAMPLED_REGISTERS && mappings->items[mappings->count - 1].end >> 32;
}

static bool is_unreachable(struct code_flow *flow, uint64_t entry, uint64_t address)
{
	struct code_paths here = code_flow_from_entry(flow, entry, address, true);

	/* A caller's address is just before the instruction that it will return to. */
	return !here.count && !here.incomplete &&
	       !code_flow_from_entry(flow, entry, address + 1, true).count;
}

/*
 * A symbol without a size is taken to reach to the next. In a stripped library without unwind
 * tables, as musl is, whole functions can lie between the two.
 */
static bool is_misnamed(const struct naming *naming, const struct unwind_site *site,
			uint64_t address)
{
	const struct symbol *symbol = site->rule.kind == UNWIND_NONE && site->symbols
					      ? symtab_find(site->symbols, site->address)
					      : NULL;

	if (!symbol || !symbol->is_label || !is_decodable(naming))
		return false;

	struct code_facts unkept = { 0 },
			  *facts = naming->code.result_at ? facts_at(naming, address) : NULL;

	facts = facts ? facts : &unkept;
	if (!facts->name_is_checked)
		facts->is_misnamed = is_unreachable(
			naming->code.flow, address - site->address + symbol->start, address);
	facts->name_is_checked = true;
	return facts->is_misnamed;
}

static void push_code(struct naming *naming, struct object *object, const struct code_site *code,
		      bool misnamed)
{
	struct named_stack *stack = naming->stack;
	struct stack_frame *name =
		misnamed ? stack_frame_unnamed(object->frames, object->file.path, UNNAMED_NO_SYMBOL)
			 : stack_frame_ref(code->name);

	push(stack, name);
	stack_frame_unref(name);
	if (!naming->code.call_is_uncertain)
		stack->places[stack->count - 1] = (struct code_place){ object, code->address };
}

static bool visit(void *context, uint64_t address, struct unwind_site *site)
{
	struct naming *naming = context;
	struct named_stack *stack = naming->stack;
	const struct mapping *mapping = mappings_find(naming->mappings, address);

	stack->unmapped |= site && !mapping;
	if ((site && !mapping) || stack->count >= STACK_DEPTH_MAX)
		return false;
	if (!site) {
		push(stack, naming->namer->unknown);
		return true;
	}

	const struct code_site *code = find_site(naming, mapping, address, site);

	if (!code && mapping->object)
		return false;
	if (code)
		push_code(naming, mapping->object, code,
			  !code->name->source.unnamed && is_misnamed(naming, site, address));
	else
		push(stack, process_name_jit_code(naming->namer->processes, naming->process,
						  naming->sample, address));
	naming->code.call_is_uncertain = false;
	return true;
}

static void open_code(struct naming *naming, bool in_memory)
{
	struct mappings *mappings = naming->mappings;

	if (!mappings->flow)
		mappings->flow = code_flow_new();
	naming->code =
		(struct process_code){ .flow = mappings->flow,
				       .describe = describe,
				       .result_at = in_memory ? NULL : result_at,
				       .context = naming,
				       .is_spent = !in_memory && naming->namer->debt > DEBT_MAX };
	code_flow_open(mappings->flow, in_memory ? read_memory : read_file, naming);
}

static void close_code(const struct naming *naming)
{
	naming->stack->effort = code_flow_close(naming->code.flow) + naming->code.words_read;
	if (naming->code.result_at)
		naming->namer->debt = (size_t)subtract_capped(
			naming->namer->debt + naming->stack->effort, EFFORT_PER_SAMPLE);
	/* What it has learnt may be for want of those symbols. */
	if (naming->stack->is_early) {
		code_flow_free(naming->mappings->flow);
		naming->mappings->flow = NULL;
	}
}

static void name_kernel_frames(const struct naming *naming)
{
	const struct sample_stacks *stacks = naming->sample->stacks;
	struct kernel_code *kernel = naming->namer->kernel;
	uint64_t time = naming->sample->time;

	if (naming->namer->processes->objects.loads_in_background && !kernel_code_prepare(kernel)) {
		naming->stack->is_early = true;
		return;
	}
	push(naming->stack, kernel_code_name(kernel, naming->sample->address, time));
	for (size_t i = 1; stacks && i < MIN(stacks->kernel_count, STACK_DEPTH_MAX / 2); i++)
		push(naming->stack, kernel_code_name(kernel, stacks->kernel[i] - 1, time));
}

/*
 * C libraries keep no frame pointers, so a chain ends in the code that starts the program or the
 * thread. What it lacks is only more of that.
 */
static bool ends_in_start_up(const struct named_stack *stack)
{
	if (stack->count < 2)
		return false;

	const char *last = stack->frames[stack->count - 1]->symbol;

	return text_equal(last, "start_thread") ||
	       (text_equal(stack->frames[stack->count - 2]->symbol, "main") &&
		!text_equal(last, "main"));
}

/* Returns whether the outermost frame was reached. */
static bool unwind_user_frames(struct naming *naming)
{
	const struct sample_stacks *stacks = naming->sample->stacks;
	struct registers registers;

	if (!stacks || !stacks->registers)
		return stacks && !stacks->has_user;
	registers_load(&registers, stacks->registers);

	struct stack_copy copy = { registers.values[REGISTER_SP], stacks->bytes, stacks->size,
				   stacks->is_full, NULL };
	struct frame_chain chain = { sample_stacks_chain(stacks), stacks->chain_count };
	struct unwind_result result =
		unwind(&registers, &copy, chain, &naming->code, visit, naming);

	return result.reaches_root || (result.by_chain && ends_in_start_up(naming->stack));
}

/* A precise event's address is a little before the registers', and may be in another function. */
static void name_user_leaf(struct naming *naming)
{
	struct named_stack *stack = naming->stack;
	struct unwind_site site;
	size_t count = stack->count;
	struct stack_frame *unwound = count ? stack->frames[0] : NULL;

	stack->count = 0;
	if (!visit(naming, naming->sample->address, &site))
		push(stack, naming->namer->unknown);
	stack->count = MAX(count, 1);
	stack_frame_unref(unwound);
}

void stack_namer_name(struct stack_namer *self, struct process *process,
		      const struct perf_record *sample, struct named_stack *stack)
{
	stack_namer_name_by(self, process, NULL, sample, stack);
}

void stack_namer_name_by(struct stack_namer *self, struct process *process,
			 struct mappings *mappings, const struct perf_record *sample,
			 struct named_stack *stack)
{
	struct naming naming = {
		.namer = self, .process = process, .sample = sample, .stack = stack
	};
	bool anonymous = !process && !self->sees_all_tasks, whole = true;

	stack->count = stack->effort = 0;
	stack->goes_on = 0;
	stack->unmapped = stack->is_early = false;
	if (!anonymous && sample->mode == MODE_KERNEL)
		name_kernel_frames(&naming);
	else if (!anonymous && sample->mode == MODE_GUEST)
		push(stack, self->guest);
	if (process && (self->processes->objects.unwinds || sample->mode == MODE_USER)) {
		naming.mappings = mappings
					  ? mappings
					  : process_mappings(self->processes, process, sample->tid);
		open_code(&naming, self->searches);
		whole = !self->processes->objects.unwinds || unwind_user_frames(&naming);
		if (sample->mode == MODE_USER)
			name_user_leaf(&naming);
		close_code(&naming);
	}
	stack->cut = !whole;
	if (!whole)
		push(stack, self->cut);
	push(stack, process ? process_stack_root(self->processes, process, sample->tid)
		    : anonymous || !sample->pid ? self->no_pid
						: self->no_command);
}

void stack_namer_name_asleep(struct stack_namer *self, const struct profile_task *thread,
			     struct mappings *mappings, const struct system_call *call,
			     const struct stack_copy *copy, uint64_t time,
			     struct named_stack *stack)
{
	struct perf_record look = { .pid = thread->pid, .tid = thread->tid, .time = time };
	struct naming naming = { .namer = self,
				 .process = processes_get(self->processes, thread->pid),
				 .sample = &look,
				 .mappings = mappings,
				 .stack = stack };
	struct registers registers;
	struct unwind_site site;

	stack->count = stack->effort = 0;
	stack->goes_on = 0;
	stack->unmapped = stack->is_early = false;
	stack->cut = true;
	registers_load_call(&registers, call);
	open_code(&naming, true);
	if (SAMPLED_REGISTERS && !system_call_is_32_bit(call)) {
		struct unwind_result result = unwind(&registers, copy, (struct frame_chain){ 0 },
						     &naming.code, visit, &naming);

		stack->cut = !result.reaches_root;
		stack->goes_on = result.goes_on;
	} else {
		visit(&naming, call->pc, &site);
	}
	close_code(&naming);
	if (!stack->count)
		push(stack, self->unknown);
	if (stack->cut)
		push(stack, self->cut);
	push(stack, process_stack_root(self->processes, naming.process, thread->tid));
}

void named_stack_free(struct named_stack *stack)
{
	while (stack->count)
		stack_frame_unref(stack->frames[--stack->count]);
}
