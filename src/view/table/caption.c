#include "pmtop/view/table/caption.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/text.h"

uint64_t caption_unseen_ns(const struct table *table)
{
	uint64_t unseen_ns = subtract_capped(table->frame->unseen_ns, table->cgroups_unseen_ns);

	return !table->cgroups_unseen_ns || unseen_ns > table->frame->span_ns / 5 ? unseen_ns : 0;
}

static bool has_incomplete_rows(const struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		if (row_is_incomplete(table->lines[i].row))
			return true;
	return false;
}

void caption_counts(const struct table *table, char out[CAPTION_MAX])
{
	const struct frame *frame = table->frame;

	snprintf(out, CAPTION_MAX, "%zu process%s", frame->processes,
		 frame->processes == 1 ? "" : "es");
	if (!frame->span_ns)
		text_append(out, CAPTION_MAX, ", attaching");
	else if (frame->uncounted)
		text_append(out, CAPTION_MAX, ", %zu ran, %zu uncounted", frame->ran,
			    frame->uncounted);
	else
		text_append(out, CAPTION_MAX, ", %zu ran, %s", frame->ran,
			    table->remainder || table->cgroups_unseen_ns || frame->unseen_ns
				    ? "some unseen"
			    : has_incomplete_rows(table) ? "some uncounted"
							 : "all counted");
}

const char *caption_scope(const struct layout *layout)
{
	return layout->note ? "from /proc" : layout->user_only ? "user only" : "user+kernel";
}

bool caption_note(const struct table *table, size_t number, char out[CAPTION_MAX])
{
	const struct frame *frame = table->frame;
	const struct layout *layout = frame->layout;
	const char *fallback_reason = layout->set->fallback_reason;

	*out = '\0';
	if (frame->missed_intervals && !number--)
		snprintf(out, CAPTION_MAX, "%" PRIu64 " interval%s %s could not be recorded",
			 frame->missed_intervals, text_plural(frame->missed_intervals),
			 frame_is_total(frame) ? "that this total lacks" : "before this one");
	else if (frame->profile && !number--)
		text_copy(out, CAPTION_MAX, "This interval is a profile; replay it with --profile");
	else if (frame->some_cpus && !number--)
		text_copy(out, CAPTION_MAX, "Only the CPUs of -C are counted; --by cpu lists them");
	else if (fallback_reason && !number--)
		text_copy(out, CAPTION_MAX, fallback_reason);
	else if (layout->set->note && !number--)
		text_copy(out, CAPTION_MAX, layout->set->note);
	else if (layout->note && !(fallback_reason && strstr(fallback_reason, layout->note)) &&
		 !number--)
		text_copy(out, CAPTION_MAX, layout->note);
	else if (frame->multiplexing.held && !number--)
		text_copy(out, CAPTION_MAX,
			  "Another program's CPU-wide events hold hardware counters; see: pmtop "
			  "doctor");
	else if (frame->over_budget && !number--)
		snprintf(out, CAPTION_MAX, "%zu left out: %s", frame->over_budget,
			 status_reason(STATUS_OVER_BUDGET));
	else if (frame->overflowed && !number--)
		text_copy(out, CAPTION_MAX,
			  "The kernel's map of tasks filled up, so some are in [remainder]; "
			  "shorten the interval");
	else if (table->remainder && !number--)
		text_copy(out, CAPTION_MAX,
			  table->cgroups_unseen_ns
				  ? "[remainder] is the cgroup's CPU time in tasks that pmtop "
				    "never saw; for their names, use -a"
				  : "[remainder] is what tasks did before pmtop found them; for "
				    "their names, use -a or --profile --by command");
	else if (caption_unseen_ns(table) && !number--)
		snprintf(out, CAPTION_MAX,
			 "%.0f%% CPU is in no row: short-lived or hidden tasks; see: %spmtop -a",
			 100 * (double)caption_unseen_ns(table) / (double)MAX(frame->span_ns, 1),
			 advice_sudo());
	return *out;
}

void caption_machine(const struct frame *frame, char out[CAPTION_MAX])
{
	const struct layout *layout = frame->layout;
	char number[NUMBER_TEXT];

	*out = '\0';
	for (size_t i = 0; frame->machine && i < layout->set->event_count; i++) {
		const struct layout_event *event = &layout->events[i];
		struct cell cell = cell_of_event(frame, frame->machine, event->slot);

		if (event->machine_wide)
			text_append(out, CAPTION_MAX, "%s%s %s%s%s/s", *out ? "   " : "",
				    layout->set->events[i].name,
				    cell_format(&cell, STYLE_RATE, number), *event->unit ? " " : "",
				    event->unit);
	}
}

