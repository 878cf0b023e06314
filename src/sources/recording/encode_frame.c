/* Prints a frame as a line of JSON: its head, and then its long lists an item at a time. */
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/model/aggregate.h"
#include "sources/recording/codec.h"
#include "sources/recording/row_codec.h"

/* Prints more keys of the line, each after a comma. */
static void print_keys(FILE *file, const struct key *keys, const void *owner)
{
	json_t *object = keys_encode(json_object(), keys, owner);

	value_print(file, json_object_size(object) ? "," : "", object, JSON_EMBED);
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
static void print_rows(FILE *file, const struct frame *frame, enum line_list list,
		       struct row *const *rows, size_t count)
{
	size_t cmdline_max = choose_cmdline_max(rows, count);

	fprintf(file, ",\"%s\":[", list_keys[list]);
	for (size_t i = 0; i < count; i++)
		value_print(file, i ? "," : "", encode_row(frame, rows[i], cmdline_max), 0);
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

	fprintf(file, ",\"%s\":[", list_keys[LIST_AGGREGATE_TOTALS]);
	for (enum row_by by = 0; by < BY_COUNT; by++) {
		const struct aggregate_totals *totals = aggregate_find_totals(frame, by, selection);
		AUTO_FREE bool *wanted =
			totals ? aggregate_find_all(totals, rows->items, rows->count) : NULL;

		for (size_t i = 0; totals && i < totals->rows.count; i++) {
			if (wanted[i]) {
				value_print(file, separator,
					    encode_total(totals->rows.items[i], by), 0);
				separator = ",";
			}
		}
	}
	fputc(']', file);
}

static void print_sleepers(FILE *file, const struct sleepers_change *change)
{
	if (!change)
		return;
	print_rows(file, NULL, LIST_SLEEPERS, change->added.items, change->added.count);
	print_keys(file, sleepers_keys, change);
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

	value_print(file, "{", encode_head(frame, view, place), JSON_EMBED);
	print_rows(file, frame, LIST_CPUS, frame->cpus, frame->cpu_count);
	print_rows(file, frame, LIST_ROWS, rows.items, rows.count);
	print_sleepers(file, place->sleepers);
	if (cgroups.count)
		print_rows(file, frame, LIST_CGROUPS, cgroups.items, cgroups.count);
	print_totals(file, frame, &view->selection, &rows);
	if (frame->profile)
		encode_profile(file, frame->profile);
	encode_listings(file, place->listings, place->written);
	fputs("}\n", file);
	row_list_free(&rows);
	row_list_free(&cgroups);
}

static bool is_among(const struct json_item *item, const struct key *keys)
{
	while (keys->name && !json_item_is(item, keys->name))
		keys++;
	return keys->name;
}

void encode_copy(FILE *file, struct json_text line, const struct line_place *place)
{
	struct json_split split = json_split_start(line, '{');
	const char *separator = "{";

	for (struct json_item item; json_split_next(&split, &item);) {
		if (is_among(&item, order_keys) || is_among(&item, sleepers_keys) ||
		    json_item_is(&item, list_keys[LIST_SLEEPERS]) ||
		    json_item_is(&item, list_keys[LIST_LISTINGS]))
			continue;
		fprintf(file, "%s%.*s:%.*s", separator, (int)item.key.length, item.key.start,
			(int)item.value.length, item.value.start);
		separator = ",";

		if (json_item_is(&item, "time_ns"))
			print_keys(file, order_keys, place);
	}
	print_sleepers(file, place->sleepers);
	encode_listings(file, place->listings, place->written);
	fputs("}\n", file);
}
