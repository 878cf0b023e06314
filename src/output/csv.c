/* CSV: one line for each row and event or metric, so that the columns never change. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "output/details.h"
#include "pmtop/output/output.h"

/* A spreadsheet takes a cell that starts with one of these for a formula. */
static bool looks_like_formula(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@", *text);
}

static void put_text(FILE *file, const char *text)
{
	/* Some spreadsheets split at semicolons. */
	bool quoted = strpbrk(text, "\",;");

	fputs(quoted ? "\"" : "", file);
	fputs(looks_like_formula(text) ? "'" : "", file);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', file);
		fputc(*text, file);
	}
	fputs(quoted ? "\"," : ",", file);
}

static void put_id(FILE *file, int id, bool present)
{
	fprintf(file, present ? "%d," : ",", id);
}

static void put_real(FILE *file, double value)
{
	fprintf(file, isnan(value) ? "," : "%.12g,", value);
}

static void put_keys(FILE *file, const struct table *table, const struct row *row, const char *name)
{
	const struct task *task = row->task;
	enum row_by by = row == table->frame->machine ? BY_COMMAND : table->settings.by;
	char time[NUMBER_TEXT];

	fprintf(file, "%s,", number_utc(time, table->frame->time_ns));
	put_real(file, to_seconds(table->frame->span_ns));
	put_text(file, table->frame->layout->set->name);
	put_id(file, task->pid, task->pid);
	put_id(file, task->tid, task->tid);
	put_text(file, by == BY_USER ? aggregate_key(row, by) : task->user);
	put_text(file, row_by_kinds[by].heading
			       ? ""
			       : task_title(task, table->settings.selection.cmdline));
	put_text(file, by == BY_CGROUP ? aggregate_key(row, by) : "");
	put_id(file, row->cpu, by == BY_CPU);
	put_text(file, name);
}

static void put_event(FILE *file, const struct table *table, const struct row *row,
		      const struct column *column)
{
	struct reading reading =
		frame_reading(table->frame, row, table->frame->layout->events[column->index].slot);
	struct cell cell = table_cell(table, column, row);

	put_keys(file, table, row, column->name);
	fprintf(file, reading_has_count(&reading) ? "%" PRIu64 "," : ",", reading.count);
	put_real(file, status_has_coverage(reading.status) && cell_has_coverage(&cell)
			       ? cell.coverage
			       : NAN);
	fprintf(file, "%s\n", cell_status_name(&cell));
}

static void put_metric(FILE *file, const struct table *table, const struct row *row,
		       const char *name, struct cell cell)
{
	put_keys(file, table, row, name);
	put_real(file, cell.value);
	put_real(file, isnan(cell.value) || !cell_has_coverage(&cell) ? NAN : cell.coverage);
	fprintf(file, "%s\n",
		isnan(cell.value) ? status_name(cell.status) : cell_status_name(&cell));
}

static void put_field(FILE *file, const struct table *table, const struct row *row,
		      const struct column *column)
{
	const struct field *field = column->field;

	/* They follow the set's events and metrics. */
	if (column > table->columns.items && column[-1].kind != COLUMN_FIELD)
		details_put_figures(file, table, row, put_metric);
	if (!field->csv_name || (field->zero_is_unknown && !field_number(field, row)))
		return;

	struct cell cell = table_cell(table, column, row);

	cell.coverage = 1;
	put_metric(file, table, row, field->csv_name, cell);
}

static void put_row(FILE *file, const struct table *table, const struct row *row)
{
	bool machine = row == table->frame->machine;

	for (const struct column *column = table->columns.items;
	     column < table->columns.items + table->columns.count; column++) {
		if (column->kind == COLUMN_EVENT &&
		    table->frame->layout->events[column->index].machine_wide == machine)
			put_event(file, table, row, column);
		else if (column->kind == COLUMN_METRIC && !machine)
			put_metric(file, table, row, column->name, table_cell(table, column, row));
		else if (column->kind == COLUMN_FIELD && !machine)
			put_field(file, table, row, column);
	}
}

static void write_interval(struct output *output, const struct table *table)
{
	if (!output->written)
		fputs("time,seconds,set,pid,tid,user,command,cgroup,cpu,name,value,coverage,"
		      "status\n",
		      output->file);
	for (size_t i = 0; i < table->count; i++)
		put_row(output->file, table, table->lines[i].row);
	if (table->frame->machine)
		put_row(output->file, table, table->frame->machine);
}

/* It has no summary, which would count everything twice in a column's sum. */
const struct format format_csv = { .name = "csv",
				   .for_programs = true,
				   .interval = write_interval };
