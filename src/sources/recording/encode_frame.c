/* Frames as JSON. What is false, 0 or absent is left out, and reads back as that. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/model/field.h"
#include "pmtop/model/setting.h"
#include "pmtop/sources/recording/target_codec.h"
#include "sources/recording/codec.h"
#include "sources/recording/profile_codec.h"
#include "sources/recording/usage_codec.h"
#include "sources/recording/waits_codec.h"

/* Each thread's row has its process's command line, so a few long ones could fill a frame. */
#define CMDLINES_MAX ((size_t)4 << 20)

static void put(json_t *object, const char *key, json_t *value)
{
	if (value)
		json_object_set_new_nocheck(object, key, value);
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
	put(object, key, count ? json_integer((json_int_t)count) : NULL);
}

static void put_real(json_t *object, const char *key, double value)
{
	put(object, key, value != 0 ? json_real(value) : NULL);
}

static void put_text(json_t *object, const char *key, const char *text)
{
	put(object, key, text ? json_string(text) : NULL);
}

static void put_flag(json_t *object, const char *key, bool flag)
{
	put(object, key, flag ? json_true() : NULL);
}

static json_t *named(const char *name, const struct appearance *look)
{
	json_t *object = json_object();

	put_text(object, "name", name);
	put_text(object, "label", look->label);
	put_text(object, "stock_label", look->stock_label);
	put_text(object, "help", appearance_help(look));
	put_flag(object, "hidden", look->hidden);
	return object;
}

static json_t *encode_event(const struct set_event *asked, const struct layout_event *event)
{
	json_t *object = named(asked->name, &asked->look);

	put_text(object, "spec", asked->spec);
	put_text(object, "status", status_name(event->status));
	put_text(object, "reason", event->reason);
	put_text(object, "scope", scope_name(event->scope));
	put_flag(object, "from_proc", event->from_proc);
	put_flag(object, "host_only", event->host_only);
	put_flag(object, "hardware", event->hardware);
	put_flag(object, "some_cores", event->some_cores);
	put_flag(object, "machine_wide", event->machine_wide);
	put_real(object, "scale", event->scale);
	put_text(object, "unit", *event->unit ? event->unit : NULL);
	return object;
}

static json_t *encode_threshold(const struct threshold *threshold)
{
	return threshold->direction ? json_pack("[i,f]", threshold->direction, threshold->limit)
				    : NULL;
}

static json_t *encode_metric(const struct eventset *set, const struct metric *metric)
{
	/* A replay must not depend on the machine that it runs on. */
	char *portable = formula_uses_machine(metric->formula)
				 ? eventset_print_formula(set, metric->formula)
				 : NULL;
	json_t *object = named(metric->name, &metric->look);

	put_text(object, "formula", portable ? portable : metric->text);
	free(portable);
	put_text(object, "unit", metric->unit);
	put_text(object, "words", metric->words);
	put_text(object, "unsupported", metric->unsupported);
	put(object, "warn", encode_threshold(&metric->warn));
	put(object, "good", encode_threshold(&metric->good));
	return object;
}

static json_t *encode_layout(const struct layout *layout)
{
	const struct eventset *set = layout->set;
	json_t *object = json_object(), *events = json_array(), *metrics = json_array(),
	       *slots = json_array(), *cores = json_array();

	for (size_t i = 0; i < set->event_count; i++)
		json_array_append_new(events, encode_event(&set->events[i], &layout->events[i]));
	for (size_t i = 0; i < set->metric_count; i++)
		json_array_append_new(metrics, encode_metric(set, &set->metrics[i]));
	for (size_t i = 0; i < layout->slot_count; i++)
		json_array_append_new(slots, json_pack("[i,i]", (int)layout->slots[i].event,
						       (int)layout->slots[i].group));
	for (size_t i = 0; i < layout->core_count; i++)
		json_array_append_new(cores, json_string(layout->cores[i]));
	put_text(object, "name", set->name);
	put_text(object, "sort", set->sort);
	put_text(object, "note", set->note);
	put_text(object, "excuse", set->fallback_reason);
	put_text(object, "obstacle", layout->note);
	put_flag(object, "user_only", layout->user_only);
	put(object, "events", events);
	put(object, "metrics", metrics);
	put(object, "slots", slots);
	put(object, "cores", cores);
	return object;
}

