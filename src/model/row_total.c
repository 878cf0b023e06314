#include "pmtop/model/row_total.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

/* Each interval's own estimate is kept, so that the total is the sum of what the intervals show. */
static void add_reading(struct reading *sum, const struct reading *added)
{
	if (reading_has_count(added)) {
		sum->raw = add_capped(sum->raw, added->raw);
		sum->total = sum->count = add_capped(sum->count, added->count);
	}
	sum->enabled_ns = add_capped(sum->enabled_ns, added->enabled_ns);
	sum->running_ns = add_capped(sum->running_ns, added->running_ns);
	sum->missed_ns = add_capped(sum->missed_ns, added->missed_ns);
	sum->caveat = caveat_merge(sum->caveat, added->caveat);
	if (sum->status == STATUS_IDLE || added->status == STATUS_OK)
		sum->status = added->status;
	else if (sum->status != STATUS_OK && added->status != STATUS_IDLE)
		sum->status = status_first(sum->status, added->status);
}

static void add_slots(struct row_total *total, const struct frame *frame, const struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading added = frame_reading(frame, row, slot);

		add_reading(&total->row->readings[slot], &added);
		total->missed[slot] |= row->ran && !reading_has_count(&added);
		for (size_t core = 0; core < row->core_count; core++)
			core_share_add(&row_shares(total->row, slot)[core],
				       &row_shares(row, slot)[core]);
	}
}

static void keep_peaks(struct row *sum, const struct row *row)
{
	sum->stale &= row->stale;
	sum->rss_summed |= row->rss_summed;
	sum->lacks_sleepers |= row->lacks_sleepers;
	sum->memory_bytes = MAX(sum->memory_bytes, row->memory_bytes);
	sum->tasks = MAX(sum->tasks, row->tasks);
	for (size_t i = 0; i < ARRAY_SIZE(sum->stat.items); i++)
		sum->stat.items[i] = MAX(sum->stat.items[i], row->stat.items[i]);
}

static void add_waits(struct row *sum, const struct frame *frame, const struct row *row)
{
	if (row->waits) {
		sum->waits = sum->waits ? sum->waits : waits_new();
		waits_merge(sum->waits, row->waits, row->sleepers ? frame->span_ns : 0);
	}
	if (row->pressure && sum->pressure)
		pressure_add(sum->pressure, row->pressure);
	else if (row->pressure)
		row_set_pressure(sum, row->pressure);
}

static void start(struct row_total *total, const struct layout *layout, const struct row *row)
{
	total->row = row_new(layout, row->kind, row->task, STATUS_IDLE);
	total->row->stale = true;
	total->row->cpu = row->cpu;
	total->missed = xcalloc(row->slot_count + 1U, sizeof(*total->missed));
}

void row_total_add(struct row_total *total, const struct frame *frame, const struct row *row)
{
	if (!total->row)
		start(total, frame->layout, row);

	struct row *sum = total->row;

	total->intervals++;
	row_set_task(sum, row->task);
	sum->state = row->state;
	sum->exited = row->exited;
	sum->ran |= row->ran;
	sum->stuck |= row->stuck;
	sum->moved |= row->moved;
	sum->partial |= row->partial;
	sum->from_bpf |= row->from_bpf;
	sum->cpu_ns = add_capped(sum->cpu_ns, row->cpu_ns);
	sum->cpu_unknown |= row->cpu_unknown;
	sum->cpu_lower_bound |= row->cpu_lower_bound;
	keep_peaks(sum, row);
	add_slots(total, frame, row);
	add_waits(sum, frame, row);
}

struct row *row_total_finish(struct row_total *total)
{
	struct row *row = total->row;

	if (!row)
		return NULL;
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (total->missed[slot] && row->readings[slot].status == STATUS_OK)
			row->readings[slot].caveat = CAVEAT_INTERVALS;
	if (row->cpu_unknown && row->cpu_ns) {
		row->cpu_unknown = false;
		row->cpu_lower_bound = true;
	}
	/* Unnamed threads were counted anew in each interval. */
	for (size_t i = 0; row->waits && i < row->waits->count; i++)
		row->waits->items[i].threads =
			MAX(row->waits->items[i].threads / total->intervals, 1);
	if (row->waits)
		waits_sort(row->waits);
	free(total->missed);
	*total = (struct row_total){ 0 };
	return row;
}

struct row *row_total_so_far(const struct row_total *total)
{
	struct row_total copy = *total;

	if (!total->row)
		return NULL;
	copy.row = row_copy(total->row);
	copy.missed = xmemdup(total->missed, total->row->slot_count * sizeof(*total->missed));
	if (total->row->waits) {
		waits_unref(copy.row->waits);
		copy.row->waits = waits_new();
		waits_merge(copy.row->waits, total->row->waits, 0);
	}
	return row_total_finish(&copy);
}
