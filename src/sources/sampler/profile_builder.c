#include "sources/sampler/profile_builder.h"

#include "pmtop/base/text.h"
#include "pmtop/model/stack_pruning.h"
#include "pmtop/model/stack_report.h"
#include "sources/sampler/profile_target.h"

#define PRUNING_WAIT_NS (100 * NS_PER_MS)

/* The share of an inlined function stays exact only if it is known when its stacks are merged. */
static bool prepare_pruning(void *context)
{
	struct profile_builder *self = context;

	if (!profile_inlines(self->detail))
		return true;
	line_lookup_ask_new(&self->lines);
	line_lookup_collect(&self->lines, false);
	if (line_lookup_is_loading(&self->lines, EVERY_OBJECT))
		return false;
	line_lookup_wait(&self->lines, PRUNING_WAIT_NS);
	return true;
}

static void start_table(struct profile_builder *self, size_t length)
{
	stack_table_init(&self->stacks, &self->frames, length);
	self->stacks.prepare = prepare_pruning;
	self->stacks.context = self;
}

void profile_builder_init(struct profile_builder *self, const struct profile_target *target,
			  struct profile_detail detail, size_t length)
{
	*self = (struct profile_builder){
		.processes = { .target = target,
			       .by_thread = detail.by_thread,
			       .objects = { .frames = &self->frames, .unwinds = detail.stacks } },
		.asleep.namer = &self->namer,
		.off_cpu = { .processes = &self->processes, .stacks = &self->stacks },
		.detail = detail
	};
	stack_namer_init(&self->namer, &self->processes);
	start_table(self, length);
}

void profile_builder_free(struct profile_builder *self)
{
	off_cpu_free(&self->off_cpu);
	sleeping_stacks_free(&self->asleep);
	line_lookup_free(&self->lines);
	sampled_objects_free(&self->objects);
	stack_table_free(&self->stacks);
	stack_table_free(&self->closed);
	stack_namer_free(&self->namer);
	processes_free(&self->processes);
}

void profile_builder_preview(struct profile_builder *self, const struct perf_record *record)
{
	kernel_code_note(self->namer.kernel, record);
	processes_note_pending_exec(&self->processes, record);
}

static bool keeps_addresses(const struct profile_builder *self, const struct object *object)
{
	return self->detail.lines || self->may_rename ||
	       (profile_inlines(self->detail) && object->elf.has_debug_info);
}

void profile_builder_place(struct profile_builder *self, struct named_stack *stack)
{
	const struct object *noted = NULL;

	for (size_t i = 0; i < stack->count; i++) {
		struct code_place *place = &stack->places[i];
		struct stack_frame *function = stack->frames[i];

		if (!place->object)
			continue;
		if (place->object != noted)
			sampled_objects_note(&self->objects, place->object, function->object);
		noted = place->object;
		if (!keeps_addresses(self, place->object))
			continue;
		stack->frames[i] = stack_frame_ref(
			line_lookup_defer(&self->lines, function, place->object, place->address));
		stack_frame_unref(function);
	}
}

static struct stack_table *next_stacks(struct profile_builder *self)
{
	return self->closed.count ? &self->closed : &self->stacks;
}

void profile_builder_weigh_objects(struct profile_builder *self)
{
	sampled_objects_weigh(&self->objects, next_stacks(self));
}

void profile_builder_rename(struct profile_builder *self, struct object *object)
{
	object_unload(object);
	object_load(object);
	if (!object->loaded)
		return;
	sampled_objects_update(&self->objects, object);
	line_lookup_rename(&self->lines, object, next_stacks(self));
}

void profile_builder_read_ahead(struct profile_builder *self, const char *lines_of)
{
	if (profile_inlines(self->detail) || text_equal(lines_of, EVERY_OBJECT))
		line_lookup_ask_new(&self->lines);
	line_lookup_collect(&self->lines, false);
}

void profile_builder_sweep(struct profile_builder *self)
{
	sleeping_stacks_sweep(&self->asleep);
	processes_sweep(&self->processes);
	sampled_objects_sweep(&self->objects, next_stacks(self));
}

static void add_stack(struct profile_builder *self, const struct named_stack *stack,
		      const struct sample_sum *weights)
{
	uint32_t node = 0;

	stack_pruning_make_room(&self->stacks);
	for (size_t i = stack->count; i--;)
		node = stack_table_child(&self->stacks, node, stack->frames[i]);
	stack_table_add(&self->stacks, node, weights);
}

bool profile_builder_add_sample(struct profile_builder *self, const struct perf_record *sample,
				const struct sample_sum *weights)
{
	struct processes *processes = &self->processes;
	struct process *process = sample->pid > 0 ? processes_get(processes, sample->pid) : NULL;
	struct named_stack stack;

	if (process ? !process_is_in_target(processes, process)
		    : target_filters(processes->target) || processes->only_given)
		return false;
	stack_namer_name(&self->namer, process, sample, &stack);
	profile_builder_place(self, &stack);
	if (self->detail.off_cpu)
		off_cpu_add_sample(&self->off_cpu, sample, &stack);
	else
		add_stack(self, &stack, weights);
	named_stack_free(&stack);
	return true;
}

void profile_builder_add(struct profile_builder *self, const struct perf_record *record,
			 uint64_t wall_ns)
{
	if (record->kind == RECORD_LOST || record->kind == RECORD_THROTTLE) {
		self->lost += record->lost;
		self->throttled += record->kind == RECORD_THROTTLE;
		off_cpu_note_lost_records(&self->off_cpu, 0);
	} else if (record->kind == RECORD_SWITCH_OUT || record->kind == RECORD_SWITCH_IN) {
		off_cpu_add_switch(&self->off_cpu, record);
	} else if (record->kind == RECORD_THREAD) {
		off_cpu_add_thread(&self->off_cpu, record->tid);
		processes_follow(&self->processes, record, wall_ns);
	} else {
		if (record->kind == RECORD_FORK)
			off_cpu_add_thread(&self->off_cpu, record->pid);
		processes_follow(&self->processes, record, wall_ns);
	}
}

void profile_builder_close(struct profile_builder *self)
{
	self->closed = self->stacks;
	start_table(self, self->closed.length);
	self->lost = self->throttled = 0;
}

void profile_builder_ask(struct profile_builder *self, const char *lines_of)
{
	if (*lines_of || profile_inlines(self->detail))
		line_lookup_ask_all(&self->lines, lines_of, profile_inlines(self->detail));
}

/* A function whose debug information is being read would seem to have none. */
static void withhold_lines(const struct profile_builder *self, struct profile *profile)
{
	for (size_t i = 0; i < profile->count; i++)
		if (profile->functions[i].has_lines &&
		    line_lookup_is_loading(&self->lines, profile->functions[i].object))
			profile->functions[i].has_lines = false;
}

void profile_builder_report(struct profile_builder *self, struct profile *profile,
			    const struct sample_sum *unsampled, const char *lines_of)
{
	profile->detail = self->detail;
	profile->lacks_inlined = !line_lookup_wait(&self->lines, 0);
	line_lookup_read_text(&self->lines, lines_of);
	stack_report_with(next_stacks(self), unsampled, profile, lines_of);
	if (profile->lacks_inlined)
		withhold_lines(self, profile);
	sampled_objects_report(&self->objects, profile);
	refusals_report(&self->processes.objects.refusals, profile);
}

void profile_builder_forget_closed(struct profile_builder *self)
{
	stack_table_free(&self->closed);
	sampled_objects_sweep(&self->objects, &self->stacks);
}