/* A sleeper is written with no frame, as it holds for many; see row_reading(). */
static json_t *encode_reading(const struct frame *frame, const struct row *row, size_t slot)
{
	struct reading reading = frame ? frame_reading(frame, row, slot) : row->readings[slot];
	const uint64_t numbers[] = {
		reading.total, reading.raw, reading.count - MIN(reading.raw, reading.count),
		reading.enabled_ns, reading.enabled_ns - MIN(reading.running_ns, reading.enabled_ns)
	};
	size_t count = ARRAY_SIZE(numbers);
	json_t *array = json_array();

	while (count && !numbers[count - 1] && !reading.caveat && !row->core_count)
		count--;
	json_array_append_new(array, json_string_nocheck(status_name(reading.status)));
	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_integer((json_int_t)numbers[i]));
	if (reading.caveat || row->core_count)
		json_array_append_new(array, json_string_nocheck(caveat_name(reading.caveat)));
	for (size_t core = 0; core < row->core_count; core++) {
		const struct core_share *share = &row_shares(row, slot)[core];

		json_array_append_new(array,
				      json_pack("[I,I,I]", (json_int_t)share->raw,
						(json_int_t)share->running_ns,
						(json_int_t)subtract_capped(share->enabled_ns,
									    share->running_ns)));
	}
	return array;
}

/* The text is cut at the start of a character. */
static json_t *cut_text(const char *text, size_t limit)
{
	while (limit && (text[limit] & 0xc0) == 0x80)
		limit--;
	return json_pack("s%+", text, limit, "...");
}

static void encode_field(json_t *object, const struct field *field, const struct row *row,
			 size_t cmdline_max)
{
	const char *key = field->recording_key;

	if (field->type == FIELD_CMDLINE && row->task->cmdline &&
	    strnlen(row->task->cmdline, cmdline_max + 1) > cmdline_max)
		put(object, key, cut_text(row->task->cmdline, cmdline_max));
	else if (field_is_text(field))
		put_text(object, key, field_text(field, row));
	else if (field->type == FIELD_STATE)
		put(object, key, row->state ? json_stringn(&row->state, 1) : NULL);
	else if (field->type == FIELD_FLAG)
		put_flag(object, key, field_number(field, row));
	else
		put_count(object, key, field_number(field, row));
}

static json_t *encode_row(const struct frame *frame, const struct row *row, size_t cmdline_max)
{
	json_t *object = json_object(), *counts = json_array();

	put_text(object, "kind", row->kind == ROW_TASK ? NULL : row_kind_name(row->kind));
	fields_for_each(field)
		if (field->recording_key)
			encode_field(object, field, row, cmdline_max);
	for (size_t slot = 0; slot < row->slot_count; slot++)
		json_array_append_new(counts, encode_reading(frame, row, slot));
	put(object, "counts", counts);
	put(object, "waits", row->waits ? encode_waits(row, frame ? frame->span_ns : 0) : NULL);
	put_count(object, "threads_asleep", frame ? 0 : row->sleepers);
	put_count(object, "asleep_since_ns", frame || !row->sleepers ? 0 : row->asleep_since_ns);
	put(object, "pressure", row->pressure ? encode_pressure(row->pressure) : NULL);
	return object;
}

static json_t *encode_view(const struct settings *view)
{
	json_t *object = json_object();
	char text[SETTING_TEXT_MAX];

	settings_for_each(setting) {
		if (setting->recording_key && setting->format)
			put_text(object, setting->recording_key,
				 setting_format(setting, view, text));
		else if (setting->recording_key)
			put_flag(object, setting->recording_key, setting_is_on(setting, view));
	}
	return object;
}

