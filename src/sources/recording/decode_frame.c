/* Frames from JSON. A recording may come from anyone, so nothing in it is trusted. */
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/aggregate.h"
#include "sources/recording/codec.h"
#include "sources/recording/row_codec.h"

const char *const list_keys[LIST_COUNT] = { [LIST_ROWS] = "rows",
					    [LIST_LISTINGS] = "listings",
					    [LIST_CPUS] = "cpus",
					    [LIST_CGROUPS] = "cgroups",
					    [LIST_AGGREGATE_TOTALS] = "aggregate_totals",
					    [LIST_NAMES] = "names",
					    [LIST_NODES] = "nodes",
					    [LIST_SLEEPERS] = "sleepers",
					    [LIST_CORRECTIONS] = "corrections",
					    [LIST_FRAMES] = "frames",
					    [LIST_TEXTS] = "texts",
					    [LIST_PLACES] = "places",
					    [LIST_NODE_PLACES] = "node_places",
					    [LIST_CORRECTION_PLACES] = "correction_places",
					    [LIST_INLINED_CORRECTIONS] = "inlined_corrections",
					    [LIST_OBJECTS] = "objects" };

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

		AUTO_FREE char *key = xstrndup(item.key.start + 1, item.key.length - 2);

		if (json_object_set_new(line->head, key, json_item_parse(&item)))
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

/* zstd can pack a million equal rows into a few kilobytes. */
static bool reserve(struct decoder *self, const struct row *row)
{
	const struct task *task = row->task;
	size_t size = row_size(row->slot_count, row->core_count) + row_details_size(row) +
		      sizeof(*task) +
		      (task->cmdline && !task->cmdline_owner ? strlen(task->cmdline) : 0);

	if (size > self->memory_left)
		return error_fail(self->error, "it has more rows than so few bytes can hold");
	self->memory_left -= size;
	return true;
}

/* [KIND, KEY, TOTAL...]. Those of one kind are adjacent, and in the order of their keys. */
static bool decode_total(struct decoder *self, const json_t *array)
{
	struct frame *frame = self->frame;
	const char *key = json_string_value(json_array_get(array, 1));
	enum row_by by = 0;

	if (json_array_size(array) != self->slots + 2)
		return false;
	while (by < BY_COUNT &&
	       !text_equal(json_string_value(json_array_get(array, 0)), row_by_kinds[by].name))
		by++;
	if (by == BY_COUNT || !aggregate_applies(frame, by))
		return true;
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

	task_unref(task);
	APPEND(rows->items, rows->count, row);
	for (size_t slot = 0; slot < self->slots; slot++) {
		if (!json_value_is_count(json_array_get(array, slot + 2)))
			return false;
		row->readings[slot].total = json_value_count(json_array_get(array, slot + 2));
	}
	return reserve(self, row);
}

static bool decode_item(void *context, const json_t *item)
{
	struct decoder *self = context;
	struct frame *frame = self->frame;
	enum line_list list = self->list;
	const char *wrong;

	if (!item || list == LIST_AGGREGATE_TOTALS)
		return item && decode_total(self, item);

	struct row *row =
		decode_row(item,
			   (struct row_context){ frame->layout, self->slots, list == LIST_SLEEPERS,
						 row_before(self) },
			   &wrong);

	if (!row)
		return check(self, wrong);

	bool fits = reserve(self, row);

	if (list == LIST_ROWS)
		frame_add(frame, row);
	else if (list == LIST_SLEEPERS)
		APPEND(self->sleepers->added.items, self->sleepers->added.count, row);
	else if (list == LIST_CPUS)
		APPEND(frame->cpus, frame->cpu_count, row);
	else if (row->task->cgroup)
		APPEND(frame->cgroups.items, frame->cgroups.count, row);
	else
		row_unref(row);
	return fits;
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

struct frame *decode_frame(const struct parsed_line *line, struct layout *layout, size_t memory_max,
			   struct sleepers_change *sleepers, struct error *error)
{
	static const enum line_list row_lists[] = { LIST_ROWS, LIST_SLEEPERS, LIST_CPUS,
						    LIST_CGROUPS, LIST_AGGREGATE_TOTALS };
	const json_t *head = line->head;
	struct decoder decoder = { .frame = frame_new(layout),
				   .slots = head_slot_count(head),
				   .memory_left = memory_max,
				   .sleepers = sleepers,
				   .error = error };
	bool valid = check(&decoder, decode_head(head, decoder.frame)) &&
		     check(&decoder, keys_decode(head, sleepers_keys, sleepers)) &&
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
