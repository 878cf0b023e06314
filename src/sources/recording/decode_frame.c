/* Frames from JSON. A recording may come from anyone, so nothing in it is trusted. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/model/field.h"
#include "pmtop/model/setting.h"
#include "sources/recording/codec.h"
#include "sources/recording/json_values.h"
#include "sources/recording/profile_codec.h"
#include "sources/recording/usage_codec.h"
#include "sources/recording/waits_codec.h"

#define SLOTS_MAX 4096

static uint64_t get_count(const json_t *object, const char *key)
{
	return json_value_count(json_object_get(object, key));
}

static int get_small(const json_t *object, const char *key)
{
	return (int)MIN(get_count(object, key), INT32_MAX);
}

static bool get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static const char *get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static char *copy_text(const json_t *object, const char *key)
{
	return get_text(object, key) ? text_clean(xstrdup(get_text(object, key))) : NULL;
}

static void store_text(char *out, size_t size, const char *text)
{
	text_copy(out, size, text ? text : "");
	text_clean(out);
}

static enum status status_of(const char *name)
{
	for (enum status status = 0; status < STATUS_COUNT; status++)
		if (text_equal(name, status_name(status)))
			return status;
	return STATUS_LOST;
}

static struct appearance look_of(const json_t *object)
{
	return (struct appearance){ .label = copy_text(object, "label"),
				    .stock_label = copy_text(object, "stock_label"),
				    .help = copy_text(object, "help"),
				    .hidden = get_flag(object, "hidden") };
}

static struct threshold threshold_of(const json_t *pair)
{
	return (struct threshold){ COMPARE(json_number_value(json_array_get(pair, 0)), 0),
				   json_number_value(json_array_get(pair, 1)) };
}

static bool decode_set(const json_t *json, struct eventset *set)
{
	struct error ignored;
	const json_t *item;
	size_t i;

	set->sort = copy_text(json, "sort");
	set->note = copy_text(json, "note");
	set->fallback_reason = copy_text(json, "excuse");
	json_array_foreach(json_object_get(json, "events"), i, item) {
		if (!get_text(item, "name") || !get_text(item, "spec") ||
		    eventset_add_event(set, get_text(item, "name"), get_text(item, "spec"),
				       &ignored) != (int)i)
			return false;
		set->events[i].look = look_of(item);
	}
	json_array_foreach(json_object_get(json, "metrics"), i, item) {
		if (!get_text(item, "name") || !get_text(item, "formula") ||
		    !eventset_add_metric(set, get_text(item, "name"), get_text(item, "formula"),
					 &ignored) ||
		    set->metric_count != i + 1)
			return false;
		text_clean(set->metrics[i].text);
		set->metrics[i].look = look_of(item);
		set->metrics[i].words = copy_text(item, "words");
		set->metrics[i].unit = copy_text(item, "unit");
		set->metrics[i].unsupported = copy_text(item, "unsupported");
		set->metrics[i].warn = threshold_of(json_object_get(item, "warn"));
		set->metrics[i].good = threshold_of(json_object_get(item, "good"));
	}
	return set->event_count;
}

static void decode_event(const json_t *item, struct layout_event *event)
{
	event->status = item ? status_of(get_text(item, "status")) : STATUS_UNSUPPORTED;
	event->reason = item ? copy_text(item, "reason")
			     : xstrdup("it is not in this part of the recording");
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
		if (text_equal(get_text(item, "scope"), scope_name(scope)))
			event->scope = scope;
	event->from_proc = get_flag(item, "from_proc");
	event->host_only = get_flag(item, "host_only");
	event->hardware = get_flag(item, "hardware");
	event->some_cores = get_flag(item, "some_cores");
	event->machine_wide = get_flag(item, "machine_wide");
	event->scale = json_number_value(json_object_get(item, "scale"));
	store_text(event->unit, sizeof(event->unit), get_text(item, "unit"));
}

static bool decode_slots(const json_t *json, struct layout *layout)
{
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(json, "slots"), i, item) {
		if (i == SLOTS_MAX ||
		    json_value_count(json_array_get(item, 0)) >= layout->set->event_count)
			return false;
		layout_add_slot(layout, (size_t)json_value_count(json_array_get(item, 0)),
				(size_t)json_value_count(json_array_get(item, 1)));
	}
	for (i = 0; i < layout->set->event_count; i++) {
		decode_event(json_array_get(json_object_get(json, "events"), i),
			     &layout->events[i]);
		if (layout->events[i].from_proc)
			layout_set_account(layout, i, generic_account(layout->set->events[i].spec));
		if (layout->events[i].slot == SIZE_MAX)
			layout_add_slot(layout, i, SIZE_MAX - i);
	}
	return true;
}

struct layout *decode_layout(const json_t *json, char *const *metrics, size_t metric_count)
{
	struct eventset *set = eventset_new(get_text(json, "name") ? get_text(json, "name") : "");
	const json_t *cores = json_object_get(json, "cores");
	bool valid = decode_set(json, set);
	struct error ignored;

	for (size_t i = 0; valid && i < metric_count; i++)
		eventset_define_metric(set, metrics[i], &ignored);

	struct layout *layout = layout_new(set);

	eventset_unref(set);
	layout->note = copy_text(json, "obstacle");
	layout->user_only = get_flag(json, "user_only");
	layout->core_count = MIN(json_array_size(cores), CORE_TYPES_MAX);
	for (size_t i = 0; i < layout->core_count; i++)
		store_text(layout->cores[i], sizeof(layout->cores[i]),
			   json_string_value(json_array_get(cores, i)));
	if (valid && decode_slots(json, layout))
		return layout;
	layout_unref(layout);
	return NULL;
}

static void decode_reading(const json_t *array, struct row *row, size_t slot)
{
	enum {
		STATUS,
		TOTAL,
		RAW,
		SCALED_BY,
		ENABLED,
		NOT_RUNNING,
		CAVEAT,
		SHARES
	};
	struct reading *reading = &row->readings[slot];

	reading->status = status_of(json_string_value(json_array_get(array, STATUS)));
	reading->total = json_value_count(json_array_get(array, TOTAL));
	reading->raw = json_value_count(json_array_get(array, RAW));
	reading->count =
		add_capped(reading->raw, json_value_count(json_array_get(array, SCALED_BY)));
	reading->enabled_ns = json_value_count(json_array_get(array, ENABLED));
	reading->running_ns = subtract_capped(reading->enabled_ns,
					      json_value_count(json_array_get(array, NOT_RUNNING)));
	for (enum caveat caveat = 0; json_array_size(array) > CAVEAT && caveat < CAVEAT_COUNT;
	     caveat++)
		if (text_equal(json_string_value(json_array_get(array, CAVEAT)),
			       caveat_name(caveat)))
			reading->caveat = caveat;
	for (size_t core = 0; core < row->core_count; core++) {
		const json_t *share = json_array_get(array, SHARES + core);
		uint64_t running_ns = json_value_count(json_array_get(share, 1));

		row_shares(row, slot)[core] = (struct core_share){
			json_value_count(json_array_get(share, 0)), running_ns,
			add_capped(running_ns, json_value_count(json_array_get(share, 2)))
		};
	}
}

/* Fills in a struct task if `in_task`, and otherwise a struct row. */
static void decode_fields(const json_t *json, bool in_task, void *owner)
{
	fields_for_each(field) {
		if (!field->recording_key || field->in_task != in_task)
			continue;

		const json_t *value = json_object_get(json, field->recording_key);
		const char *text = json_string_value(value);

		if (field_is_text(field))
			field_set_text(field, owner, text);
		else if (field->type == FIELD_STATE)
			field_set_number(field, owner,
					 text && isascii(*text) && isalpha(*text) ? (uint64_t)*text
										  : '?');
		else if (field->type == FIELD_FLAG)
			field_set_number(field, owner, json_is_true(value));
		else
			field_set_number(field, owner, json_value_count(value));
	}
}