/* Encodes everything in a frame except its rows. */
static json_t *encode_interval(const struct frame *frame, const struct settings *view,
			       const struct line_place *place)
{
	json_t *line = json_object();

	put_text(line, "type", frame_is_summary(frame) ? "summary" : "interval");
	put_count(line, "version", RECORDING_VERSION);
	put_count(line, "time_ns", frame->time_ns);
	put_count(line, "missed_intervals", place->missed_intervals);
	put_count(line, "ordered_bytes", place->ordered_bytes);
	put_count(line, "ordered_since_ns", place->ordered_since_ns);
	put_count(line, "boot_ns", frame->boot_ns);
	put_count(line, "span_ns", frame->span_ns);
	put_count(line, "elapsed_ns", frame->layout->accounts ? frame->elapsed_ns : 0);
	put(line, "pressure", frame->pressure.known ? encode_pressure(&frame->pressure) : NULL);
	put_count(line, "exit_status", (uint64_t)MAX(frame->exit_status, 0));
	put_real(line, "load", frame->load);
	put_flag(line, "threads", frame->threads);
	put_flag(line, "whole_machine", frame->whole_machine);
	put_flag(line, "some_cpus", frame->some_cpus);
	put_flag(line, "within_cgroup", view->selection.cgroup);
	put_flag(line, "overflowed", frame->overflowed);
	put_count(line, "processes", frame->processes);
	put_count(line, "ran", frame->ran);
	put_count(line, "uncounted", frame->uncounted);
	put_count(line, "over_budget", frame->over_budget);
	put_count(line, "unseen_ns", frame->unseen_ns);
	put_count(line, "hardware_groups", frame->multiplexing.groups);
	put_count(line, "counters", frame->multiplexing.counters);
	put_flag(line, "counters_held", frame->multiplexing.held);
	put_flag(line, "exited_once", view->sticky);
	put(line, "view", encode_view(view));
	put(line, "target", encode_target(place->target, &view->selection));
	put(line, "usage", frame->usage ? encode_usage(frame->usage) : NULL);
	put(line, "set", encode_layout(frame->layout));
	put(line, "total", encode_row(frame, frame->total, CMDLINES_MAX));
	put(line, "machine",
	    frame->machine ? encode_row(frame, frame->machine, CMDLINES_MAX) : NULL);

	return line;
}

static void dump(FILE *file, json_t *value, size_t flags)
{
	char *text = json_dumps(value, JSON_COMPACT | flags);

	fputs(text ? text : "", file);
	free(text);
	json_decref(value);
}

/* The length to which command lines are cut, so that together they are within CMDLINES_MAX. */
static size_t choose_cmdline_max(struct row *const *rows, size_t count)
{
	for (size_t limit = CMDLINES_MAX;; limit /= 4) {
		size_t bytes = 0;

		for (size_t i = 0; i < count && bytes <= CMDLINES_MAX; i++)
			bytes +=
				rows[i]->task->cmdline ? strnlen(rows[i]->task->cmdline, limit) : 0;
		if (bytes <= CMDLINES_MAX)
			return limit;
	}
}

/* Encodes a row at a time, because jansson needs 3 KB of memory for each row. */
static void print_rows(FILE *file, const struct frame *frame, const char *key,
		       struct row *const *rows, size_t count)
{
	size_t cmdline_max = choose_cmdline_max(rows, count);

	fprintf(file, ",\"%s\":[", key);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? "," : "", file);
		dump(file, encode_row(frame, rows[i], cmdline_max), 0);
	}
	fputc(']', file);
}

static json_t *encode_total(const struct row *aggregate, enum row_by by)
{
	json_t *array =
		by == BY_PROCESS
			? json_pack("[s,i]", row_by_kinds[by].name, aggregate->task->pid)
			: json_pack("[s,s]", row_by_kinds[by].name, aggregate_key(aggregate, by));

	for (size_t slot = 0; slot < aggregate->slot_count; slot++)
		json_array_append_new(array,
				      json_integer((json_int_t)aggregate->readings[slot].total));
	return array;
}

