#include "sources/recording/json_values.h"

#include <math.h>

#include "pmtop/model/field.h"

bool json_value_is_count(const json_t *value)
{
	double number = json_number_value(value);

	return json_is_number(value) && number >= 0 && (json_is_integer(value) || number < 0x1p63);
}

uint64_t json_value_count(const json_t *value)
{
	if (!json_value_is_count(value))
		return 0;
	return (uint64_t)(json_is_integer(value) ? json_integer_value(value)
						 : llround(json_real_value(value)));
}

static bool are_counts(const json_t *array, size_t from, size_t to)
{
	for (size_t i = from; i < MIN(to, json_array_size(array)); i++)
		if (!json_value_is_count(json_array_get(array, i)))
			return false;
	return json_is_array(array);
}

/* [status, five counts, caveat, an array of counts for each core type] */
static bool is_reading(const json_t *array)
{
	enum {
		CAVEAT = 6
	};

	for (size_t i = CAVEAT + 1; i < json_array_size(array); i++)
		if (!are_counts(json_array_get(array, i), 0, SIZE_MAX))
			return false;
	return json_is_string(json_array_get(array, 0)) && are_counts(array, 1, CAVEAT) &&
	       (json_array_size(array) <= CAVEAT || json_is_string(json_array_get(array, CAVEAT)));
}

static bool fits_field(const struct field *field, const json_t *value)
{
	if (field_is_text(field) || field->type == FIELD_STATE)
		return json_is_string(value);
	/* In a time namespace, a task can have started before the boot that it sees. */
	if (field->type == FIELD_START)
		return json_is_number(value);
	return field->type == FIELD_FLAG ? json_is_boolean(value) : json_value_is_count(value);
}

static bool has_counts(const json_t *object, const char *const *keys)
{
	for (; *keys; keys++)
		if (json_object_get(object, *keys) &&
		    !json_value_is_count(json_object_get(object, *keys)))
			return false;
	return json_is_object(object);
}

/* In both lists, an item is some texts and then its counts. */
static bool is_waits(const json_t *waits)
{
	static const char *const counts[] = { "queued_ns", "throttled_ns", "quota_us", "period_us",
					      NULL };
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(waits, "blocked"), i, item)
		if (json_array_size(item) < 7 || !are_counts(item, 4, 7))
			return false;
	json_array_foreach(json_object_get(waits, "preempted_by"), i, item)
		if (json_array_size(item) < 4 || !are_counts(item, 2, 4))
			return false;
	return has_counts(waits, counts);
}

const char *json_values_check_row(const json_t *row, size_t slots)
{
	const json_t *counts = json_object_get(row, "counts"), *reading;
	size_t i;

	fields_for_each(field) {
		const json_t *value =
			field->recording_key ? json_object_get(row, field->recording_key) : NULL;

		if (value && !fits_field(field, value))
			return field->recording_key;
	}
	json_array_foreach(counts, i, reading)
		if (!is_reading(reading))
			return "counts";
	if (json_object_get(row, "waits") && !is_waits(json_object_get(row, "waits")))
		return "waits";
	if (json_object_get(row, "pressure") &&
	    !are_counts(json_object_get(row, "pressure"), 0, SIZE_MAX))
		return "pressure";
	return json_array_size(counts) == slots ? NULL : "counts";
}

const char *json_values_check_total(const json_t *total, size_t slots)
{
	return json_array_size(total) == slots + 2 && are_counts(total, 2, SIZE_MAX)
		       ? NULL
		       : "aggregate_totals";
}

const char *json_values_check_interval(const json_t *line)
{
	static const char *const counts[] = {
		"time_ns",	    "span_ns",	 "boot_ns",   "exit_status", "load",
		"processes",	    "ran",	 "uncounted", "over_budget", "unseen_ns",
		"missed_intervals", "elapsed_ns"
	};
	const json_t *slots = json_object_get(json_object_get(line, "set"), "slots"), *slot;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(counts); i++)
		if (json_object_get(line, counts[i]) &&
		    !json_value_is_count(json_object_get(line, counts[i])))
			return counts[i];
	if (json_object_get(line, "pressure") &&
	    !are_counts(json_object_get(line, "pressure"), 0, SIZE_MAX))
		return "pressure";
	json_array_foreach(slots, i, slot)
		if (!are_counts(slot, 0, 1))
			return "slots";
	return !json_array_size(slots)				     ? "slots"
	       : !json_value_count(json_object_get(line, "span_ns")) ? "span_ns"
	       : !json_value_count(json_object_get(line, "time_ns")) ? "time_ns"
								     : NULL;
}
