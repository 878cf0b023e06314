#include "pmtop/view/compare/stat_mean.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"

static void spread_add(struct spread *spread, uint64_t value, size_t count)
{
	double deviation = (double)value - spread->mean;

	spread->mean += deviation / (double)count;
	spread->squares += deviation * ((double)value - spread->mean);
}

void stat_mean_add(struct stat_mean *self, struct frame *frame)
{
	const struct layout *layout = frame->layout;

	while (self->part_count < frame->parts.count)
		APPEND(self->parts, self->part_count,
		       (struct stat_part){ .spreads = xcalloc(layout->set->event_count,
							      sizeof(struct spread)) });
	spread_add(&self->span_ns, frame->span_ns, ++self->runs);
	frame_total_add(&self->total, frame);
	for (size_t i = 0; i < self->part_count; i++)
		for (size_t event = 0; event < layout->set->event_count; event++)
			spread_add(&self->parts[i].spreads[event],
				   frame_reading(frame, frame->parts.items[i],
						 layout->events[event].slot)
					   .count,
				   self->runs);
	frame_unref(self->last);
	self->last = frame_ref(frame);
}

static void divide(uint64_t *sum, size_t runs)
{
	*sum = (*sum + runs / 2) / runs;
}

static void divide_row(struct row *row, size_t runs)
{
	divide(&row->cpu_ns, runs);
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		divide(&reading->raw, runs);
		divide(&reading->count, runs);
		divide(&reading->total, runs);
		divide(&reading->enabled_ns, runs);
		divide(&reading->running_ns, runs);
		divide(&reading->missed_ns, runs);
		for (size_t core = 0; core < row->core_count; core++) {
			divide(&row_shares(row, slot)[core].raw, runs);
			divide(&row_shares(row, slot)[core].enabled_ns, runs);
			divide(&row_shares(row, slot)[core].running_ns, runs);
		}
	}
}

void stat_mean_finish(struct stat_mean *self)
{
	const struct frame *last = self->last;

	for (size_t i = 0; i < self->part_count; i++) {
		struct frame *frame = self->parts[i].frame = frame_copy_head(last);

		row_unref(frame->total);
		/* An interval is printed alone, and its own row has the running totals. */
		if (!frame_is_summary(last)) {
			frame->total = row_ref(last->parts.items[i]);
			continue;
		}
		frame->total = row_total_so_far(&self->total.parts[i]);
		divide_row(frame->total, self->runs);
		frame->elapsed_ns = frame->span_ns = (uint64_t)llround(self->span_ns.mean);
	}
}

void stat_mean_clear(struct stat_mean *self)
{
	for (size_t i = 0; i < self->part_count; i++) {
		frame_unref(self->parts[i].frame);
		free(self->parts[i].spreads);
	}
	free(self->parts);
	frame_total_clear(&self->total);
	frame_unref(self->last);
	*self = (struct stat_mean){ 0 };
}

double stat_mean_error(const struct stat_mean *self, const struct spread *spread)
{
	double runs = (double)self->runs;

	return runs > 1 && spread->mean > 0
		       ? 100 * sqrt(spread->squares / (runs - 1) / runs) / spread->mean
		       : 0;
}
