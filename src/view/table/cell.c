#include "pmtop/view/table/cell.h"

#include <math.h>
#include <string.h>

#include "pmtop/events/generic.h"

#define EXACT_COVERAGE 0.9995 /* two core types are read a moment apart */
#define SOLID_NS NS_PER_MS

bool cell_is_exact(double coverage)
{
	return coverage >= EXACT_COVERAGE;
}

double cell_percent(double coverage)
{
	return cell_is_exact(coverage) ? 100 : MIN(100 * coverage, 99);
}

const char *cell_mark(const struct cell *cell)
{
	return cell->status != STATUS_OK		? ""
	       : cell->lower_bound && cell->upper_bound ? "~"
	       : cell->lower_bound			? ">"
	       : cell->upper_bound			? "<"
	       : cell->estimate				? "~"
							: "";
}

/* An estimate that is only scaled is ok, as its coverage says so. */
const char *cell_status_name(const struct cell *cell)
{
	return cell->status != STATUS_OK ? status_name(cell->status)
	       : cell->lower_bound != cell->upper_bound
		       ? cell->lower_bound ? "lower-bound" : "upper-bound"
	       : cell->caveat || cell->lower_bound ? "approximate"
						   : status_name(STATUS_OK);
}

static void merge_reading(struct cell *cell, const struct row *row, const struct reading *reading)
{
	bool partial = row->partial && reading->enabled_ns < row->cpu_ns - row->cpu_ns / 100;

	cell->status = status_first(cell->status, reading->status);
	cell->coverage = MIN(cell->coverage, reading_coverage(reading));
	if (reading->caveat)
		cell->caveat = reading->caveat;
	cell->estimate |= !cell_is_exact(cell->coverage) || reading->caveat;
	if (partial && !caveat_is_lower_bound(cell->caveat))
		cell->caveat = CAVEAT_PARTIAL;
	cell->lower_bound |= caveat_is_lower_bound(cell->caveat);
}

struct cell cell_of_event(const struct frame *frame, const struct row *row, size_t slot)
{
	const struct layout *layout = frame->layout;
	struct reading reading = frame_reading(frame, row, slot);
	struct cell cell = cell_of_status(STATUS_OK);

	merge_reading(&cell, row, &reading);
	if (cell.status == STATUS_OK && frame->span_ns)
		cell.value =
			layout_value(&layout->events[layout->slots[slot].event], reading.count) /
			to_seconds(frame->span_ns);
	return cell;
}

static bool beyond(const struct threshold *threshold, double value)
{
	return threshold->direction && COMPARE(value, threshold->limit) == threshold->direction;
}

static void choose_word(struct cell *cell, const char *words)
{
	for (int index = 0; words; index++) {
		words += strspn(words, " ");
		if (index == cell->value) {
			cell->text = words;
			cell->text_length = strcspn(words, ",");
			return;
		}
		words = strchr(words, ',');
		words = words ? words + 1 : NULL;
	}
}

/* A bit for each core type that the row ran on and that counts the event. */
static unsigned core_types_of(const struct row *row, size_t slot)
{
	unsigned types = 0;

	for (size_t core = 0; core < row->core_count; core++)
		types |= (unsigned)(row_shares(row, slot)[core].enabled_ns > 0) << core;
	return types;
}

/*
 * Dividing an event of one core type by an event of all types would be wrong, so all inputs are
 * restricted to the core types that they share. If they share none, the formula adds up core types
 * on purpose, and is left alone.
 */
static void keep_shared_core_types(const struct layout *layout, const struct row *row,
				   struct mask events, const size_t *slots,
				   struct metric_inputs *inputs)
{
	unsigned shared = ~0U, any = 0;
	bool ran_elsewhere = false;

	mask_for_each(event, events) {
		if (!layout->events[event].hardware)
			continue;
		shared &= core_types_of(row, slots[event]);
		any |= core_types_of(row, slots[event]);
		ran_elsewhere |= row->readings[slots[event]].caveat == CAVEAT_ONE_CORE_TYPE;
	}
	if (!(shared & any) || (shared == any && !ran_elsewhere))
		return;
	inputs->cell.caveat = CAVEAT_SHARED_CORE_TYPES;
	mask_for_each(event, events) {
		struct core_share sum =
			core_shares_estimate(row_shares(row, slots[event]), row->core_count, shared,
					     &inputs->counts[event]);

		inputs->cpu_ns = sum.enabled_ns;
		/* A software event can't be split by core type. */
		if (!layout->events[event].hardware)
			inputs->cell.status = STATUS_UNSUPPORTED;
		else if (!reading_can_scale(row->readings[slots[event]].enabled_ns, sum.running_ns))
			inputs->cell.status = status_first(inputs->cell.status, STATUS_STARVED);
	}
}

/*
 * task-clock is raised to the kernel's account of CPU time; see sources/counters/reconcile.h. Other
 * events are of the time in which the counters ran, so that is what a formula with both must use.
 */
static void keep_counted_time(const struct layout *layout, const struct row *row,
			      struct mask events, const size_t *slots, struct metric_inputs *inputs)
{
	struct mask clocks = { 0 };
	bool others = false;

	mask_for_each(event, events) {
		if (layout->events[event].from_proc)
			continue;
		if (generic_is_clock(layout->set->events[event].spec))
			mask_add(&clocks, event);
		else
			others = true;
	}
	mask_for_each(event, clocks) {
		uint64_t counted_ns = row->readings[slots[event]].enabled_ns;

		if (others && inputs->counts[event] > counted_ns + counted_ns / 64)
			inputs->counts[event] = counted_ns;
	}
}

