/* Tables for people. */
#include <inttypes.h>

#include "output/text_profile.h"
#include "output/text_write.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/output/output.h"
#include "pmtop/view/table/call_lines.h"
#include "pmtop/view/table/caption.h"
#include "pmtop/view/table/order.h"

/* How many of a row's files are listed, and of its system calls where it is one row of many. */
#define FILE_LINES_MAX 20
#define CALL_LINES_MAX 5

/* Prints a row, or the headings if no row is given. */
static void put_line(FILE *file, const struct table *table, const struct row *row)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		char buffer[NUMBER_TEXT];
		const char *text = column->label;

		if (column->hidden && column != table->sort)
			continue;
		if (row) {
			struct cell cell = table_cell(table, column, row);

			text = cell_format(&cell, column->style, buffer);
		}
		text_put_field(file, column, text, i + 1 == table->columns.count);
	}
}

static const char *remark_on(const struct layout_event *event)
{
	return event->reason			     ? event->reason
	       : event->from_proc && !event->account ? caption_origin(event)
						     : NULL;
}

/* One line for all the events that share a remark. */
static void put_event_remarks(FILE *file, const struct layout *layout)
{
	struct mask told = { 0 };

	for (size_t i = 0; i < layout->set->event_count; i++) {
		const char *remark = remark_on(&layout->events[i]);

		if (!remark || mask_has(told, i))
			continue;
		for (size_t same = i; same < layout->set->event_count; same++) {
			if (text_equal(remark, remark_on(&layout->events[same]))) {
				fprintf(file, "%s%s", same == i ? "" : ", ",
					layout->set->events[same].name);
				mask_add(&told, same);
			}
		}
		fprintf(file, ": %s\n", remark);
	}
}

static void put_metric_remarks(FILE *file, const struct eventset *set)
{
	for (const struct metric *metric = set->metrics; metric < set->metrics + set->metric_count;
	     metric++)
		if (metric->unsupported && !metric->look.hidden)
			fprintf(file, "%s: %s\n", metric->name, metric->unsupported);
}

/* Explains each sign that a single task can get, the first time that one does. */
static void put_row_remarks(struct output *output, const struct table *table)
{
	const struct layout *layout = table->frame->layout;

	for (size_t i = 0; i < table->count; i++) {
		for (size_t slot = 0; slot < layout->slot_count; slot++) {
			const struct reading *reading = &table->lines[i].row->readings[slot];

			if (reading_has_count(reading) ||
			    layout->events[layout->slots[slot].event].reason ||
			    output->explained >> reading->status & 1)
				continue;
			output->explained |= 1U << reading->status;
			fprintf(output->file, "%s: %s\n", cell_sign(reading->status),
				reading_reason(layout, slot, reading));
		}
	}
}

static void put_call_line(FILE *file, struct call_line line)
{
	text_put(file, line.figures);
	text_put(file, line.name);
	fputc('\n', file);
}

static void put_call_list(FILE *file, const struct table *table, const struct row *row,
			  enum row_detail detail)
{
	bool chosen = table->count <= 1 || row == table->frame->total ||
		      selection_names_task(&table->settings.selection, row->task);
	size_t count = call_lines_count(row, detail);
	size_t shown = MIN(count, detail == DETAIL_FILES ? FILE_LINES_MAX
				  : chosen		 ? count
							 : CALL_LINES_MAX);
	const char *note = call_lines_note(row, detail);

	fprintf(file, "\n%s of ", detail == DETAIL_FILES ? "Files" : "System calls");
	text_put(file, row->task->command);
	if (row->kind == ROW_TREE)
		fputs(" and its descendants", file);
	else if (task_id(row->task))
		fprintf(file, " (%d)", task_id(row->task));
	fprintf(file, "%s%s\n", note ? ": " : "", note ? note : "");
	if (count)
		put_call_line(file, call_lines_heading(detail));
	for (size_t i = 0; i < shown; i++)
		put_call_line(file, call_lines_get(row, detail, i));
	if (shown < count)
		fprintf(file, "  and %zu more, which -j lists\n", count - shown);
}

static void put_call_lists(FILE *file, const struct table *table, const struct row *row)
{
	if (row->syscalls)
		put_call_list(file, table, row, DETAIL_SYSCALLS);
	if (row->files)
		put_call_list(file, table, row, DETAIL_FILES);
}

