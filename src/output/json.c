/* JSON Lines. The key names are a promise to scripts: add, but never change. */
#include "pmtop/output/json.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "pmtop/model/aggregate.h"
#include "pmtop/output/json_waits.h"
#include "pmtop/output/output.h"
#include "pmtop/view/caption.h"
#include "pmtop/view/function_list.h"
#include "pmtop/view/profile_caption.h"

static void put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value ? value : json_null());
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
	put(object, key, json_integer((json_int_t)count));
}

static void put_time(json_t *object, const char *key, uint64_t ns)
{
	char text[NUMBER_TEXT];

	put(object, key, json_string(number_utc(text, ns)));
}

static json_t *cores_json(const struct layout *layout, const struct core_share *shares)
{
	json_t *cores = json_object();

	for (size_t i = 0; i < layout->core_count; i++)
		put(cores, layout->cores[i],
		    json_pack("{s:I,s:f}", "raw", (json_int_t)shares[i].raw, "seconds",
			      to_seconds(shares[i].running_ns)));
	return cores;
}

static json_t *event_json(const struct frame *frame, size_t index, const struct row *row)
{
	const struct layout *layout = frame->layout;
	const struct layout_event *event = &layout->events[index];
	struct reading reading = frame_reading(frame, row, event->slot);
	const char *reason = layout_reason(layout, event->slot, &reading);
	bool counted = reading_has_count(&reading);
	json_t *object = json_object();

	put(object, "status", json_string(status_name(reading.status)));
	put(object, "count", counted ? json_integer((json_int_t)reading.count) : NULL);
	if (counted) {
		put_count(object, "raw", reading.raw);
		put_count(object, "total", reading.total);
	}
	if (counted || reading.status == STATUS_STARVED) {
		put(object, "coverage",
		    reading.status == STATUS_IDLE ? NULL : json_real(reading_coverage(&reading)));
		put(object, "scope", json_string(scope_name(event->scope)));
		put(object, "source",
		    json_string(event->account && row->from_bpf ? "bpf"
				: event->from_proc		? "proc"
								: "perf"));
	}
	if (counted && (event->scale != 0 || *event->unit)) {
		put(object, "value", json_real(layout_value(event, reading.count)));
		put(object, "unit", json_string(event->unit));
	}
	if (reading.status == STATUS_OK && event->hardware && row->core_count)
		put(object, "cores", cores_json(layout, row_shares(row, event->slot)));
	if (reading.status == STATUS_OK && reading.caveat)
		put(object, "approximate", json_true());
	if (reason && reading.status != STATUS_IDLE)
		put(object, "reason", json_string(reason));
	return object;
}

static json_t *metric_json(const struct table *table, const struct column *column,
			   const struct row *row)
{
	const struct eventset *set = table->frame->layout->set;
	const struct metric *metric = &set->metrics[column->index];
	struct cell cell = table_cell(table, column, row);
	json_t *object = json_object();

	put(object, "value", json_real(cell.value));
	if (metric->unit)
		put(object, "unit", json_string(metric->unit));
	if (metric->unsupported)
		put(object, "reason", json_string(metric->unsupported));
	if (isnan(cell.value))
		return object;

	json_t *inputs = json_object();
	struct metric_inputs used;

	cell_metric_inputs(table->frame, row, formula_events(metric->formula), column->slots,
			   &used);
	mask_for_each(event, formula_events(metric->formula))
		put_count(inputs, set->events[event].name, used.counts[event]);
	if (cell.text)
		put(object, "text", json_stringn(cell.text, cell.text_length));
	put(object, "coverage", json_real(cell.coverage));
	put(object, "inputs", inputs);
	if (cell.caveat) {
		put(object, "approximate", json_true());
		put(object, "reason", json_string(caveat_reason(cell.caveat)));
	}
	return object;
}

static void put_measurements(json_t *object, const struct table *table, const struct row *row)
{
	json_t *events = json_object(), *metrics = json_object();

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];

		if (column->kind == COLUMN_EVENT)
			put(events, column->name, event_json(table->frame, column->index, row));
		else if (column->kind == COLUMN_METRIC)
			put(metrics, column->name, metric_json(table, column, row));
	}
	put(object, "events", events);
	put(object, "metrics", metrics);
	json_waits_put(object, table, row);
}

