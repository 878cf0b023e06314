#include "pmtop/view/profile/function_list.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/view/profile/symbol.h"

#define SOLID_SAMPLES 30 /* fewer leave a ratio uncertain by a fifth or more */

static double share_of(const struct profile *profile, const struct profile_count *counts,
		       size_t index)
{
	const struct profile_count *total = &profile->totals[index];

	return total->weight ? (double)counts[index].weight / (double)total->weight : NAN;
}

static uint64_t part_of(uint64_t whole, double share)
{
	return isnan(share) ? 0 : (uint64_t)(share * (double)whole);
}

/* `row` is a copy of the profile's total. Reduces one of its slots to the function's share. */
static void take_part(const struct profile *profile, const struct profile_count *counts,
		      size_t slot, struct row *row)
{
	struct reading *reading = &row->readings[slot];
	struct core_share *shares = row_shares(row, slot);

	for (size_t core = 0; core < row->core_count; core++)
		shares[core].raw = part_of(
			shares[core].raw,
			share_of(profile, counts, profile_core_index(profile->layout, slot, core)));
	if (row->core_count && profile->layout->events[profile->layout->slots[slot].event].hardware)
		core_shares_estimate(shares, row->core_count, ~0U, &reading->count);
	else
		reading->count = part_of(reading->count, share_of(profile, counts, slot));
}

/* A function's count of an event is its share of the samples times the event's total count. */
static struct cell metric_cell(const struct profile *profile, const struct column *column,
			       const struct profile_count *counts)
{
	const struct layout *layout = profile->layout;
	const struct metric *metric = &layout->set->metrics[column->index];
	struct row *row = row_copy(profile->total);
	double time_share = generic_measures_time(layout->set->events[profile->lead].spec)
				    ? share_of(profile, counts, layout->events[profile->lead].slot)
				    : NAN;
	bool weak = false, unsampled = false;

	row->ran = true;
	row->cpu_unknown = isnan(time_share);
	row->cpu_ns =
		row->cpu_unknown
			? profile->cpu_ns
			: (uint64_t)(time_share * (double)MAX(profile->cpu_ns, profile->target_ns));
	mask_for_each(event, formula_events(metric->formula)) {
		size_t slot = column->slots[event];

		take_part(profile, counts, slot, row);
		unsampled |= !profile->totals[slot].samples && profile->total->readings[slot].count;
		/* If an event can't happen where the function ran, it is 0 and needs no samples. */
		weak |= counts[slot].samples < SOLID_SAMPLES &&
			!layout->set->events[event].zero_elsewhere;
	}

	struct cell cell = cell_of_metric(
		&(struct frame){ .layout = profile->layout, .span_ns = profile->span_ns }, row,
		metric, column->slots);

	if (unsampled)
		cell = (struct cell){ .status = status_first(cell.status, STATUS_PENDING),
				      .value = NAN };
	cell.weak |= weak;
	/*
	 * Every value in a profile is an estimate, so mark only those that leave out a core type.
	 */
	cell.estimate = cell.caveat == CAVEAT_SHARED_CORE_TYPES;
	row_unref(row);
	return cell;
}

struct cell function_list_cell_of(const struct profile *profile, const struct column *column,
				  const struct profile_count *counts)
{
	if (column->kind == COLUMN_METRIC)
		return metric_cell(profile, column, counts);

	size_t slot = profile->layout->events[column->index].slot;

	return (struct cell){ .status = profile->total->readings[slot].status,
			      .value = 100 * share_of(profile, counts, slot),
			      .weak = (!counts[slot].samples && !counts[slot].weight) ||
				      profile->totals[slot].samples < SOLID_SAMPLES };
}

struct cell function_list_cell(const struct profile *profile, const struct column *column,
			       const struct profile_function *function)
{
	return function_list_cell_of(profile, column,
				     column->inclusive ? function->inclusive : function->counts);
}

