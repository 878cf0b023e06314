/* JSON Lines. The key names are a promise to scripts: add, but never change. */
#include "output/json.h"

#include <math.h>

#include "output/details.h"
#include "output/json_profile.h"
#include "output/json_write.h"

static json_t *cores_json(const struct layout *layout, const struct core_share *shares)
{
	json_t *cores = json_object();

	for (size_t i = 0; i < layout->core_count; i++)
		json_put(cores, layout->cores[i],
			 json_pack("{s:I,s:f}", "raw", (json_int_t)shares[i].raw, "seconds",
				   to_seconds(shares[i].running_ns)));
	return cores;
}

static json_t *event_json(const struct frame *frame, size_t index, const struct row *row)
{
	const struct layout *layout = frame->layout;
	const struct layout_event *event = &layout->events[index];
	struct reading reading = frame_reading(frame, row, event->slot);
	struct cell cell = cell_of_event(frame, row, event->slot);
	const char *reason = reading.status == STATUS_OK && cell.caveat
				     ? caveat_reason(cell.caveat)
				     : reading_reason(layout, event->slot, &reading);
	bool counted = reading_has_count(&reading);
	json_t *object = json_object();

	json_put(object, "status", json_string(status_name(reading.status)));
	json_put(object, "count", counted ? json_integer((json_int_t)reading.count) : NULL);
	if (counted) {
		json_put_count(object, "raw", reading.raw);
		json_put_count(object, "total", reading.total);
	}
	if (counted || reading.status == STATUS_STARVED) {
		json_put(object, "coverage",
			 reading.status == STATUS_IDLE ? NULL
						       : json_real(reading_coverage(&reading)));
		json_put(object, "scope", json_string(scope_name(event->scope)));
		json_put(object, "source",
			 json_string(event->account && row->from_bpf ? "bpf"
				     : event->from_proc		     ? "proc"
								     : "perf"));
	}
	if (counted && (event->scale != 0 || *event->unit)) {
		json_put(object, "value", json_real(layout_value(event, reading.count)));
		json_put(object, "unit", json_string(event->unit));
	}
	if (reading.status == STATUS_OK && event->hardware && row->core_count)
		json_put(object, "cores", cores_json(layout, row_shares(row, event->slot)));
	if (reading.status == STATUS_OK && cell.caveat)
		json_put_marks(object, &cell);
	if (reason && reading.status != STATUS_IDLE)
		json_put(object, "reason", json_string(reason));
	return object;
}

static json_t *metric_json(const struct table *table, const struct column *column,
			   const struct row *row)
{
	const struct eventset *set = table->frame->layout->set;
	const struct metric *metric = &set->metrics[column->index];
	struct cell cell = table_cell(table, column, row);
	json_t *object =
		json_pack("{s:o?,s:o*,s:o*}", "value", json_real(cell.value), "unit",
			  json_string(metric->unit), "reason", json_string(metric->unsupported));

	if (isnan(cell.value))
		return object;

	json_t *inputs = json_object();
	struct metric_inputs used;

	cell_metric_inputs(table->frame, row, formula_events(metric->formula), column->slots,
			   &used);
	mask_for_each(event, formula_events(metric->formula))
		json_put_count(inputs, set->events[event].name, used.counts[event]);
	if (cell.text)
		json_put(object, "text", json_stringn(cell.text, cell.text_length));
	json_put(object, "coverage", json_real(cell.coverage));
	json_put(object, "inputs", inputs);
	if (cell.caveat) {
		json_put_marks(object, &cell);
		json_put(object, "reason", json_string(caveat_reason(cell.caveat)));
	}
	return object;
}

static void put_measurements(json_t *object, const struct table *table, const struct row *row)
{
	json_t *events = json_object(), *metrics = json_object();

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];

		if (column->kind == COLUMN_EVENT)
			json_put(events, column->name,
				 event_json(table->frame, column->index, row));
		else if (column->kind == COLUMN_METRIC)
			json_put(metrics, column->name, metric_json(table, column, row));
	}
	json_put(object, "events", events);
	json_put(object, "metrics", metrics);
	details_put_json(object, table, row);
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
		return frame_is_total(table->frame);
	if (field->type == FIELD_CMDLINE && !table->settings.selection.cmdline)
		return false;
	/* The task of an aggregate holds only its key. */
	if (field->in_task)
		return row_by_kinds[table->settings.by].single_task;
	return !field->zero_is_unknown || field_number(field, row);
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
		json_put(object, "kind", json_string(row_kind_name(row->kind)));
	if (row_by_kinds[by].single_task) {
		json_put(object, "pid", json_integer(row->task->pid));
		if (row->kind == ROW_TREE)
			json_put(object, "tree", json_true());
		if (row_is_pseudo(row))
			json_put(object, "command", json_string(row->task->command));
		return;
	}
	json_put(object, row_by_kinds[by].name,
		 by == BY_CPU ? json_integer(row->cpu) : json_string(aggregate_key(row, by)));
	if (by == BY_USER && row->kind == ROW_SUM)
		json_put_count(object, "uid", row->task->uid);
	if (by == BY_CGROUP)
		json_put(object, "label", json_string(row->task->command));
	json_put_count(object, "tasks", row->tasks);
}