static bool has_field(const struct table *table, const struct field *field, const struct row *row)
{
	bool of_task = field->in_task || field_is_from_stat(field);

	if (!field->json_key || !field_applies(field, table->settings.by) ||
	    (of_task && row_is_pseudo(row)))
		return false;
	if (field->accounts && !(field->accounts & table->frame->layout->accounts))
		return false;
	if (field->type == FIELD_CPU_SECONDS)
		return table->frame->is_total;
	if (field->type == FIELD_CMDLINE && !table->settings.selection.cmdline)
		return false;
	/* The task of an aggregate holds only its key. */
	if (field->in_task)
		return row_by_kinds[table->settings.by].single_task;
	return !field->optional || field_number(field, row);
}

static json_t *field_json(const struct frame *frame, const struct field *field,
			  const struct row *row)
{
	char time[NUMBER_TEXT];

	if (row->stale && !field->in_task && field_is_from_stat(field))
		return NULL;
	switch (field->type) {
	case FIELD_TEXT:
	case FIELD_COMMAND:
		return json_string(field_text(field, row));
	case FIELD_CMDLINE:
		return json_string(task_title(row->task, true));
	case FIELD_STATE:
		return json_stringn(&row->state, 1);
	case FIELD_START:
		return json_string(number_utc(time, frame->boot_ns + field_number(field, row)));
	case FIELD_CPU_TIME:
		return json_real(cell_of_cpu(frame, row).value);
	case FIELD_CPU_SECONDS:
		return json_real(cell_of_cpu_seconds(frame, row).value);
	case FIELD_PRESSURE:
		return json_real(
			cell_of_pressure(frame, row->pressure, (enum resource)field->offset).value);
	case FIELD_FLAG:
		return json_boolean(field_number(field, row));
	default:
		return json_integer((json_int_t)field_number(field, row));
	}
}

/* The keys that say what a row is. They come first, even those that are fields too. */
static void put_identity(json_t *object, enum row_by by, const struct row *row)
{
	if (row_is_pseudo(row))
		put(object, "kind", json_string(row_kind_name(row->kind)));
	if (row_by_kinds[by].single_task) {
		put(object, "pid", json_integer(row->task->pid));
		if (row->kind == ROW_TREE)
			put(object, "tree", json_true());
		if (row_is_pseudo(row))
			put(object, "command", json_string(row->task->command));
		return;
	}
	put(object, row_by_kinds[by].name,
	    by == BY_CPU ? json_integer(row->cpu) : json_string(aggregate_key(row, by)));
	if (by == BY_USER && row->kind == ROW_SUM)
		put_count(object, "uid", row->task->uid);
	if (by == BY_CGROUP)
		put(object, "label", json_string(row->task->command));
	put_count(object, "tasks", row->tasks);
}

static json_t *row_json(const struct table *table, const struct row *row)
{
	json_t *object = json_object();

	put_identity(object, table->settings.by, row);
	fields_for_each(field)
		if (has_field(table, field, row))
			put(object, field->json_key, field_json(table->frame, field, row));
	put_measurements(object, table, row);
	return object;
}

static json_t *start_line(const char *type, const struct table *table)
{
	const struct frame *frame = table->frame;
	json_t *line = json_pack("{s:s,s:i}", "type", type, "schema", JSON_SCHEMA);
	json_t *notes = json_array();
	char note[CAPTION_MAX];

	put_time(line, "time", frame->time_ns);
	put(line, "seconds", json_real(to_seconds(frame->span_ns)));
	put(line, "set", json_string(frame->layout->set->name));
	for (size_t i = 0; caption_note(table, i, note); i++)
		json_array_append_new(notes, json_string(note));
	put(line, "notes", notes);
	return line;
}

static void dump(FILE *file, json_t *value, size_t flags)
{
	json_dumpf(value, file, JSON_COMPACT | JSON_REAL_PRECISION(12) | flags);
	json_decref(value);
}

static json_t *machine_json(const struct frame *frame)
{
	const struct layout *layout = frame->layout;
	json_t *events = json_object();

	for (size_t i = 0; i < layout->set->event_count; i++)
		if (layout->events[i].machine_wide)
			put(events, layout->set->events[i].name,
			    event_json(frame, i, frame->machine));
	return events;
}