/* The threads of a process are adjacent, and share the command line of `before`, if any. */
static struct row *decode_row(const json_t *json, const struct layout *layout,
			      const struct row *before)
{
	const json_t *counts = json_object_get(json, "counts");
	const char *kind = get_text(json, "kind");
	struct task identity = { 0 };

	decode_fields(json, true, &identity);
	if (before && text_equal(identity.cmdline, before->task->cmdline)) {
		identity.cmdline = before->task->cmdline;
		identity.cmdline_owner = task_fields(before->task).cmdline_owner;
	}

	struct task *task = task_new(&identity);
	struct row *row = row_new(layout, ROW_TASK, task, STATUS_LOST);

	task_unref(task);
	decode_fields(json, false, row);
	row->waits = decode_waits(json_object_get(json, "waits"));
	row_set_pressure(row,
			 (struct pressure[]){ decode_pressure(json_object_get(json, "pressure")) });
	for (enum row_kind known = 0; kind && known < ROW_KIND_COUNT; known++)
		if (text_equal(kind, row_kind_name(known)))
			row->kind = known;
	for (size_t slot = 0; slot < MIN(row->slot_count, json_array_size(counts)); slot++)
		decode_reading(json_array_get(counts, slot), row, slot);
	return row;
}

/* Some recordings keep the multiplexing keys in the set instead of the frame's line. */
static struct multiplexing decode_multiplexing(const json_t *line)
{
	const json_t *json =
		json_object_get(line, "hardware_groups") ? line : json_object_get(line, "set");