static void explain_coverage(const struct frame *frame, size_t slot, double coverage, char *out)
{
	const struct layout *layout = frame->layout;

	snprintf(out, CAPTION_MAX, "%s was counted %.0f%% of the time",
		 layout->set->events[layout->slots[slot].event].name, cell_percent(coverage));
	if (frame->multiplexing.counters)
		text_append(out, CAPTION_MAX, ": %zu groups share %zu counters",
			    frame->multiplexing.groups, frame->multiplexing.counters);
	else
		text_append(out, CAPTION_MAX, ": other groups or programs share the counters");
}

/* The values are ranks. What is wrong with this task outranks what is wrong with the machine. */
enum problem {
	PROBLEM_NONE = 0,
	PROBLEM_IDLE = 1,
	PROBLEM_OF_EVENT = 2,
	PROBLEM_MULTIPLEXED = 3,
	PROBLEM_CAVEAT = 4,
	PROBLEM_OF_TASK = 5
};

static enum problem problem_of(const struct layout *layout, size_t slot,
			       const struct reading *reading)
{
	if (layout->events[layout->slots[slot].event].machine_wide)
		return PROBLEM_NONE;
	if (reading->status == STATUS_OK && reading->caveat)
		return PROBLEM_CAVEAT;
	if (reading->status == STATUS_OK)
		return cell_is_exact(reading_coverage(reading)) ? PROBLEM_NONE
								: PROBLEM_MULTIPLEXED;
	if (reading->status == layout->events[layout->slots[slot].event].status)
		return PROBLEM_OF_EVENT;
	return reading->status == STATUS_IDLE ? PROBLEM_IDLE : PROBLEM_OF_TASK;
}

static void list_proc_events(const struct layout *layout, char *out)
{
	for (size_t i = 0; i < layout->set->event_count; i++)
		if (layout->events[i].from_proc && !layout->events[i].account &&
		    !layout->set->events[i].look.hidden)
			text_append(out, CAPTION_MAX, "%s%s",
				    *out ? ", " : "from /proc, with kernel mode: ",
				    layout->set->events[i].name);
}

void caption_row(const struct frame *frame, const struct row *row, char out[CAPTION_MAX])
{
	const struct layout *layout = frame->layout;
	size_t worst = 0;
	enum problem most = PROBLEM_NONE;

	for (size_t slot = 0; slot < row->slot_count; slot++) {
		enum problem now = problem_of(layout, slot, &row->readings[slot]);

		if (now > most || (now == PROBLEM_MULTIPLEXED && most == now &&
				   reading_coverage(&row->readings[slot]) <
					   reading_coverage(&row->readings[worst]))) {
			most = now;
			worst = slot;
		}
	}
	*out = '\0';
	if (most < PROBLEM_CAVEAT && row->partial) {
		text_copy(out, CAPTION_MAX, "counted for only part of the interval");
	} else if (most == PROBLEM_MULTIPLEXED) {
		explain_coverage(frame, worst, reading_coverage(&row->readings[worst]), out);
	} else if (most) {
		const struct reading *reading = &row->readings[worst];
		bool whole_row = most == PROBLEM_IDLE ||
				 (most == PROBLEM_OF_TASK && reading->status != STATUS_STARVED);

		snprintf(out, CAPTION_MAX, "%s: %s",
			 whole_row ? status_name(reading->status)
				   : layout->set->events[layout->slots[worst].event].name,
			 reading_reason(layout, worst, reading));
	} else {
		list_proc_events(layout, out);
	}
}

const char *caption_origin(const struct layout_event *event)
{
	if (event->account)
		return "";
	if (event->from_proc)
		return "from /proc";
	return event->scope == SCOPE_USER     ? "user mode only"
	       : event->scope == SCOPE_KERNEL ? "kernel mode only"
	       : event->host_only	      ? "without guests, which this PMU can't count"
					      : "";
}

static void explain_threshold(const struct threshold *threshold, const char *colour, char *out)
{
	if (threshold->direction)
		text_append(out, CAPTION_MAX, " %s %s %g.", colour,
			    threshold->direction > 0 ? "above" : "below", threshold->limit);
}

void caption_column(const struct table *table, const struct column *column, char out[CAPTION_MAX])
{
	const struct eventset *set = table->frame->layout->set;
	const struct metric *metric =
		column->kind == COLUMN_METRIC ? &set->metrics[column->index] : NULL;

	snprintf(out, CAPTION_MAX, "%s:", column->label);
	if (column->help && (!metric || column->help != metric->text))
		text_append(out, CAPTION_MAX, " %s%s", column->help,
			    text_ends(column->help, ".") ? "" : ".");
	if (column->kind == COLUMN_EVENT)
		text_append(out, CAPTION_MAX, " The event %s, %s.", set->events[column->index].spec,
			    frame_is_total(table->frame) ? "in total" : "each second");
	if (!metric)
		return;
	text_append(out, CAPTION_MAX, " %s = %s.", metric->name, metric->text);
	explain_threshold(&metric->warn, "Yellow", out);
	explain_threshold(&metric->good, "Green", out);
}