/* A row at a time, so that memory doesn't grow with the table. */
static void write_interval(struct output *output, const struct table *table)
{
	json_t *line = start_line(table->frame->is_total ? "total" : "interval", table);

	put_count(line, "uncounted", table->frame->uncounted);
	if (output->missed || table->frame->missed_intervals)
		put_count(line, "missed_intervals",
			  add_capped(output->missed, table->frame->missed_intervals));
	if (caption_unseen_ns(table))
		put(line, "unseen_cpu_seconds", json_real(to_seconds(caption_unseen_ns(table))));
	if (table->frame->pressure.known)
		put(line, "pressure", json_waits_pressure(table->frame));
	if (table->frame->machine)
		put(line, "machine", machine_json(table->frame));
	fputc('{', output->file);
	dump(output->file, line, JSON_EMBED);
	fputs(",\"rows\":[", output->file);
	for (size_t i = 0; i < table->count; i++) {
		fputs(i ? "," : "", output->file);
		dump(output->file, row_json(table, table->lines[i].row), 0);
	}
	fputs("]}\n", output->file);
}

static json_t *summary_json(const struct table *table)
{
	const struct frame *frame = table->frame;
	json_t *line = start_line("summary", table);

	put(line, "cpu_seconds", json_real(cell_of_cpu_seconds(frame, frame->total).value));
	if (frame_is_summary(frame))
		put(line, "exit_status", json_integer(frame->exit_status));
	put_measurements(line, table, frame->total);
	return line;
}

static void write_summary(struct output *output, const struct table *table)
{
	dump(output->file, summary_json(table), 0);
	fputc('\n', output->file);
}

static void put_errors(json_t *line, const struct stat_mean *mean, const struct stat_part *part)
{
	const struct eventset *set = part->frame->layout->set;

	put_count(line, "runs", mean->runs);
	put(line, "seconds_error_percent", json_real(stat_mean_error(mean, &mean->span_ns)));
	for (size_t i = 0; i < set->event_count; i++) {
		json_t *event =
			json_object_get(json_object_get(line, "events"), set->events[i].name);

		if (json_is_integer(json_object_get(event, "count")))
			put(event, "error_percent",
			    json_real(stat_mean_error(mean, &part->spreads[i])));
	}
}

void json_print_stat(FILE *file, const struct stat_mean *mean)
{
	for (const struct stat_part *part = mean->parts; part < mean->parts + mean->part_count;
	     part++) {
		const struct row *row = part->frame->total;
		struct table *table = table_new(part->frame, &(struct settings){ 0 });
		json_t *line = summary_json(table);

		if (row->cpu >= 0)
			put_count(line, "cpu", (uint64_t)row->cpu);
		if (row->task->cgroup)
			put(line, "cgroup", json_string(row->task->cgroup));
		if (mean->runs > 1)
			put_errors(line, mean, part);
		dump(file, line, 0);
		fputc('\n', file);
		table_free(table);
	}
}

/* `inclusive` may be NULL. */
static json_t *shares_json(const struct profile *profile, const struct columns *columns,
			   const struct profile_count *counts,
			   const struct profile_count *inclusive)
{
	json_t *events = json_object();

	for (const struct column *column = columns->items; column < columns->items + columns->count;
	     column++) {
		if (column->kind != COLUMN_EVENT || column->inclusive)
			continue;

		json_t *event = json_object();

		put_count(event, "samples",
			  counts[profile->layout->events[column->index].slot].samples);
		put(event, "share",
		    json_real(function_list_cell_of(profile, column, counts).value / 100));
		if (inclusive)
			put(event, "inclusive_share",
			    json_real(function_list_cell_of(profile, column, inclusive).value /
				      100));
		put(events, column->name, event);
	}
	return events;
}

static json_t *lines_json(const struct profile *profile, const struct columns *columns,
			  const struct profile_function *function)
{
	json_t *lines = json_array();

	for (size_t i = 0; i < function->line_count; i++) {
		const struct profile_line *line = &function->lines[i];

		json_array_append_new(lines,
				      json_pack("{s:s?,s:o?,s:s*,s:o}", "file", line->file, "line",
						line->file ? json_integer(line->line) : NULL,
						"inlined", line->inlined, "events",
						shares_json(profile, columns, line->counts, NULL)));
	}
	return lines;
}

