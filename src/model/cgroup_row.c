#include "pmtop/model/cgroup_row.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/model/field.h"

#define TICK_MAX_NS (10 * NS_PER_MS)
#define ROUNDING_NS (20 * NS_PER_US) /* cgroup v2 gives microseconds */

uint64_t cpu_time_beyond(uint64_t total_ns, uint64_t tasks_ns, uint64_t span_ns)
{
	uint64_t beyond_ns = subtract_capped(total_ns, tasks_ns);
	uint64_t skew_ns =
		MIN(tasks_ns / 10, TICK_MAX_NS * (1 + tasks_ns / MAX(span_ns, TICK_MAX_NS)));

	return beyond_ns > skew_ns + ROUNDING_NS ? beyond_ns : 0;
}

void cgroup_row_add_unseen(struct row *sum, uint64_t unseen_ns)
{
	if (!unseen_ns)
		return;
	sum->cpu_ns = add_capped(sum->cpu_ns, unseen_ns);
	sum->ran = true;
	for (size_t slot = 0; slot < sum->slot_count; slot++)
		reading_mark_unseen(&sum->readings[slot]);
}

static void mark_incomplete(struct row *sum)
{
	sum->cpu_lower_bound = sum->ran && !sum->cpu_unknown;
	for (size_t slot = 0; sum->ran && slot < sum->slot_count; slot++)
		reading_mark_unseen(&sum->readings[slot]);
}

static void apply_cpu_time(const struct frame *frame, const struct row *usage, struct row *sum)
{
	uint64_t unseen_ns = cpu_time_beyond(usage->cpu_ns, sum->cpu_ns, frame->span_ns);

	/* A task that moved away and exited in this interval was never seen in its new cgroup. */
	sum->moved |= sum->cpu_ns > TICK_MAX_NS &&
		      cpu_time_beyond(sum->cpu_ns - TICK_MAX_NS, usage->cpu_ns, frame->span_ns);
	cgroup_row_add_unseen(sum, unseen_ns);
	sum->cpu_ns = usage->cpu_ns;
	sum->cpu_unknown = sum->cpu_lower_bound = false;
	for (size_t slot = 0; slot < sum->slot_count; slot++) {
		struct reading *reading = &sum->readings[slot];

		/* Unless tasks went uncounted, the gap is time spent switching, which no counter
		 * sees. */
		if (status_has_coverage(reading->status) &&
		    (unseen_ns || sum->partial || reading->caveat == CAVEAT_MEMBERS))
			reading->missed_ns = subtract_capped(usage->cpu_ns, reading->enabled_ns);
	}
}

static int compare_path(const void *path, const void *usage)
{
	return strcmp(path, (*(struct row *const *)usage)->task->cgroup);
}

/* `path` may be NULL. */
static const struct row *find_usage(const struct frame *frame, const char *path)
{
	struct row *const *found =
		path && frame->cgroups.count
			? bsearch(path, frame->cgroups.items, frame->cgroups.count,
				  sizeof(struct row *), compare_path)
			: NULL;

	return found ? *found : NULL;
}

void cgroup_row_apply(const struct frame *frame, const struct row *usage, struct row *sum)
{
	const struct field *rss = field_find("rss");

	if (!usage) {
		usage = find_usage(frame, sum->task->cgroup);
		if (usage && usage->partial && !frame->whole_machine)
			mark_incomplete(sum);
		return;
	}
	if (usage->memory_bytes) {
		field_set_number(rss, sum, field_number(rss, usage));
		sum->memory_bytes = usage->memory_bytes;
		sum->rss_summed = false;
	}
	row_set_pressure(sum, usage->pressure);
	if (frame->whole_machine)
		return;
	if (!usage->cpu_unknown)
		apply_cpu_time(frame, usage, sum);
	if (usage->cpu_unknown || usage->cpu_lower_bound)
		mark_incomplete(sum);
}

static bool is_usable(const struct row *usage, const struct selection *selection)
{
	return !usage->cpu_unknown && selection_matches(selection, usage->task);
}

/* Cgroups are added up first, so that a task that moved from one to another cancels out. */
uint64_t cgroup_rows_unseen(const struct frame *frame, const struct selection *selection)
{
	const struct row_list *usages = &frame->cgroups;
	uint64_t cgroups_ns = 0, tasks_ns = 0;

	for (size_t i = 0; !frame->whole_machine && i < usages->count; i++)
		if (is_usable(usages->items[i], selection))
			cgroups_ns = add_capped(cgroups_ns, usages->items[i]->cpu_ns);
	for (size_t i = 0; cgroups_ns && i < frame->row_count; i++) {
		const struct row *row = frame->rows[i];
		const struct row *usage = row->cpu_ns ? find_usage(frame, row->task->cgroup) : NULL;

		if (usage && is_usable(usage, selection))
			tasks_ns = add_capped(tasks_ns, row->cpu_ns);
	}
	return cpu_time_beyond(cgroups_ns, tasks_ns, frame->span_ns);
}
