#include "sources/sampler/stack_namer.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_PID_NAMESPACE 0xeffffffcU /* the kernel gives it this inode */

void stack_namer_init(struct stack_namer *self, struct processes *processes)
{
	struct stack_frames *frames = processes->objects.frames;
	struct stat status;
	bool sees_all = stat("/proc/self/ns/pid", &status) || status.st_ino == FIRST_PID_NAMESPACE;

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
	const struct mappings *mappings;
	struct named_stack *stack;
};

/* Looking up one frame can drop another's name from its object's cache, so each is held. */
static void push(struct named_stack *stack, struct stack_frame *name)
{
	stack->frames[stack->count++] = stack_frame_ref(name);
}

/* A file in a container is reached through a thread that has it mapped, and that still runs. */
static void load(const struct mapping *mapping, pid_t tid)
{
	struct file_user *user = &mapping->object->user;
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%d/exe", user->tid);
	if (readlink(path, &first, 1) < 0)
		*user = (struct file_user){ tid, mapping->start, mapping->end, user->mapped_ns };
	object_load(mapping->object);
}

static bool visit(void *context, uint64_t address, struct unwind_site *site)
{
	struct naming *naming = context;
	struct named_stack *stack = naming->stack;
	const struct mapping *mapping = mappings_find(naming->mappings, address);

	if (!mapping || stack->count >= STACK_DEPTH_MAX)
		return false;
	if (!mapping->object) {
		*site = (struct unwind_site){ .rule.kind = UNWIND_NONE };
		push(stack, process_name_jit_code(naming->namer->processes, naming->process,
						  naming->sample, address));
		return true;
	}
	if (!mapping->object->loaded)
		load(mapping, naming->sample->tid);

	const struct code_site *code =
		object_describe(mapping->object, mapping_file_address(mapping, address));

	*site = (struct unwind_site){ code->rule, mapping->object->cfi, code->address };
	if (!stack->count) {
		stack->object = mapping->object;
		stack->address = code->address;
	}
	push(stack, code->name);
	return true;
}

static void name_kernel_frames(const struct naming *naming)
{
	const struct sample_stacks *stacks = naming->sample->stacks;
	struct kernel_code *kernel = naming->namer->kernel;
	uint64_t time = naming->sample->time;

	push(naming->stack, kernel_code_name(kernel, naming->sample->address, time));
	for (size_t i = 1; stacks && i < MIN(stacks->kernel_count, STACK_DEPTH_MAX / 2); i++)
		push(naming->stack, kernel_code_name(kernel, stacks->kernel[i] - 1, time));
}

/* Returns whether the outermost frame was reached. */
static bool unwind_user_frames(struct naming *naming)
{
	const struct sample_stacks *stacks = naming->sample->stacks;
	struct registers registers;

	if (!stacks || !stacks->registers)
		return stacks && !stacks->has_user;
	registers_load(&registers, stacks->registers);
	return unwind(
		&registers,
		&(struct stack_copy){ registers.values[REGISTER_SP], stacks->bytes, stacks->size },
		visit, naming);
}

/* A precise event's address is a little before the registers', and may be in another function. */
static void name_user_leaf(struct naming *naming)
{
	struct named_stack *stack = naming->stack;
	struct unwind_site site;
	size_t count = stack->count;
	struct stack_frame *unwound = count ? stack->frames[0] : NULL;

	stack->count = 0;
	stack->object = NULL;
	if (!visit(naming, naming->sample->address, &site))
		push(stack, naming->namer->unknown);
	stack->count = MAX(count, 1);
	stack_frame_unref(unwound);
}

void stack_namer_name(struct stack_namer *self, struct process *process,
		      const struct perf_record *sample, struct named_stack *stack)
{
	struct naming naming = { self, process, sample, NULL, stack };
	bool anonymous = !process && !self->sees_all_tasks, whole = true;

	stack->count = 0;
	stack->object = NULL;
	if (!anonymous && sample->mode == MODE_KERNEL)
		name_kernel_frames(&naming);
	else if (!anonymous && sample->mode == MODE_GUEST)
		push(stack, self->guest);
	if (process && (self->processes->objects.unwinds || sample->mode == MODE_USER)) {
		naming.mappings = process_mappings(self->processes, process, sample->tid);
		whole = !self->processes->objects.unwinds || unwind_user_frames(&naming);
		if (sample->mode == MODE_USER)
			name_user_leaf(&naming);
	}
	if (!whole)
		push(stack, self->cut);
	push(stack, process			? process_command(self->processes, process)
		    : anonymous || !sample->pid ? self->no_pid
						: self->no_command);
}

void named_stack_free(struct named_stack *stack)
{
	while (stack->count)
		stack_frame_unref(stack->frames[--stack->count]);
}