static json_t *row_json(const struct table *table, const struct row *row)
{
	json_t *object = json_object();

	put_identity(object, table->settings.by, row);
	fields_for_each(field)
		if (has_field(table, field, row))
			json_put(object, field->json_key, field_json(table->frame, field, row));
	put_measurements(object, table, row);
	return object;
}

static json_t *start_line(const char *type, const struct table *table)
{
	const struct frame *frame = table->frame;
	json_t *notes = json_array();
	char note[CAPTION_MAX], time[NUMBER_TEXT];

	for (size_t i = 0; caption_note(table, i, note); i++)
		json_array_append_new(notes, json_string(note));
	return json_pack("{s:s,s:i,s:s,s:f,s:o?,s:o}", "type", type, "schema", JSON_SCHEMA, "time",
			 number_utc(time, frame->time_ns), "seconds", to_seconds(frame->span_ns),
			 "set", json_string(frame->layout->set->name), "notes", notes);
}

static json_t *machine_json(const struct frame *frame)
{
	const struct layout *layout = frame->layout;
	json_t *events = json_object();

	for (size_t i = 0; i < layout->set->event_count; i++)
		if (layout->events[i].machine_wide)
			json_put(events, layout->set->events[i].name,
				 event_json(frame, i, frame->machine));
	return events;
}

static json_t *pressure_json(const struct frame *frame)
{
	json_t *object = json_object();

	for (enum resource i = 0; i < RESOURCE_COUNT; i++) {
		char key[32];

		snprintf(key, sizeof(key), "%s_percent", resource_name(i));
		json_object_set_new(object, key,
				    json_real(cell_of_pressure(frame, &frame->pressure, i).value));
	}
	return object;
}

/* A row at a time, so that memory doesn't grow with the table. */
static void write_interval(struct output *output, const struct table *table)
{
	json_t *line = start_line(frame_is_total(table->frame) ? "total" : "interval", table);

	json_put_count(line, "uncounted", table->frame->uncounted);
	if (output->missed || table->frame->missed_intervals)
		json_put_count(line, "missed_intervals",
			       add_capped(output->missed, table->frame->missed_intervals));
	if (caption_unseen_ns(table))
		json_put(line, "unseen_cpu_seconds",
			 json_real(to_seconds(caption_unseen_ns(table))));
	if (table->frame->pressure.known)
		json_put(line, "pressure", pressure_json(table->frame));
	if (table->frame->machine)
		json_put(line, "machine", machine_json(table->frame));
	fputc('{', output->file);
	json_print(output->file, line, JSON_EMBED);
	fputs(",\"rows\":[", output->file);
	for (size_t i = 0; i < table->count; i++) {
		fputs(i ? "," : "", output->file);
		json_print(output->file, row_json(table, table->lines[i].row), 0);
	}
	fputs("]}\n", output->file);
}

static json_t *summary_json(const struct table *table)
{
	const struct frame *frame = table->frame;
	json_t *line = start_line("summary", table);

	json_put(line, "cpu_seconds", json_real(cell_of_cpu_seconds(frame, frame->total).value));
	if (frame_is_summary(frame))
		json_put(line, "exit_status", json_integer(frame->exit_status));
	put_measurements(line, table, frame->total);
	return line;
}

static void write_summary(struct output *output, const struct table *table)
{
	json_print(output->file, summary_json(table), 0);
	fputc('\n', output->file);
}

static void put_errors(json_t *line, const struct stat_mean *mean, const struct stat_part *part)
{
	const struct eventset *set = part->frame->layout->set;

	json_put_count(line, "runs", mean->runs);
	json_put(line, "seconds_error_percent", json_real(stat_mean_error(mean, &mean->span_ns)));
	for (size_t i = 0; i < set->event_count; i++) {
		json_t *event =
			json_object_get(json_object_get(line, "events"), set->events[i].name);

		if (json_is_integer(json_object_get(event, "count")))
			json_put(event, "error_percent",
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
			json_put_count(line, "cpu", (uint64_t)row->cpu);
		if (row->task->cgroup)
			json_put(line, "cgroup", json_string(row->task->cgroup));
		if (mean->runs > 1)
			put_errors(line, mean, part);
		json_print(file, line, 0);
		fputc('\n', file);
		table_free(table);
	}
}

const struct format format_json = { .name = "json",
				    .for_programs = true,
				    .interval = write_interval,
				    .summary = write_summary,
				    .profile = json_print_profile };