	return (struct multiplexing){ (size_t)get_small(json, "hardware_groups"),
				      (size_t)get_small(json, "counters"),
				      get_flag(json, "counters_held") };
}

/* [KIND, KEY, TOTAL...]. Those of one kind are adjacent, and in the order of their keys. */
static void decode_total(const json_t *array, struct frame *frame)
{
	const char *key = json_string_value(json_array_get(array, 1));
	enum row_by by = 0;

	while (by < BY_COUNT &&
	       !text_equal(json_string_value(json_array_get(array, 0)), row_by_kinds[by].name))
		by++;
	if (by == BY_COUNT || !aggregate_applies(frame, by))
		return;
	if (!aggregate_find_totals(frame, by, &(struct selection){ 0 }))
		APPEND(frame->aggregate_totals, frame->aggregate_total_count,
		       (struct aggregate_totals){ .by = by });

	struct row_list *rows = &frame->aggregate_totals[frame->aggregate_total_count - 1].rows;
	struct task *task = task_new(&(struct task){
		.pid = key ? 0 : (pid_t)MIN(json_value_count(json_array_get(array, 1)), INT32_MAX),
		.command = key,
		.user = key,
		.cgroup = key });
	struct row *row = row_new(frame->layout, ROW_SUM, task, STATUS_OK);

	for (size_t slot = 0; slot < row->slot_count && slot + 2 < json_array_size(array); slot++)
		row->readings[slot].total = json_value_count(json_array_get(array, slot + 2));
	APPEND(rows->items, rows->count, row);
	task_unref(task);
}

static const char *const list_keys[LIST_COUNT] = {
	[LIST_ROWS] = "rows",	      [LIST_CPUS] = "cpus",
	[LIST_CGROUPS] = "cgroups",   [LIST_AGGREGATE_TOTALS] = "aggregate_totals",
	[LIST_NAMES] = "names",	      [LIST_NODES] = "nodes",
	[LIST_SLEEPERS] = "sleepers", [LIST_CORRECTIONS] = "corrections"
};

bool decode_line(struct json_text text, struct parsed_line *line)
{
	struct json_split split = json_split_start(text, '{');
	size_t values = 0, length = 0;
	struct json_item item;

	*line = (struct parsed_line){ .head = json_object() };
	while (json_split_next(&split, &item)) {
		enum line_list list = 0;

		while (list < LIST_COUNT && !json_item_is(&item, list_keys[list]))
			list++;
		if (list < LIST_COUNT) {
			line->lists[list] = item.value;
			continue;
		}
		values += item.values;
		length += item.key.length + item.value.length;
		if (values > JSON_VALUES_MAX || length > JSON_TEXT_MAX)
			return false;

		char *key = xstrndup(item.key.start + 1, item.key.length - 2);
		int result = json_object_set_new(line->head, key, json_item_parse(&item));

		free(key);
		if (result)
			return false;
	}
	return split.finished;
}

