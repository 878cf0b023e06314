#include "pmtop/model/row_sum.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/model/field.h"

struct row_sum row_sum_start(const struct layout *layout, struct interval interval,
			     enum row_kind kind, struct task *task)
{
	return (struct row_sum){ layout, interval, row_new(layout, kind, task, STATUS_OK),
				 .accumulators =
					 xcalloc(layout->slot_count, sizeof(struct accumulator)) };
}

static void add_slot(struct row_sum *sum, const struct row *row, size_t slot)
{
	struct core_share *shares = row_shares(sum->row, slot);
	const struct core_share *added = row_shares(row, slot);

	for (size_t core = 0; core < row->core_count; core++)
		core_share_add(&shares[core], &added[core]);
	/* A denied task that slept had nothing to count, so the sum is still complete. */
	if (!row->ran && row->readings[slot].status == STATUS_DENIED)
		sum->accumulators[slot].denied_sleeper = true;
	else if (row->sleepers)
		accumulator_add(
			&sum->accumulators[slot],
			(struct reading[]){ row_reading(sum->layout, row, slot, sum->interval) });
	else
		accumulator_add(&sum->accumulators[slot], &row->readings[slot]);
}

void row_sum_add(struct row_sum *sum, const struct row *row)
{
	struct row *result = sum->row;

	/* Any live thread gives its process's memory. The leader may have exited, or not be
	 * recorded. */
	bool first_of_process =
		!row->task->tid || (!row->exited && row->task->pid != sum->last_live);

	fields_add(result, row, first_of_process);
	if (first_of_process)
		sum->last_live = row->task->pid;
	result->cpu_unknown |= row->cpu_unknown && !row->exited;
	result->cpu_lower_bound |= row->cpu_unknown;
	if (row->ran && row->kind == ROW_TASK &&
	    (!row->task->tid || row->task->pid != sum->last_ran)) {
		sum->last_ran = row->task->pid;
		result->tasks++;
	}
	for (size_t slot = 0; slot < result->slot_count; slot++)
		add_slot(sum, row, slot);
	if (!sum->without_details)
		sum->details_lacking |= row_add_details(result, row, sum->interval.span_ns, false);
}

struct row *row_sum_finish(struct row_sum *sum)
{
	struct row *row = sum->row;

	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (row->readings[slot].status == STATUS_OK)
			row_store_sum(row, slot, &sum->accumulators[slot]);
	row->cpu_unknown |= row->cpu_lower_bound && !row->cpu_ns;
	row->cpu_lower_bound &= !row->cpu_unknown;
	row_finish_details(row, 0, sum->details_lacking);
	free(sum->accumulators);
	return row;
}

struct row *row_sum_of(const struct layout *layout, enum row_kind kind, struct task *task,
		       struct row *const *rows, size_t count)
{
	struct row_sum sum = row_sum_start(layout, (struct interval){ 0 }, kind, task);

	for (size_t i = 0; i < count; i++)
		if (rows[i])
			row_sum_add(&sum, rows[i]);
	return row_sum_finish(&sum);
}
