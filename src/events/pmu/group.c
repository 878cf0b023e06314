#include "pmtop/events/pmu/group.h"

#include <stdlib.h>
#include <string.h>

#include "events/pmu/topdown.h"
#include "pmtop/base/alloc.h"

static bool same_attr(const union perf_attr *a, const union perf_attr *b)
{
	return memcmp(a->before, b->before, sizeof(a->before)) == 0 && a->config3 == b->config3 &&
	       strcmp(a->filter, b->filter) == 0 && strcmp(a->uprobe_path, b->uprobe_path) == 0;
}

static size_t add_member(struct group *group, union perf_attr attr, uint64_t config)
{
	attr.fields.config = config;
	for (size_t i = 0; i < group->count; i++)
		if (same_attr(&group->members[i], &attr))
			return i;
	APPEND(group->members, group->count, attr);
	return group->count - 1;
}

/*
 * Makes the slots event the leader. PERF_METRICS events count in their leader's modes, whatever
 * they ask for, so this fails if a slots event with other attributes already leads.
 */
static bool lead_with_slots(struct group *group, const union perf_attr *like)
{
	bool led = false;

	for (size_t i = 0; i < group->output_count; i++)
		led |= group->outputs[i].perf_metric;

	size_t at = add_member(group, *like, SLOTS_CONFIG);
	union perf_attr slots = group->members[at];

	if (led)
		return at == 0;
	group->members[at] = group->members[0];
	group->members[0] = slots;
	for (struct group_output *output = group->outputs;
	     output < group->outputs + group->output_count; output++)
		output->member = output->member == at ? 0 : output->member ? output->member : at;
	return true;
}

bool group_add_event(struct group *group, const struct variant *variant, size_t slot)
{
	bool possible = !variant->under_slots || lead_with_slots(group, &variant->attr);

	for (size_t i = 0; i <= variant->subtracted_count; i++) {
		size_t member =
			add_member(group, variant->attr,
				   i ? variant->subtracted[i - 1] : variant->attr.fields.config);

		APPEND(group->outputs, group->output_count,
		       (struct group_output){ member, slot, i ? -1 : 1, variant->under_slots });
	}
	return possible && group->count <= GROUP_MEMBERS_MAX;
}

struct group group_copy(const struct group *group)
{
	struct group copy = { .pmu = group->pmu };

	for (size_t i = 0; i < group->count; i++)
		APPEND(copy.members, copy.count, group->members[i]);
	for (size_t i = 0; i < group->output_count; i++)
		APPEND(copy.outputs, copy.output_count, group->outputs[i]);
	return copy;
}

void group_free(struct group *group)
{
	free(group->members);
	free(group->outputs);
	*group = (struct group){ 0 };
}

bool group_equal(const struct group *a, const struct group *b)
{
	bool equal = a->count == b->count && a->output_count == b->output_count;

	for (size_t i = 0; equal && i < a->count; i++)
		equal = same_attr(&a->members[i], &b->members[i]);
	for (size_t i = 0; equal && i < a->output_count; i++)
		equal = a->outputs[i].member == b->outputs[i].member &&
			a->outputs[i].slot == b->outputs[i].slot;
	return equal;
}

void group_close(const int *fds, size_t count)
{
	/* The leader is closed last, or each of its siblings would briefly become a group. */
	while (count)
		perf_close(fds[--count]);
}

/* The attributes that each mode sets, and whether group_open() enables the group itself. */
static const struct {
	bool inherit, inherit_thread, enable_on_exec, enable_now;
} modes[] = {
	[GROUP_ALONE] = { .enable_now = true },
	[GROUP_WAITING] = { .enable_now = false },
	[GROUP_THREADS] = { .inherit = true, .inherit_thread = true, .enable_now = true },
	[GROUP_DESCENDANTS] = { .inherit = true, .enable_now = true },
	[GROUP_TREE] = { .inherit = true, .enable_on_exec = true },
	[GROUP_EXEC] = { .enable_on_exec = true },
	[GROUP_CGROUP] = { .enable_now = true },
};

int group_open(const struct group *group, pid_t tid, int cpu, enum group_mode mode, int *fds)
{
	for (size_t i = 0; i < group->count; i++) {
		union perf_attr attr = group->members[i];

		if (!attr.fields.read_format)
			attr.fields.read_format = PERF_FORMAT_GROUP |
						  PERF_FORMAT_TOTAL_TIME_ENABLED |
						  PERF_FORMAT_TOTAL_TIME_RUNNING;
		attr.of_cgroup = mode == GROUP_CGROUP;
		attr.fields.inherit = modes[mode].inherit && group_can_inherit(group);
		attr.inherit_thread = modes[mode].inherit_thread && group_can_inherit(group);
		/*
		 * Only the leader starts disabled. A disabled sibling would read 0 and yet seem to
		 * have run all the time.
		 */
		attr.fields.disabled = i == 0;
		attr.fields.enable_on_exec |= i == 0 && modes[mode].enable_on_exec;
		fds[i] = perf_open(&attr, tid, cpu, i ? fds[0] : -1);
		if (fds[i] < 0) {
			group_close(fds, i);
			return fds[i];
		}
	}

	int result = modes[mode].enable_now && group->count ? perf_enable(fds[0]) : 0;

	if (result)
		group_close(fds, group->count);
	return result;
}
