#include "sources/recording/waits_codec.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "sources/recording/json_values.h"

static json_t *count_or_null(uint64_t count)
{
	return count ? json_integer((json_int_t)count) : NULL;
}

json_t *encode_waits(const struct row *row, uint64_t span_ns)
{
	const struct waits *waits = row->waits;
	json_t *blocked = json_array(), *preemptors = waits->preemptor_count ? json_array() : NULL;

	for (const struct wait *wait = waits->items; wait < waits->items + waits->count; wait++)
		json_array_append_new(blocked,
				      json_pack("[s,s,s,s,i,I,I]", wait_reason_name(wait->reason),
						wait->function, activity_name(wait->activity),
						wait->name, wait->tid, (json_int_t)wait->threads,
						(json_int_t)row_wait_ns(row, wait, span_ns)));
	for (size_t i = 0; i < waits->preemptor_count; i++) {
		const struct task *task = waits->preemptors[i].task;

		json_array_append_new(preemptors,
				      json_pack("[s,s?,i,I]", task->command, task->cgroup,
						task->pid, (json_int_t)waits->preemptors[i].ns));
	}
	return json_pack(
		"{s:o*,s:o*,s:s*,s:o*,s:o*,s:o*,s:o*,s:o,s:o*}", "queued_ns",
		count_or_null(waits->queued_ns), "throttled_ns", count_or_null(waits->throttled_ns),
		"throttled_by", waits->throttler ? waits->throttler->cgroup : NULL, "quota_us",
		count_or_null(waits->quota_us), "period_us", count_or_null(waits->period_us),
		"denied", waits->denied ? json_true() : NULL, "incomplete",
		waits->incomplete ? json_true() : NULL, "blocked", blocked, "preempted_by",
		preemptors);
}

json_t *encode_pressure(const struct pressure *pressure)
{
	json_t *array = json_array();

	for (enum resource i = 0; i < RESOURCE_COUNT; i++)
		json_array_append_new(array, json_integer((json_int_t)pressure->some_ns[i]));
	return array;
}

static const char *text_at(const json_t *array, size_t index)
{
	const char *text = json_string_value(json_array_get(array, index));

	return text ? text : "";
}

static int32_t small_at(const json_t *array, size_t index)
{
	return (int32_t)MIN(json_value_count(json_array_get(array, index)), INT32_MAX);
}

static void decode_wait(const json_t *array, struct waits *waits)
{
	enum {
		REASON,
		FUNCTION,
		ACTIVITY,
		NAME,
		TID,
		THREADS,
		NS
	};
	struct wait wait = { .reason = wait_reason_find(text_at(array, REASON)),
			     .tid = small_at(array, TID),
			     .threads = (uint32_t)small_at(array, THREADS),
			     .ns = json_value_count(json_array_get(array, NS)) };

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (text_equal(text_at(array, ACTIVITY), activity_name(activity)))
			wait.activity = activity;
	text_copy(wait.function, sizeof(wait.function), text_at(array, FUNCTION));
	text_copy(wait.name, sizeof(wait.name), text_at(array, NAME));
	text_clean(wait.function);
	text_clean(wait.name);
	APPEND(waits->items, waits->count, wait);
}

static void decode_preemptor(const json_t *array, struct waits *waits)
{
	enum {
		COMMAND,
		CGROUP,
		PID,
		NS
	};
	struct task *task = task_new(
		&(struct task){ .pid = small_at(array, PID),
				.command = text_at(array, COMMAND),
				.cgroup = json_string_value(json_array_get(array, CGROUP)) });

	waits_add_preemptor(waits, task, json_value_count(json_array_get(array, NS)));
	task_unref(task);
}

struct waits *decode_waits(const json_t *json)
{
	if (!json)
		return NULL;

	const json_t *blocked = json_object_get(json, "blocked"),
		     *preemptors = json_object_get(json, "preempted_by");
	const char *cgroup = json_string_value(json_object_get(json, "throttled_by"));
	struct waits *waits = waits_new();

	waits->queued_ns = json_value_count(json_object_get(json, "queued_ns"));
	waits->throttled_ns = json_value_count(json_object_get(json, "throttled_ns"));
	waits->denied = json_is_true(json_object_get(json, "denied"));
	waits->incomplete = json_is_true(json_object_get(json, "incomplete"));
	for (size_t i = 0; i < MIN(json_array_size(blocked), 2 * WAITS_MAX); i++)
		decode_wait(json_array_get(blocked, i), waits);
	for (size_t i = 0; i < MIN(json_array_size(preemptors), PREEMPTORS_MAX); i++)
		decode_preemptor(json_array_get(preemptors, i), waits);
	if (cgroup) {
		struct task *throttler = task_new(&(struct task){ .cgroup = cgroup });

		waits_set_throttler(waits, throttler,
				    json_value_count(json_object_get(json, "quota_us")),
				    json_value_count(json_object_get(json, "period_us")));
		task_unref(throttler);
	}
	return waits;
}

struct pressure decode_pressure(const json_t *json)
{
	struct pressure pressure = { .known = json_array_size(json) >= RESOURCE_COUNT };

	for (enum resource i = 0; i < RESOURCE_COUNT; i++)
		pressure.some_ns[i] = json_value_count(json_array_get(json, i));
	return pressure;
}

size_t decode_waits_size(const json_t *json)
{
	return json ? sizeof(struct waits) +
			       json_array_size(json_object_get(json, "blocked")) *
				       sizeof(struct wait) +
			       json_array_size(json_object_get(json, "preempted_by")) *
				       sizeof(struct task)
		    : 0;
}
