#include "pmtop/model/total.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

/* The intervals in which a row ran, and one of its slots had no count. */
struct count_gap {
	bool starved, uncounted;	  /* it got no counter, or had another reason */
	uint64_t starved_raw, starved_ns; /* what was counted while starved, and the time missed */
};

void row_carry_totals(struct row *row, const struct row *before)
{
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		reading->total =
			add_capped(before ? before->readings[slot].total : 0, reading->count);
	}
}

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

static void add_gap(struct count_gap *gap, const struct reading *added)
{
	if (added->status != STATUS_STARVED) {
		gap->uncounted = true;
		return;
	}
	gap->starved = true;
	gap->starved_raw = add_capped(gap->starved_raw, added->raw);
	/* Time on a core type that lacks the event is never scaled. */
	if (added->caveat != CAVEAT_ONE_CORE_TYPE)
		gap->starved_ns = add_capped(gap->starved_ns,
					     subtract_capped(added->enabled_ns, added->running_ns));
}

static void add_slots(struct row_total *total, const struct frame *frame, const struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading added = frame_reading(frame, row, slot);

		add_reading(&total->row->readings[slot], &added);
		if (row->ran && !reading_has_count(&added))
			add_gap(&total->gaps[slot], &added);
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

void row_total_add(struct row_total *total, const struct frame *frame, const struct row *row)
{
	if (!total->row) {
		total->row = row_new(frame->layout, row->kind, row->task, STATUS_IDLE);
		total->row->stale = true;
		total->row->cpu = row->cpu;
		total->gaps = xcalloc(row->slot_count, sizeof(*total->gaps));
	}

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
	total->details_lacking |= row_add_details(sum, row, frame->span_ns, true);
}

/* Takes the starved intervals to be like the others. Returns false if too little was counted. */
static bool scale_over_gap(struct reading *sum, const struct count_gap *gap)
{
	if (gap->starved_ns && !reading_can_scale(sum->enabled_ns, sum->running_ns))
		return false;
	sum->raw = add_capped(sum->raw, gap->starved_raw);
	sum->total = sum->count =
		reading_scale(add_capped(sum->count, gap->starved_raw), sum->enabled_ns,
			      subtract_capped(sum->enabled_ns, gap->starved_ns));
	return true;
}

static struct row *finish_row(const struct row_total *total, bool scale_starved)
{
	if (!total->row)
		return NULL;

	struct row *row = row_copy(total->row);

	for (size_t slot = 0; slot < row->slot_count; slot++) {
		const struct count_gap *gap = &total->gaps[slot];
		struct reading *sum = &row->readings[slot];

		if (sum->status != STATUS_OK)
			continue;
		if ((gap->starved && !(scale_starved && scale_over_gap(sum, gap))) ||
		    gap->uncounted)
			sum->caveat = CAVEAT_INTERVALS;
	}
	if (row->cpu_unknown && row->cpu_ns) {
		row->cpu_unknown = false;
		row->cpu_lower_bound = true;
	}
	row_unshare_details(row);
	row_finish_details(row, total->intervals, total->details_lacking);
	return row;
}

struct row *row_total_so_far(const struct row_total *total)
{
	return finish_row(total, false);
}

void row_total_clear(struct row_total *total)
{
	row_unref(total->row);
	free(total->gaps);
	*total = (struct row_total){ 0 };
}

static void add_head(struct frame *sum, const struct frame *frame)
{
	bool held = sum->multiplexing.held;

	sum->time_ns = frame->time_ns;
	sum->boot_ns = frame->boot_ns;
	sum->load = frame->load;
	sum->elapsed_ns = sum->span_ns = add_capped(sum->span_ns, frame->span_ns);
	sum->missed_intervals = add_capped(sum->missed_intervals, frame->missed_intervals);
	sum->unseen_ns = add_capped(sum->unseen_ns, frame->unseen_ns);
	sum->multiplexing = frame->multiplexing;
	sum->multiplexing.held |= held;
	sum->processes = MAX(sum->processes, frame->processes);
	sum->over_budget = MAX(sum->over_budget, frame->over_budget);
	sum->overflowed |= frame->overflowed;
	sum->whole_machine |= frame->whole_machine;
	sum->lacks_sleepers |= frame->lacks_sleepers;
	sum->some_cpus |= frame->some_cpus;
	pressure_add(&sum->pressure, &frame->pressure);
}

void frame_total_add(struct frame_total *total, const struct frame *frame)
{
	if (!total->head) {
		total->head = frame_new(frame->layout);
		total->head->pressure.known = true;
	}
	add_head(total->head, frame);
	while (total->part_count < frame->parts.count)
		APPEND(total->parts, total->part_count, (struct row_total){ 0 });
	for (size_t i = 0; i < frame->parts.count; i++)
		row_total_add(&total->parts[i], frame, frame->parts.items[i]);
	if (!frame->parts.count)
		row_total_add(&total->all, frame, frame->total);
	if (frame->machine)
		row_total_add(&total->machine, frame, frame->machine);
}

static struct frame *finish_frame(const struct frame_total *total, enum frame_kind kind)
{
	struct frame *frame = frame_copy_head(total->head);
	bool scale_starved = kind == FRAME_SUMMARY;

	frame->kind = kind;
	for (size_t i = 0; i < total->part_count; i++)
		frame_add_part(frame, finish_row(&total->parts[i], scale_starved));
	if (!total->part_count)
		frame->total = finish_row(&total->all, scale_starved);
	frame->machine = finish_row(&total->machine, scale_starved);
	return frame;
}

struct frame *frame_total_so_far(const struct frame_total *total)
{
	return finish_frame(total, FRAME_TOTAL);
}

struct frame *frame_total_summarize(const struct frame_total *total, int exit_status)
{
	struct frame *summary = finish_frame(total, FRAME_SUMMARY);

	summary->exit_status = exit_status;
	return summary;
}

void frame_total_clear(struct frame_total *total)
{
	frame_unref(total->head);
	row_total_clear(&total->all);
	row_total_clear(&total->machine);
	for (size_t i = 0; i < total->part_count; i++)
		row_total_clear(&total->parts[i]);
	free(total->parts);
	*total = (struct frame_total){ 0 };
}