const char *function_list_format(const struct cell *cell, const struct column *column,
				 const struct profile_function *function, char out[NUMBER_TEXT])
{
	char number[NUMBER_TEXT];

	if (!function->inlined || column->kind != COLUMN_EVENT || column->inclusive ||
	    isnan(cell->value))
		return cell_format(cell, column->style, out);
	snprintf(out, NUMBER_TEXT, "(%.12s)", cell_format(cell, column->style, number));
	return out;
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

static bool label_is_taken(const struct columns *columns, const struct column *column)
{
	for (size_t i = 0; i < columns->count; i++)
		if (&columns->items[i] != column &&
		    text_equal(columns->items[i].label, column->label))
			return true;
	return false;
}

/*
 * The column for the share of branches would be labelled BRANCH%, like their miss rate. Names are
 * unique, so an event whose label is taken uses its name instead.
 */
static void make_labels_unique(struct columns *columns)
{
	for (struct column *column = columns->items; column < columns->items + columns->count;
	     column++) {
		if (column->kind != COLUMN_EVENT || !label_is_taken(columns, column))
			continue;
		snprintf(column->label, sizeof(column->label), "%s%%", column->name);
		column->width = MAX(column->width, text_width(column->label));
	}
}

static void add_inclusive(struct columns *columns, size_t event)
{
	APPEND(columns->items, columns->count,
	       (struct column){ .name = COLUMN_INCLUSIVE,
				.label = "INCL%",
				.style = STYLE_PERCENT,
				.width = 6,
				.kind = COLUMN_EVENT,
				.inclusive = true,
				.index = event });
}

void function_list_columns(const struct profile *profile, size_t event, struct columns *columns,
			   bool everything)
{
	struct columns all;

	columns_build(&all, profile->layout, BY_PROCESS);
	*columns = (struct columns){ 0 };
	/*
	 * The event comes first, then the metrics, so a narrow screen cuts the other events.
	 */
	for (int place = 0; place < 3; place++) {
		for (struct column *column = all.items; column < all.items + all.count; column++) {
			bool metric = column->kind == COLUMN_METRIC;

			if (column->kind == COLUMN_FIELD ||
			    place != (metric		       ? 1
				      : column->index == event ? 0
							       : 2) ||
			    (!everything && ((metric && column->hidden) ||
					     !can_have_value(profile->layout, column))))
				continue;
			if (!metric) {
				char *per_second = strstr(column->label, " ns/s");

				text_copy(per_second ? per_second : strrchr(column->label, '/'), 2,
					  "%");
				column->style = STYLE_PERCENT;
			}
			APPEND(columns->items, columns->count, *column);
			column->slots = NULL;
			if (!place && profile->detail.stacks)
				add_inclusive(columns, event);
		}
	}
	columns_free(&all);
	make_labels_unique(columns);
}

struct ranked {
	const struct profile_function *function;
	int rank; /* solid values come first, then weak ones, then none */
	double value;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank - b->rank;
	return a->value != b->value ? COMPARE(b->value, a->value)
				    : COMPARE(a->function, b->function);
}

size_t function_list_event(const struct profile *profile, const struct function_order *order)
{
	int event = order->column ? eventset_find_event(profile->layout->set, order->column) : -1;

	return event < 0 ? profile->lead : (size_t)event;
}

const struct profile_function **function_list_sort(const struct profile *profile,
						   const struct function_order *order)
{
	const struct profile_function **sorted = xcalloc(profile->count, sizeof(void *));
	AUTO_FREE struct ranked *ranked = xcalloc(profile->count, sizeof(*ranked));
	struct columns columns;

	columns_build(&columns, profile->layout, BY_PROCESS);

	const struct column *column = columns_find(&columns, order->column);

	if (!column || column->kind == COLUMN_FIELD)
		column = columns_find(&columns, profile->layout->set->events[profile->lead].name);

	bool inclusive = profile->detail.stacks &&
			 (order->inclusive ||
			  (order->column && !strcasecmp(order->column, COLUMN_INCLUSIVE)));

	for (size_t i = 0; i < profile->count; i++) {
		struct cell cell = function_list_cell_of(profile, column,
							 inclusive ? profile->functions[i].inclusive
								   : profile->functions[i].counts);
		bool weak = cell.weak && column->kind == COLUMN_METRIC;

		ranked[i] = isnan(cell.value)
				    ? (struct ranked){ &profile->functions[i], 2, 0 }
				    : (struct ranked){ &profile->functions[i], weak,
						       order->reverse ? -cell.value : cell.value };
		if (!inclusive && profile->functions[i].inlined &&
		    symbol_is_standard(profile->functions[i].symbol))
			ranked[i].rank += 3;
	}
	sort_array(ranked, profile->count, sizeof(*ranked), compare_ranked);
	for (size_t i = 0; i < profile->count; i++)
		sorted[i] = ranked[i].function;
	columns_free(&columns);
	return sorted;
}
