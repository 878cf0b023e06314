#include "sources/recording/row_codec.h"

#include <ctype.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/model/field.h"
#include "sources/recording/detail_codec.h"
#include "sources/recording/key_table.h"

ENUM_NAMES(statuses, status_name(value), STATUS_COUNT, STATUS_LOST);
ENUM_NAMES(caveats, caveat_name(value), CAVEAT_COUNT, CAVEAT_NONE);
ENUM_NAMES(kinds, value == ROW_TASK ? NULL : row_kind_name(value), ROW_KIND_COUNT, ROW_TASK);

/* The other keys of a row are in the field table, and in that of its details. */
static const struct key row_keys[] = {
	ENUM_KEY("kind", kinds, row, kind),
	{ 0 },
};

static const struct key sleeper_keys[] = {
	KEY("threads_asleep", AS_INT, row, sleepers),
	KEY("asleep_since_ns", AS_COUNT, row, asleep_since_ns),
	{ 0 },
};

static const char counts_key[] = "counts";

/* Two numbers are recorded as differences, which are 0 as a rule. Core shares follow. */
static const struct key reading_keys[] = {
	ENUM_KEY("status", statuses, reading, status),
	KEY("total", AS_COUNT, reading, total),
	KEY("raw", AS_COUNT, reading, raw),
	KEY("count - raw", AS_COUNT, reading, count),
	KEY("enabled_ns", AS_COUNT, reading, enabled_ns),
	KEY("enabled_ns - running_ns", AS_COUNT, reading, running_ns),
	ENUM_KEY("caveat", caveats, reading, caveat),
	{ 0 },
};

static const struct key share_keys[] = {
	KEY("raw", AS_COUNT, core_share, raw),
	KEY("running_ns", AS_COUNT, core_share, running_ns),
	KEY("enabled_ns - running_ns", AS_COUNT, core_share, enabled_ns),
	{ 0 },
};

static json_t *encode_reading(struct reading reading, const struct row *row, size_t slot)
{
	size_t count = ALL_KEYS(reading_keys);

	reading.count = subtract_capped(reading.count, reading.raw);
	reading.running_ns = subtract_capped(reading.enabled_ns, reading.running_ns);
	while (count > 1 && !row->core_count && key_is_zero(&reading_keys[count - 1], &reading))
		count--;

	json_t *array = keys_encode_array(reading_keys, &reading, count);

	for (size_t core = 0; core < row->core_count; core++) {
		struct core_share share = row_shares(row, slot)[core];

		share.enabled_ns = subtract_capped(share.enabled_ns, share.running_ns);
		json_array_append_new(array,
				      keys_encode_array(share_keys, &share, ALL_KEYS(share_keys)));
	}
	return array;
}

static bool decode_reading(const json_t *array, struct row *row, size_t slot)
{
	struct reading *reading = &row->readings[slot];
	bool valid = keys_decode_array(array, reading_keys, reading, 1);

	reading->count = add_capped(reading->raw, reading->count);
	reading->running_ns = subtract_capped(reading->enabled_ns, reading->running_ns);
	for (size_t core = 0; valid && core < row->core_count; core++) {
		const json_t *item = json_array_get(array, ALL_KEYS(reading_keys) + core);
		struct core_share *share = &row_shares(row, slot)[core];

		valid = !item || keys_decode_array(item, share_keys, share, 0);
		share->enabled_ns = add_capped(share->running_ns, share->enabled_ns);
	}
	return valid;
}

/* The text is cut at the start of a character. */
static json_t *cut_text(const char *text, size_t limit)
{
	while (limit && (text[limit] & 0xc0) == 0x80)
		limit--;
	return json_pack("s%+", text, limit, "...");
}