static void write_interval(struct output *output, const struct table *table)
{
	const struct frame *frame = table->frame;
	char caption[CAPTION_MAX], time[NUMBER_TEXT];
	FILE *file = output->file;

	caption_counts(table, caption);
	fprintf(file, "%spmtop %s  load %.2f  %s  %s  %s%.2fs  set %s\n",
		output->written ? "\n" : "", number_local_time(time, frame->time_ns, false),
		frame->load, caption, caption_scope(frame->layout),
		frame_is_total(frame) ? "total of " : "", to_seconds(frame->span_ns),
		frame->layout->set->name);
	for (size_t i = 0; caption_note(table, i, caption); i++)
		fprintf(file, "%s\n", caption);
	if (output->missed)
		fprintf(file, "%" PRIu64 " interval%s before this one could not be printed\n",
			output->missed, text_plural(output->missed));
	caption_machine(frame, caption);
	fprintf(file, "%s%s", caption, *caption ? "\n" : "");
	if (output->remarked_on != frame->layout) {
		layout_unref(output->remarked_on);
		output->remarked_on = layout_ref(frame->layout);
		put_event_remarks(file, frame->layout);
		put_metric_remarks(file, frame->layout->set);
	}
	put_line(file, table, NULL);
	for (size_t i = 0; i < table->count; i++)
		put_line(file, table, table->lines[i].row);
	put_row_remarks(output, table);
	for (size_t i = 0; i < table->count; i++)
		put_call_lists(file, table, table->lines[i].row);
}

static void put_total(FILE *file, const struct table *table, const struct column *column)
{
	const struct layout *layout = table->frame->layout;
	const struct layout_event *event = &layout->events[column->index];
	struct reading reading = frame_reading(table->frame, table->frame->total, event->slot);
	const char *reason = reading_reason(layout, event->slot, &reading);
	struct cell cell = table_cell(table, column, table->frame->total);
	char count[NUMBER_TEXT + 1], number[NUMBER_TEXT];

	snprintf(count, sizeof(count), "%s%s", cell_mark(&cell),
		 cell_count(layout, column->index, reading.count, number));
	fprintf(file, "%22s  %-24s",
		reading_has_count(&reading) ? count : status_name(reading.status), column->name);
	if (reading.status == STATUS_OK)
		fprintf(file, " %7s/s",
			generic_is_time(layout->set->events[column->index].spec)
				? cell_time(&cell, number)
				: cell_format(&cell, STYLE_RATE, number));
	if (reading.status == STATUS_OK && cell_has_coverage(&cell))
		fprintf(file, "  %3.0f%% counted", cell_percent(cell.coverage));
	fputc('\n', file);
	if (reason || (reading.status == STATUS_OK && *caption_origin(event)))
		fprintf(file, "%24s%s%s%s\n", "", caption_origin(event),
			reason && *caption_origin(event) ? "; " : "", reason ? reason : "");
}

static void put_total_metric(FILE *file, const struct metric *metric, const char *value)
{
	fprintf(file, "%22s  %s%s%s\n", value, metric->name, metric->unit ? "  " : "",
		metric->unit ? metric->unit : "");
	if (metric->unsupported && !metric->look.hidden)
		fprintf(file, "%24s%s\n", "", metric->unsupported);
}

static void write_summary(struct output *output, const struct table *table)
{
	const struct frame *frame = table->frame;
	char buffer[CAPTION_MAX];
	FILE *file = output->file;

	fprintf(file, "%sSummary of ", output->written ? "\n" : "");
	text_put(file, task_title(frame->total->task, table->settings.selection.cmdline));
	fprintf(file, ": exit status %d, %.3f s elapsed, %.3f s of CPU\n", frame->exit_status,
		to_seconds(frame->span_ns), to_seconds(frame->total->cpu_ns));
	for (size_t i = 0; !output->written && caption_note(table, i, buffer); i++)
		fprintf(file, "%s\n", buffer);
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		struct cell cell = table_cell(table, column, frame->total);

		if (column->kind == COLUMN_EVENT)
			put_total(file, table, column);
		else if (column->kind == COLUMN_METRIC)
			put_total_metric(file, &frame->layout->set->metrics[column->index],
					 cell_format(&cell, column->style, buffer));
	}
	put_call_lists(file, table, frame->total);
}

const struct format format_text = { .name = "table",
				    .interval = write_interval,
				    .summary = write_summary,
				    .profile = text_print_profile };