/* Prints the running totals of the aggregates that these rows are part of. */
static void print_totals(FILE *file, const struct frame *frame, const struct selection *selection,
			 const struct row_list *rows)
{
	const char *separator = "";

	fputs(",\"aggregate_totals\":[", file);
	for (enum row_by by = 0; by < BY_COUNT; by++) {
		const struct aggregate_totals *totals = aggregate_find_totals(frame, by, selection);
		bool *wanted = totals ? aggregate_find_all(totals, rows->items, rows->count) : NULL;

		for (size_t i = 0; totals && i < totals->rows.count; i++) {
			if (wanted[i]) {
				fputs(separator, file);
				dump(file, encode_total(totals->rows.items[i], by), 0);
				separator = ",";
			}
		}
		free(wanted);
	}
	fputc(']', file);
}

static void print_sleepers(FILE *file, const struct sleepers_change *change)
{
	if (!change)
		return;
	print_rows(file, NULL, "sleepers", change->added.items, change->added.count);
	if (change->from_ns)
		fprintf(file, ",\"sleepers_from_ns\":%" PRIu64, change->from_ns);
	for (size_t i = 0; i < change->dropped_count; i++)
		fprintf(file, "%s%zu", i ? "," : ",\"sleepers_dropped\":[", change->dropped[i]);
	fputs(change->dropped_count ? "]" : "", file);
}

static struct row_list choose_rows(struct row *const *rows, size_t count,
				   const struct settings *view)
{
	bool sleepers_too = rows_have_sleepers(view);
	struct row_list chosen = { 0 };

	for (size_t i = 0; i < count; i++)
		if ((row_is_active(rows[i]) || rows[i]->exited || sleepers_too) &&
		    (selection_matches(&view->selection, rows[i]->task) ||
		     (rows[i]->kind == ROW_CGROUP && rows[i]->cpu_unknown)))
			APPEND(chosen.items, chosen.count, row_ref(rows[i]));
	return chosen;
}

void encode_frame(FILE *file, const struct frame *frame, const struct settings *view,
		  const struct line_place *place)
{
	/* A replay keeps exited rows by itself, so each is written only once. */
	struct row_list rows = choose_rows(frame->rows, frame->row_count - frame->kept_count, view);
	struct row_list cgroups = choose_rows(frame->cgroups.items, frame->cgroups.count, view);

	fputc('{', file);
	dump(file, encode_interval(frame, view, place), JSON_EMBED);
	print_rows(file, frame, "cpus", frame->cpus, frame->cpu_count);
	print_rows(file, frame, "rows", rows.items, rows.count);
	print_sleepers(file, place->sleepers);
	if (cgroups.count)
		print_rows(file, frame, "cgroups", cgroups.items, cgroups.count);
	print_totals(file, frame, &view->selection, &rows);
	if (frame->profile)
		encode_profile(file, frame->profile);
	fputs("}\n", file);
	row_list_free(&rows);
	row_list_free(&cgroups);
}

static bool is_of_place(const struct json_item *item)
{
	static const char *const keys[] = { "ordered_bytes", "ordered_since_ns", "sleepers",
					    "sleepers_from_ns", "sleepers_dropped" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (json_item_is(item, keys[i]))
			return true;
	return false;
}

void encode_copy(FILE *file, struct json_text line, const struct line_place *place)
{
	struct json_split split = json_split_start(line, '{');
	const char *separator = "{";

	for (struct json_item item; json_split_next(&split, &item);) {
		if (is_of_place(&item))
			continue;
		fprintf(file, "%s%.*s:%.*s", separator, (int)item.key.length, item.key.start,
			(int)item.value.length, item.value.start);
		separator = ",";

		if (json_item_is(&item, "time_ns"))
			fprintf(file,
				",\"ordered_bytes\":%" PRIu64 ",\"ordered_since_ns\":%" PRIu64,
				place->ordered_bytes, place->ordered_since_ns);
	}
	print_sleepers(file, place->sleepers);
	fputs("}\n", file);
}
