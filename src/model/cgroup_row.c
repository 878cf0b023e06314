#include "pmtop/model/cgroup_row.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/model/field.h"

#define TICK_MAX_NS (10 * NS_PER_MS)
#define ROUNDING_NS (20 * NS_PER_US) /* cgroup v2 gives microseconds */

/*
 * The tasks' clocks and the account are read one after the other, and each busy CPU can add a tick
 * in between. A difference no greater than that is not taken for unseen time.
 */
static uint64_t unseen_part(uint64_t cgroup_ns, uint64_t tasks_ns, uint64_t span_ns)
{
	uint64_t unseen_ns = subtract_capped(cgroup_ns, tasks_ns);
	uint64_t skew_ns =
		MIN(tasks_ns / 10, TICK_MAX_NS * (1 + tasks_ns / MAX(span_ns, TICK_MAX_NS)));

	return unseen_ns > skew_ns + ROUNDING_NS ? unseen_ns : 0;
}

/* Counts are not scaled up, as short-lived tasks are seldom like those that were seen. */
static void mark_unseen(struct reading *reading)
{
	if (reading->status == STATUS_IDLE)
		reading->status = STATUS_UNSEEN;
	else if (reading->status == STATUS_OK && !caveat_is_lower_bound(reading->caveat))
		reading->caveat = CAVEAT_SHORT_LIVED;
}

void cgroup_row_add_unseen(struct row *sum, uint64_t unseen_ns)
{
	if (!unseen_ns)
		return;
	sum->cpu_ns = add_capped(sum->cpu_ns, unseen_ns);
	sum->ran = true;
	for (size_t slot = 0; slot < sum->slot_count; slot++)
		mark_unseen(&sum->readings[slot]);
}

static void apply_cpu_time(const struct frame *frame, const struct row *account, struct row *sum)
{
	uint64_t unseen_ns = unseen_part(account->cpu_ns, sum->cpu_ns, frame->span_ns);

	/* A task that moved away and exited in this interval was never seen in its new cgroup. */
	sum->moved |= sum->cpu_ns > TICK_MAX_NS &&
		      unseen_part(sum->cpu_ns - TICK_MAX_NS, account->cpu_ns, frame->span_ns);
	cgroup_row_add_unseen(sum, unseen_ns);
	sum->cpu_ns = account->cpu_ns;
	sum->cpu_unknown = sum->cpu_lower_bound = false;
	for (size_t slot = 0; slot < sum->slot_count; slot++) {
		struct reading *reading = &sum->readings[slot];

		/* Otherwise the difference is only the context switches, which counters don't see.
		 */
		if (status_has_coverage(reading->status) &&
		    (unseen_ns || sum->partial || reading->caveat == CAVEAT_MEMBERS))
			reading->missed_ns = subtract_capped(account->cpu_ns, reading->enabled_ns);
	}
}

void cgroup_row_apply(const struct frame *frame, const struct row *account, struct row *sum)
{
	const struct field *rss = field_find("rss");

	if (account->memory_bytes) {
		field_set_number(rss, sum, field_number(rss, account));
		sum->memory_bytes = account->memory_bytes;
		sum->rss_summed = false;
	}
	if (frame->whole_machine)
		return;
	if (account->cpu_unknown)
		sum->cpu_lower_bound = !sum->cpu_unknown && sum->ran;
	else
		apply_cpu_time(frame, account, sum);
}

static bool is_usable(const struct row *account, const struct selection *selection)
{
	return !account->cpu_unknown && selection_matches(selection, account->task);
}

static int compare_path(const void *path, const void *account)
{
	return strcmp(path, (*(struct row *const *)account)->task->cgroup);
}

/* Cgroups are added up first, so that a task that moved from one to another cancels out. */
uint64_t cgroup_rows_unseen(const struct frame *frame, const struct selection *selection)
{
	const struct row_list *accounts = &frame->cgroups;
	uint64_t cgroups_ns = 0, tasks_ns = 0;

	for (size_t i = 0; !frame->whole_machine && i < accounts->count; i++)
		if (is_usable(accounts->items[i], selection))
			cgroups_ns = add_capped(cgroups_ns, accounts->items[i]->cpu_ns);
	for (size_t i = 0; cgroups_ns && i < frame->row_count; i++) {
		const struct row *row = frame->rows[i];
		struct row *const *account =
			row->cpu_ns && row->task->cgroup
				? bsearch(row->task->cgroup, accounts->items, accounts->count,
					  sizeof(struct row *), compare_path)
				: NULL;

		if (account && is_usable(*account, selection))
			tasks_ns = add_capped(tasks_ns, row->cpu_ns);
	}
	return unseen_part(cgroups_ns, tasks_ns, frame->span_ns);
}