static json_t *encode_field(const struct field *field, const struct row *row, size_t cmdline_max)
{
	if (field->type == FIELD_CMDLINE && row->task->cmdline &&
	    strnlen(row->task->cmdline, cmdline_max + 1) > cmdline_max)
		return cut_text(row->task->cmdline, cmdline_max);
	if (field_is_text(field))
		return json_string(field_text(field, row));

	uint64_t number = field_number(field, row);

	return !number			    ? NULL
	       : field->type == FIELD_STATE ? json_stringn(&row->state, 1)
	       : field->type == FIELD_FLAG  ? json_true()
					    : json_integer((json_int_t)number);
}

static bool decode_field(const struct field *field, const json_t *value, void *owner)
{
	const char *text = json_string_value(value);

	if (field_is_text(field)) {
		field_set_text(field, owner, text);
		return text;
	}
	if (field->type == FIELD_STATE) {
		field_set_number(field, owner,
				 text && isascii(*text) && isalpha(*text) ? (uint64_t)*text : '?');
		return text;
	}
	if (field->type == FIELD_FLAG) {
		field_set_number(field, owner, json_is_true(value));
		return json_is_boolean(value);
	}
	field_set_number(field, owner, json_value_count(value));
	/* In a time namespace, a task can have started before the boot that it sees. */
	return field->type == FIELD_START ? json_is_number(value) : json_value_is_count(value);
}

/* Fills in a struct task if `in_task`, and otherwise a struct row. Returns a wrong key, or NULL. */
static const char *decode_fields(const json_t *json, bool in_task, void *owner)
{
	fields_for_each(field) {
		const json_t *value = field->recording_key && field->in_task == in_task
					      ? json_object_get(json, field->recording_key)
					      : NULL;

		if (value && !decode_field(field, value, owner))
			return field->recording_key;
	}
	return NULL;
}

json_t *encode_row(const struct frame *frame, const struct row *row, size_t cmdline_max)
{
	json_t *object = keys_encode(json_object(), row_keys, row), *counts = json_array();

	fields_for_each(field)
		if (field->recording_key)
			key_put(object, field->recording_key,
				encode_field(field, row, cmdline_max));
	for (size_t slot = 0; slot < row->slot_count; slot++)
		json_array_append_new(counts, encode_reading(frame ? frame_reading(frame, row, slot)
								   : row->readings[slot],
							     row, slot));
	key_put(object, counts_key, counts);
	encode_details(object, row, frame ? frame->span_ns : 0);
	return !frame && row->sleepers ? keys_encode(object, sleeper_keys, row) : object;
}

static const char *fill_row(const json_t *json, struct row_context context, struct row *row)
{
	const json_t *counts = json_object_get(json, counts_key);
	const char *wrong = json_array_size(counts) == context.slots ? NULL : counts_key;

	for (size_t slot = 0; !wrong && slot < context.slots; slot++)
		wrong = decode_reading(json_array_get(counts, slot), row, slot) ? NULL : counts_key;
	row->state = '?';
	wrong = wrong ? wrong : keys_decode(json, row_keys, row);
	wrong = wrong ? wrong : decode_fields(json, false, row);
	wrong = wrong ? wrong : decode_details(json, row);
	return wrong || !context.sleeper || !row->waits ? wrong
							: keys_decode(json, sleeper_keys, row);
}

struct row *decode_row(const json_t *json, struct row_context context, const char **wrong)
{
	struct task identity = { 0 };

	*wrong = decode_fields(json, true, &identity);
	if (*wrong)
		return NULL;
	if (context.before && text_equal(identity.cmdline, context.before->task->cmdline)) {
		identity.cmdline = context.before->task->cmdline;
		identity.cmdline_owner = task_fields(context.before->task).cmdline_owner;
	}

	struct task *task = task_new(&identity);
	struct row *row = row_new(context.layout, ROW_TASK, task, STATUS_LOST);

	task_unref(task);
	*wrong = fill_row(json, context, row);
	if (!*wrong)
		return row;
	row_unref(row);
	return NULL;
}