struct decoder {
	struct frame *frame;
	size_t slots; /* in the recording */
	size_t memory_left;
	enum line_list list; /* being read */
	struct sleepers_change *sleepers;
	struct error *error;
};

static bool check(const struct decoder *self, const char *wrong_key)
{
	return !wrong_key ||
	       error_fail(self->error,
			  "a value of \"%s\" is missing, negative or of the wrong type", wrong_key);
}

/* The task before the one that is being read, in the same list; or NULL. */
static const struct row *row_before(const struct decoder *self)
{
	const struct row_list *sleepers = &self->sleepers->added;

	if (self->list == LIST_SLEEPERS)
		return sleepers->count ? sleepers->items[sleepers->count - 1] : NULL;
	return self->list == LIST_ROWS && self->frame->row_count
		       ? self->frame->rows[self->frame->row_count - 1]
		       : NULL;
}

static void decode_sleeper(struct decoder *self, const json_t *item)
{
	struct row *row = decode_row(item, self->frame->layout, row_before(self));

	row->sleepers = row->waits ? (uint32_t)get_small(item, "threads_asleep") : 0;
	row->asleep_since_ns = get_count(item, "asleep_since_ns");
	APPEND(self->sleepers->added.items, self->sleepers->added.count, row);
}

static bool decode_dropped(const struct decoder *self, const json_t *line)
{
	const json_t *from = json_object_get(line, "sleepers_from_ns"), *index;
	struct sleepers_change *change = self->sleepers;
	size_t i;

	change->from_ns = json_value_count(from);
	json_array_foreach(json_object_get(line, "sleepers_dropped"), i, index) {
		if (!json_value_is_count(index) ||
		    (i && json_value_count(index) <= change->dropped[i - 1]))
			return check(self, "sleepers_dropped");
		APPEND(change->dropped, change->dropped_count, (size_t)json_value_count(index));
	}
	return check(self, from && !json_value_is_count(from) ? "sleepers_from_ns" : NULL);
}

/* zstd can pack a million equal rows into a few kilobytes. */
static bool reserve(struct decoder *self, const json_t *item)
{
	const struct layout *layout = self->frame->layout;
	const struct row *before = row_before(self);
	const char *cmdline = get_text(item, "cmdline");
	size_t size = row_size(layout->slot_count, layout->core_count) + sizeof(struct task);

	if (cmdline && (!before || !text_equal(cmdline, before->task->cmdline)))
		size += strlen(cmdline);
	size += decode_waits_size(json_object_get(item, "waits"));
	if (size > self->memory_left)
		return error_fail(self->error, "it has more rows than so few bytes can hold");
	self->memory_left -= size;
	return true;
}

static bool decode_item(void *context, const json_t *item)
{
	struct decoder *self = context;
	struct frame *frame = self->frame;
	enum line_list list = self->list;

	if (!item ||
	    !check(self, list == LIST_AGGREGATE_TOTALS
				 ? json_values_check_total(item, self->slots)
				 : json_values_check_row(item, self->slots)) ||
	    !reserve(self, item))
		return false;
	if (list == LIST_ROWS)
		frame_add(frame, decode_row(item, frame->layout, row_before(self)));
	else if (list == LIST_SLEEPERS)
		decode_sleeper(self, item);
	else if (list == LIST_CPUS)
		APPEND(frame->cpus, frame->cpu_count, decode_row(item, frame->layout, NULL));
	else if (list == LIST_AGGREGATE_TOTALS)
		decode_total(item, frame);
	else if (get_text(item, "cgroup"))
		APPEND(frame->cgroups.items, frame->cgroups.count,
		       decode_row(item, frame->layout, NULL));
	return true;
}

static bool decode_list(struct decoder *self, enum line_list list, struct json_text text)
{
	self->list = list;
	self->error->kind = ERROR_NONE;
	/* An item may have given a more exact error. */
	return json_split_each(text, decode_item, self) ||
	       (!self->error->kind && check(self, list_keys[list]));
}

/* A line counts its processes, so one with a row for each lacks none. */
static bool lacks_sleepers(const json_t *line, const struct frame *frame)
{
	struct settings view = { 0 };
	size_t processes = 0;

	for (size_t i = 0; !frame->threads && i < frame->row_count; i++)
		processes += frame->rows[i]->kind == ROW_TASK;
	decode_view(line, &view);
	return !rows_have_sleepers(&view) && processes < frame->processes;
}

