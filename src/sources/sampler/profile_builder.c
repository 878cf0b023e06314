#include "sources/sampler/profile_builder.h"

#include "pmtop/model/stack_pruning.h"
#include "pmtop/model/stack_report.h"
#include "sources/sampler/profile_target.h"

void profile_builder_init(struct profile_builder *self, const struct profile_target *target,
			  struct profile_detail detail, size_t length)
{
	*self = (struct profile_builder){
		.processes = { .target = target,
			       .objects = { .frames = &self->frames, .unwinds = detail.stacks } },
		.asleep.namer = &self->namer,
		.off_cpu = { .processes = &self->processes, .stacks = &self->stacks },
		.detail = detail
	};
	stack_namer_init(&self->namer, &self->processes);
	stack_table_init(&self->stacks, &self->frames, length);
}

void profile_builder_free(struct profile_builder *self)
{
	off_cpu_free(&self->off_cpu);
	sleeping_stacks_free(&self->asleep);
	line_lookup_free(&self->lines);
	stack_table_free(&self->stacks);
	stack_namer_free(&self->namer);
	processes_free(&self->processes);
}

void profile_builder_preview(struct profile_builder *self, const struct perf_record *record)
{
	kernel_code_note(self->namer.kernel, record);
	processes_note_pending_exec(&self->processes, record);
}

struct stack_frame *profile_builder_frame_at(struct profile_builder *self,
					     const struct named_stack *stack, size_t index)
{
	const struct code_place *place = &stack->places[index];

	return self->detail.lines && place->object
		       ? line_lookup_defer(&self->lines, stack->frames[index], place->object,
					   place->address)
		       : stack->frames[index];
}

void profile_builder_sweep(struct profile_builder *self)
{
	sleeping_stacks_sweep(&self->asleep);
	processes_sweep(&self->processes);
}

static void add_stack(struct profile_builder *self, const struct named_stack *stack,
		      const struct sample_sum *weights)
{
	uint32_t node = 0;

	stack_pruning_make_room(&self->stacks);

	struct stack_frame *leaf = profile_builder_frame_at(self, stack, 0);

	for (size_t i = stack->count; i--;)
		node = stack_table_child(&self->stacks, node, i ? stack->frames[i] : leaf);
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
	} else {
		if (record->kind == RECORD_FORK)
			off_cpu_add_thread(&self->off_cpu, record->pid);
		processes_follow(&self->processes, record, wall_ns);
	}
}

static void add_unsampled(struct stack_table *stacks, const struct sample_sum *unsampled)
{
	struct stack_frame *mark = stack_frame_intern(stacks->frames, SYMBOL_UNSAMPLED, "");
	bool lacks = false;

	for (size_t i = 0; i < stacks->length; i++)
		lacks |= unsampled[i].weight != 0;
	if (lacks)
		stack_table_add(stacks, stack_table_child(stacks, 0, mark), unsampled);
	stack_frame_unref(mark);
}

/* What is unsampled goes into a copy, as the next report may find that less is lacking. */
void profile_builder_report(struct profile_builder *self, struct profile *profile,
			    const struct sample_sum *unsampled, const char *lines_of)
{
	struct stack_table stacks;

	profile->detail = self->detail;
	line_lookup_resolve(&self->lines, lines_of);
	stack_table_copy_resolved(&stacks, &self->stacks, *lines_of);
	add_unsampled(&stacks, unsampled);
	stack_report(&stacks, profile, lines_of);
	stack_table_free(&stacks);
	refusals_report(&self->processes.objects.refusals, profile);
}

void profile_builder_restart(struct profile_builder *self)
{
	size_t length = self->stacks.length;

	stack_table_free(&self->stacks);
	stack_table_init(&self->stacks, &self->frames, length);
	self->lost = self->throttled = 0;
}