void cell_metric_inputs(const struct frame *frame, const struct row *row, struct mask events,
			const size_t *slots, struct metric_inputs *inputs)
{
	inputs->cell = cell_of_status(STATUS_OK);
	inputs->cpu_ns = row->cpu_ns;
	mask_for_each(event, events) {
		struct reading reading = frame_reading(frame, row, slots[event]);

		merge_reading(&inputs->cell, row, &reading);
		inputs->counts[event] = reading.count;
		if ((row->partial || reading.missed_ns) &&
		    frame->layout->events[event].account != ACCOUNT_DURATION)
			inputs->cpu_ns = MIN(inputs->cpu_ns, reading.enabled_ns);
	}
	if (!frame->whole_machine)
		keep_counted_time(frame->layout, row, events, slots, inputs);
	if (row->core_count && inputs->cell.status == STATUS_OK)
		keep_shared_core_types(frame->layout, row, events, slots, inputs);
}

/* The kernel's accounts hold however little a task ran. */
static bool is_all_accounts(const struct layout *layout, struct mask events)
{
	mask_for_each(event, events)
		if (!layout->events[event].account)
			return false;
	return mask_any(events);
}

struct cell cell_of_metric(const struct frame *frame, const struct row *row,
			   const struct metric *metric, const size_t *slots)
{
	struct mask events = formula_events(metric->formula);
	struct metric_inputs inputs;
	double counts[EVENTS_MAX];

	cell_metric_inputs(frame, row, events, slots, &inputs);

	struct cell cell = inputs.cell;
	uint64_t cpu_ns = inputs.cpu_ns;

	mask_for_each(event, events)
		counts[event] = layout_value(&frame->layout->events[event], inputs.counts[event]);
	if (metric->unsupported)
		cell.status = STATUS_UNSUPPORTED;
	else if (!mask_any(events) && !row->ran)
		cell.status = frame->span_ns ? STATUS_IDLE : STATUS_PENDING;
	/* A lower bound on an input does not bound a ratio, so the result is only an estimate. */
	if (!mask_any(events) && row->cpu_lower_bound)
		cell.caveat = CAVEAT_PARTIAL;
	cell.estimate |= cell.lower_bound || cell.caveat;
	cell.lower_bound = cell.lower_bound && is_all_accounts(frame->layout, events) &&
			   formula_only_grows(metric->formula);
	if (cell.status != STATUS_OK)
		return cell;
	cell.value = formula_evaluate(
		metric->formula,
		&(struct formula_inputs){ counts, to_seconds(frame->span_ns),
					  row->cpu_unknown ? NAN : to_seconds(cpu_ns) });
	cell.weak = cpu_ns < SOLID_NS &&
		    !(row_is_active(row) && is_all_accounts(frame->layout, events));
	if (!cell.weak && !isnan(cell.value))
		cell.level = beyond(&metric->warn, cell.value)	 ? LEVEL_WARN
			     : beyond(&metric->good, cell.value) ? LEVEL_GOOD
								 : LEVEL_PLAIN;
	choose_word(&cell, metric->words);
	return cell;
}

struct cell cell_of_coverage(const struct frame *frame, const struct row *row)
{
	struct cell cell = cell_of_status(STATUS_UNSUPPORTED);
	bool lost = row->ran && row->cpu_unknown, short_of_all = false;

	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading reading = layout_account(frame->layout, slot) == ACCOUNT_DURATION
						 ? row->readings[slot]
						 : frame_reading(frame, row, slot);

		cell.status = status_last(cell.status, reading.status);
		lost |= reading.status == STATUS_LOST;
		if (status_has_coverage(reading.status))
			cell.coverage = MIN(cell.coverage, reading_coverage(&reading));
		short_of_all |=
			reading.status == STATUS_OK && caveat_is_lower_bound(reading.caveat);
	}
	if (status_has_coverage(cell.status) && lost) {
		cell.status = STATUS_LOST;
	} else if (status_has_coverage(cell.status)) {
		cell.status = STATUS_OK;
		cell.value = cell_percent(cell.coverage);
		cell.upper_bound = short_of_all && cell_is_exact(cell.coverage);
	} else if (strlen(cell_sign(cell.status)) > 4) {
		cell.text = "-"; /* the other cells say why, and this one is narrow */
	}
	return cell;
}

struct cell cell_of_cpu(const struct frame *frame, const struct row *row)
{
	struct cell cell = cell_of_status(STATUS_OK);

	if (row->cpu_unknown || !frame->span_ns)
		cell.status = frame->span_ns ? STATUS_LOST : STATUS_PENDING;
	else
		cell.value = 100 * (double)row->cpu_ns / (double)frame->span_ns;
	cell.lower_bound = row->cpu_lower_bound;
	return cell;
}

struct cell cell_of_cpu_seconds(const struct frame *frame, const struct row *row)
{
	struct cell cell = cell_of_cpu(frame, row);

	if (cell.status == STATUS_OK)
		cell.value = to_seconds(row->cpu_ns);
	return cell;
}

struct cell cell_of_pressure(const struct frame *frame, const struct pressure *pressure,
			     enum resource resource)
{
	if (!pressure || !pressure->known || !frame->span_ns)
		return cell_of_status(frame->span_ns ? STATUS_UNSUPPORTED : STATUS_PENDING);
	return cell_of_number(
		MIN(100 * (double)pressure->some_ns[resource] / (double)frame->span_ns, 100));
}