static struct frame *decode_interval(const json_t *line, struct layout *layout)
{
	struct frame *frame = frame_new(layout);

	frame->time_ns = get_count(line, "time_ns");
	frame->boot_ns = get_count(line, "boot_ns");
	frame->span_ns = get_count(line, "span_ns");
	frame->elapsed_ns = get_count(line, "elapsed_ns");
	frame->pressure = decode_pressure(json_object_get(line, "pressure"));
	frame->missed_intervals = get_count(line, "missed_intervals");
	if (text_equal(get_text(line, "type"), "summary"))
		frame->kind = FRAME_SUMMARY;
	frame->exit_status = get_small(line, "exit_status");
	frame->load = json_number_value(json_object_get(line, "load"));
	frame->usage = decode_usage(json_object_get(line, "usage"));
	frame->threads = get_flag(line, "threads");
	frame->whole_machine = get_flag(line, "whole_machine");
	frame->some_cpus = get_flag(line, "some_cpus");
	frame->within_cgroup = get_flag(line, "within_cgroup");
	frame->overflowed = get_flag(line, "overflowed");
	frame->has_kept_rows =
		get_flag(json_object_get(line, "view"), "sticky") && !get_flag(line, "exited_once");
	frame->processes = (size_t)get_small(line, "processes");
	frame->ran = (size_t)get_small(line, "ran");
	frame->uncounted = (size_t)get_small(line, "uncounted");
	frame->over_budget = (size_t)get_small(line, "over_budget");
	frame->unseen_ns = get_count(line, "unseen_ns");
	frame->multiplexing = decode_multiplexing(line);
	frame->total = decode_row(json_object_get(line, "total"), layout, NULL);
	if (json_object_get(line, "machine"))
		frame->machine = decode_row(json_object_get(line, "machine"), layout, NULL);
	return frame;
}

struct frame *decode_frame(const struct parsed_line *line, struct layout *layout, size_t memory_max,
			   struct sleepers_change *sleepers, struct error *error)
{
	const json_t *head = line->head, *machine = json_object_get(head, "machine");
	struct decoder decoder = { .slots = json_array_size(
					   json_object_get(json_object_get(head, "set"), "slots")),
				   .memory_left = memory_max,
				   .sleepers = sleepers,
				   .error = error };

	if (!check(&decoder,
		   json_object_get(head, "total") ? json_values_check_interval(head) : "total") ||
	    !check(&decoder,
		   json_values_check_row(json_object_get(head, "total"), decoder.slots)) ||
	    (machine && !check(&decoder, json_values_check_row(machine, decoder.slots))))
		return NULL;
	decoder.frame = decode_interval(head, layout);

	static const enum line_list row_lists[] = { LIST_ROWS, LIST_SLEEPERS, LIST_CPUS,
						    LIST_CGROUPS, LIST_AGGREGATE_TOTALS };
	bool valid = decode_dropped(&decoder, head) &&
		     (!json_object_get(head, "profile") ||
		      check(&decoder, decode_profile(line, decoder.frame, memory_max)));

	for (size_t i = 0; valid && i < ARRAY_SIZE(row_lists); i++)
		valid = !line->lists[row_lists[i]].start ||
			decode_list(&decoder, row_lists[i], line->lists[row_lists[i]]);
	if (!valid) {
		sleepers_change_free(sleepers);
		frame_unref(decoder.frame);
		return NULL;
	}
	decoder.frame->lacks_sleepers = lacks_sleepers(head, decoder.frame);
	return decoder.frame;
}

void decode_view(const json_t *line, struct settings *view)
{
	const json_t *json = json_object_get(line, "view");
	char text[SETTING_TEXT_MAX];
	struct error ignored;

	settings_for_each(setting) {
		if (setting->recording_key && setting->format) {
			store_text(text, sizeof(text), get_text(json, setting->recording_key));
			setting_parse(setting, view, text, &ignored);
		} else if (setting->recording_key) {
			setting_turn(setting, view, get_flag(json, setting->recording_key));
		}
	}
}