static json_t *function_json(const struct profile *profile, const struct columns *columns,
			     const struct profile_function *function)
{
	json_t *metrics = json_object();

	for (const struct column *column = columns->items; column < columns->items + columns->count;
	     column++) {
		if (column->kind != COLUMN_METRIC)
			continue;

		struct cell cell = function_list_cell(profile, column, function);

		put(metrics, column->name,
		    json_pack("{s:o?,s:b,s:o*,s:s*}", "value", json_real(cell.value), "few_samples",
			      cell.weak, "approximate", cell.caveat ? json_true() : NULL, "reason",
			      cell.caveat ? caveat_reason(cell.caveat) : NULL));
	}
	return json_pack("{s:s,s:s,s:s*,s:o,s:o,s:o*}", "symbol", function->symbol, "object",
			 function->object, "command", function->command, "events",
			 shares_json(profile, columns, function->counts, function->inclusive),
			 "metrics", metrics, "lines",
			 function->has_lines ? lines_json(profile, columns, function) : NULL);
}

static void put_omissions(json_t *line, const struct profile *profile, size_t event)
{
	json_t *notes = json_array();
	char note[CAPTION_MAX];

	if (profile->detail.stacks)
		put(line, "truncated", json_real(profile_share_under(profile, SYMBOL_CUT, event)));
	if (profile_caption_unsampled_ns(profile))
		put(line, "unsampled_cpu_seconds",
		    json_real(to_seconds(profile_caption_unsampled_ns(profile))));
	if (profile->children_ns)
		put(line, "children_cpu_seconds", json_real(to_seconds(profile->children_ns)));
	for (size_t i = 0; profile_caption_note(profile, i, note); i++)
		json_array_append_new(notes, json_string(note));
	put(line, "notes", notes);
}

static json_t *sampled_event_json(const struct profile *profile, const struct layout_event *event)
{
	const struct reading *reading = &profile->total->readings[event->slot];
	json_t *object = json_pack("{s:s,s:I,s:s}", "status", status_name(reading->status),
				   "samples", (json_int_t)profile->totals[event->slot].samples,
				   "scope", scope_name(profile_scope(profile, event)));

	put(object, "coverage",
	    status_has_coverage(reading->status) ? json_real(reading_coverage(reading)) : NULL);
	if (reading->status != STATUS_OK)
		put(object, "reason",
		    json_string(layout_reason(profile->layout, event->slot, reading)));
	return object;
}

static void write_profile(struct output *output, const struct profile *profile,
			  const struct function_order *order)
{
	const struct profile_function **sorted = function_list_sort(profile, order);
	const struct layout *layout = profile->layout;
	json_t *line = json_pack("{s:s,s:i,s:f}", "type", "profile", "schema", JSON_SCHEMA,
				 "seconds", to_seconds(profile->span_ns));
	json_t *events = json_object();
	struct columns columns;

	put(line, "cpu_seconds",
	    profile->total->cpu_unknown
		    ? NULL
		    : json_real(to_seconds(MAX(profile->cpu_ns, profile->target_ns))));
	put_count(line, "lost", profile->lost);
	put_count(line, "throttled", profile->throttled);
	put_count(line, profile->rate.period ? "period" : "frequency",
		  profile->rate.period ? profile->rate.period : profile->rate.frequency);
	put_count(line, "backoffs", profile->backoffs);
	put_count(line, "rings", profile->rings);
	if (profile->detail.off_cpu)
		put(line, "off_cpu_seconds", json_real(to_seconds(profile->totals[0].weight)));
	if (profile->raced)
		put(line, "approximate", json_true());
	if (profile->exit_status >= 0)
		put(line, "exit_status", json_integer(profile->exit_status));
	for (size_t i = 0; i < layout->set->event_count; i++)
		put(events, layout->set->events[i].name,
		    sampled_event_json(profile, &layout->events[i]));
	put(line, "events", events);
	put_omissions(line, profile, function_list_event(profile, order));
	fputc('{', output->file);
	dump(output->file, line, JSON_EMBED);
	fputs(",\"functions\":[", output->file);
	function_list_columns(profile, profile->lead, &columns, true);
	for (size_t i = 0; i < profile->count; i++) {
		fputs(i ? "," : "", output->file);
		dump(output->file, function_json(profile, &columns, sorted[i]), 0);
	}
	columns_free(&columns);
	free(sorted);
	fputs("]}\n", output->file);
}

const struct format format_json = { .name = "json",
				    .for_programs = true,
				    .interval = write_interval,
				    .summary = write_summary,
				    .profile = write_profile };
