#include "pmtop/view/hotlist.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/generic.h"

#define SOLID_SAMPLES 30 /* fewer leave a ratio uncertain by a fifth or more */

static double share_of(const struct profile *profile, const struct profile_function *function,
		       size_t slot)
{
	const struct profile_count *total = &profile->totals[slot];

	return total->weight ? (double)function->counts[slot].weight / (double)total->weight : NAN;
}

/* Samples give a function's share, and the counter behind them the whole that it is a share of. */
static struct cell metric_cell(const struct profile *profile, const struct column *column,
			       const struct profile_function *function)
{
	const struct layout *layout = profile->layout;
	const struct metric *metric = &layout->set->metrics[column->index];
	struct task *nobody = task_new(&(struct task){ 0 });
	struct row *row = row_new(layout, ROW_SUM, nobody, STATUS_OK);
	double time_share =
		generic_measures_time(layout->set->events[profile->lead].spec)
			? share_of(profile, function, layout->events[profile->lead].slot)
			: NAN;
	bool weak = false, unsampled = false;

	row->ran = true;
	row->cpu_unknown = isnan(time_share);
	row->cpu_ns = row->cpu_unknown ? profile->cpu_ns
				       : (uint64_t)(time_share * (double)profile->cpu_ns);
	mask_for_each(event, formula_events(metric->formula)) {
		size_t slot = column->slots[event];
		double share = share_of(profile, function, slot);

		row->readings[slot] = profile->readings[slot];
		row->readings[slot].count =
			isnan(share) ? 0
				     : (uint64_t)(share * (double)profile->readings[slot].count);
		unsampled |= isnan(share) && profile->readings[slot].count;
		weak |= function->counts[slot].samples < SOLID_SAMPLES;
	}

	struct cell cell = cell_of_metric(
		&(struct snapshot){ .layout = profile->layout, .span_ns = profile->span_ns }, row,
		metric, column->slots);

	if (unsampled)
		cell = (struct cell){ .status = MIN(cell.status, STATUS_PENDING), .value = NAN };
	cell.weak |= weak;
	cell.estimate = false; /* all of a profile is */
	row_unref(row);
	task_unref(nobody);
	return cell;
}

struct cell hotlist_cell(const struct profile *profile, const struct column *column,
			 const struct profile_function *function)
{
	if (column->kind == COLUMN_METRIC)
		return metric_cell(profile, column, function);

	size_t slot = profile->layout->events[column->index].slot;

	return (struct cell){ .status = profile->readings[slot].status,
			      .value = 100 * share_of(profile, function, slot),
			      .weak = !function->counts[slot].samples };
}

static bool can_have_value(const struct layout *layout, const struct column *column)
{
	struct mask events = column->kind == COLUMN_EVENT
				     ? mask_of(column->index)
				     : formula_events(layout->set->metrics[column->index].formula);

	mask_for_each(event, events)
		if (layout->events[event].status != STATUS_OK)
			return false;
	return true;
}

void hotlist_columns(const struct profile *profile, struct columns *columns, bool everything)
{
	struct columns all;

	columns_build(&all, profile->layout, BY_PROCESS);
	*columns = (struct columns){ 0 };
	/* The lead, then the ratios, so that a narrow screen cuts only other shares. */
	for (int place = 0; place < 3; place++) {
		for (struct column *column = all.items; column < all.items + all.count; column++) {
			bool metric = column->kind == COLUMN_METRIC;

			if (column->kind == COLUMN_TASK ||
			    place != (metric			       ? 1
				      : column->index == profile->lead ? 0
								       : 2) ||
			    (!everything && ((metric && column->hidden) ||
					     !can_have_value(profile->layout, column))))
				continue;
			if (!metric) {
				text_copy(strrchr(column->label, '/'), 2, "%");
				column->style = STYLE_PERCENT;
			}
			APPEND(columns->items, columns->count, *column);
			column->slots = NULL;
		}
	}
	columns_free(&all);
}

void hotlist_status(const struct profile *profile, char out[CAPTION_MAX])
{
	uint64_t samples = profile->totals[profile->layout->events[profile->lead].slot].samples;
	char number[NUMBER_TEXT];

	snprintf(out, CAPTION_MAX, "%.1fs at %s%" PRIu64 "%s, %s sample%s",
		 to_seconds(profile->span_ns), profile->rate.period ? "period " : "",
		 profile->rate.period ? profile->rate.period : profile->rate.frequency,
		 profile->rate.period ? "" : " Hz", number_grouped(number, samples),
		 samples == 1 ? "" : "s");
	text_append(out, CAPTION_MAX, "%s%s", profile->layout->user_only ? ", user only" : "",
		    profile->ended ? ", exited" : "");
}

static void describe_group(const struct profile *profile, size_t first, size_t end, char *out)
{
	const struct layout *layout = profile->layout;
	const struct reading *reading = &profile->readings[first];

	if (reading->status == STATUS_IDLE ||
	    (reading->status == STATUS_OK && !layout->events[layout->slots[first].event].hardware))
		return;
	for (size_t slot = first; slot < end; slot++)
		text_append(out, CAPTION_MAX, "%s%s", slot > first ? ", " : "",
			    layout->set->events[layout->slots[slot].event].name);
	if (reading->status == STATUS_OK)
		text_append(out, CAPTION_MAX, ": sampled %.0f%% of the time",
			    cell_percent(reading_coverage(reading)));
	else
		text_append(out, CAPTION_MAX, ": %s: %s", status_name(reading->status),
			    layout_reason(layout, first, reading));
}

/* Events that can't be sampled for the same reason are told together. */
static bool told_together(const struct layout *layout, size_t a, size_t b)
{
	const char *reason = layout->events[layout->slots[a].event].reason;

	return layout->slots[a].group == layout->slots[b].group ||
	       (reason && text_equal(reason, layout->events[layout->slots[b].event].reason));
}

bool hotlist_note(const struct profile *profile, size_t number, char out[CAPTION_MAX])
{
	const struct layout *layout = profile->layout;

	if ((profile->lost || profile->throttled) && !number--)
		return snprintf(out, CAPTION_MAX,
				"%" PRIu64 " records lost, %" PRIu64
				" throttled; the rate was halved %u time%s",
				profile->lost, profile->throttled, profile->backoffs,
				profile->backoffs == 1 ? "" : "s");
	if (profile->raced && !number--)
		return snprintf(
			out, CAPTION_MAX,
			"some threads may be missing: they were denied, or born while attaching");
	for (size_t first = 0, end = 0; first < layout->slot_count; first = end) {
		while (end < layout->slot_count && told_together(layout, first, end))
			end++;
		*out = '\0';
		describe_group(profile, first, end, out);
		if (*out && !number--)
			return true;
	}
	return false;
}
