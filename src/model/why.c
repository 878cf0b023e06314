#include "pmtop/model/why.h"

#include "pmtop/base/alloc.h"

const char *why_kind_name(enum why_kind kind)
{
	static const char *const names[WHY_KIND_COUNT] = {
		[WHY_UNKNOWN] = "unknown", [WHY_RUNNING] = "running",
		[WHY_QUEUED] = "queued",   [WHY_THROTTLED] = "throttled",
		[WHY_LOCK] = "lock",	   [WHY_DEADLOCK] = "deadlock",
		[WHY_PEER] = "peer",	   [WHY_CHILD] = "child",
		[WHY_DISK] = "disk",	   [WHY_MEMORY] = "memory",
		[WHY_SLEEP] = "sleep",	   [WHY_STOPPED] = "stopped",
		[WHY_IDLE] = "idle",
	};

	return names[kind];
}

struct why_step why_step_copy(const struct why_step *step)
{
	struct why_step copy = *step;

	copy.task = step->task ? task_ref(step->task) : NULL;
	copy.thread_name = xstrdup(step->thread_name);
	copy.object = xstrdup(step->object);
	copy.stack = call_stack_ref(step->stack);
	copy.counts = step->counts ? row_ref(step->counts) : NULL;
	return copy;
}

void why_step_clear(struct why_step *step)
{
	task_unref(step->task);
	free(step->thread_name);
	free(step->object);
	call_stack_unref(step->stack);
	row_unref(step->counts);
	*step = (struct why_step){ 0 };
}

void why_free(struct why *why)
{
	if (!why)
		return;
	for (size_t i = 0; i < why->count; i++) {
		struct finding *finding = &why->findings[i];

		why_step_clear(&finding->step);
		for (size_t link = 0; link < finding->chain_length; link++)
			why_step_clear(&finding->chain[link]);
		free(finding->chain);
	}
	free(why->findings);
	task_unref(why->task);
	free(why);
}
