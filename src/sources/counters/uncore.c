#include "sources/counters/uncore.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"

/* One event, on one of the CPUs that its PMU is read through. */
struct part {
	union perf_attr attr;
	size_t slot;
	int cpu, fd;
	uint64_t last[GROUP_WORDS + 1];
};

struct uncore {
	struct layout *layout;
	struct task *name;
	struct part *parts;
	size_t count;
};

static void open_part(struct part *part)
{
	memset(part->last, 0, sizeof(part->last));
	if (group_open(&(struct group){ .members = &part->attr, .count = 1 }, -1, part->cpu,
		       GROUP_ALONE, &part->fd))
		part->fd = -1;
}

struct uncore *uncore_new(const struct plan *plan)
{
	if (!plan->uncore_count)
		return NULL;

	struct uncore *self = xcalloc(1, sizeof(*self));

	*self = (struct uncore){ .layout = layout_ref(plan->layout),
				 .name = task_new(&(struct task){ .command = "[machine]" }) };
	for (const struct group *group = plan->uncore; group < plan->uncore + plan->uncore_count;
	     group++) {
		for (size_t i = 0; i < group->pmu->cpus.count; i++) {
			APPEND(self->parts, self->count,
			       (struct part){ .attr = group->members[0],
					      .slot = group->outputs[0].slot,
					      .cpu = group->pmu->cpus.items[i] });
			open_part(&self->parts[self->count - 1]);
		}
	}
	return self;
}

void uncore_free(struct uncore *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->count; i++)
		perf_close(self->parts[i].fd);
	layout_unref(self->layout);
	task_unref(self->name);
	free(self->parts);
	free(self);
}

static struct reading read_part(struct part *part)
{
	uint64_t words[GROUP_WORDS + 1];
	bool read = part->fd >= 0 &&
		    perf_read(part->fd, words, ARRAY_SIZE(words)) == ARRAY_SIZE(words) &&
		    words[GROUP_WORD_ENABLED] > part->last[GROUP_WORD_ENABLED];

	if (!read) {
		perf_close(part->fd);
		open_part(part);
		return (struct reading){ .status = STATUS_LOST };
	}

	struct reading reading = reading_make(
		subtract_capped(words[GROUP_WORDS], part->last[GROUP_WORDS]),
		words[GROUP_WORD_ENABLED] - part->last[GROUP_WORD_ENABLED],
		subtract_capped(words[GROUP_WORD_RUNNING], part->last[GROUP_WORD_RUNNING]));

	memcpy(part->last, words, sizeof(words));
	return reading;
}

struct row *uncore_read(struct uncore *self)
{
	if (!self)
		return NULL;

	const struct layout *layout = self->layout;
	struct row *row = row_new(layout, ROW_SUM, self->name, STATUS_UNSUPPORTED);
	AUTO_FREE struct accumulator *accumulators =
		xcalloc(layout->slot_count, sizeof(*accumulators));

	for (size_t i = 0; i < self->count; i++) {
		struct reading reading = read_part(&self->parts[i]);

		accumulator_add(&accumulators[self->parts[i].slot], &reading);
	}
	for (size_t slot = 0; slot < layout->slot_count; slot++)
		if (accumulators[slot].statuses)
			row->readings[slot] = accumulator_finish(&accumulators[slot]);
	row->ran = true;
	return row;
}
