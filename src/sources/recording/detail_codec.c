#include "sources/recording/detail_codec.h"

#include "pmtop/base/alloc.h"
#include "sources/recording/key_table.h"

ENUM_NAMES(reasons, wait_reason_name(value), WAIT_REASON_COUNT, WAIT_OTHER);
ENUM_NAMES(activities, activity_name(value), ACTIVITY_COUNT, ACTIVITY_SLEPT);

static const struct key wait_keys[] = {
	ENUM_KEY("reason", reasons, wait, reason),
	KEY("kernel function", AS_CHARS, wait, function),
	ENUM_KEY("activity", activities, wait, activity),
	KEY("name", AS_CHARS, wait, name),
	KEY("tid", AS_INT, wait, tid),
	KEY("threads", AS_INT, wait, threads),
	KEY("ns", AS_COUNT, wait, ns),
	{ 0 },
};

struct recorded_preemptor {
	struct task task;
	uint64_t ns;
};

static const struct key preemptor_keys[] = {
	KEY("command", AS_BORROWED, recorded_preemptor, task.command),
	KEY("cgroup", AS_BORROWED, recorded_preemptor, task.cgroup),
	KEY("pid", AS_INT, recorded_preemptor, task.pid),
	KEY("ns", AS_COUNT, recorded_preemptor, ns),
	{ 0 },
};

static json_t *encode_throttler(const void *owner)
{
	const struct waits *waits = owner;

	return waits->throttler ? json_string(waits->throttler->cgroup) : NULL;
}

static bool decode_throttler(const json_t *cgroup, void *owner)
{
	struct waits *waits = owner;

	if (json_is_string(cgroup))
		waits->throttler = task_new(&(struct task){ .cgroup = json_string_value(cgroup) });
	return waits->throttler;
}

static json_t *encode_preemptors(const void *owner)
{
	const struct waits *waits = owner;
	json_t *array = waits->preemptor_count ? json_array() : NULL;

	for (size_t i = 0; i < waits->preemptor_count; i++) {
		struct recorded_preemptor item = { task_fields(waits->preemptors[i].task),
						   waits->preemptors[i].ns };

		json_array_append_new(
			array, keys_encode_array(preemptor_keys, &item, ALL_KEYS(preemptor_keys)));
	}
	return array;
}

static bool decode_preemptors(const json_t *array, void *waits)
{
	for (size_t i = 0; i < MIN(json_array_size(array), PREEMPTORS_MAX); i++) {
		struct recorded_preemptor item = { 0 };

		if (!keys_decode_array(json_array_get(array, i), preemptor_keys, &item,
				       ALL_KEYS(preemptor_keys)))
			return false;

		struct task *task = task_new(&item.task);

		waits_add_preemptor(waits, task, item.ns);
		task_unref(task);
	}
	return true;
}

static const struct key waits_keys[] = {
	KEY("queued_ns", AS_COUNT, waits, queued_ns),
	KEY("throttled_ns", AS_COUNT, waits, throttled_ns),
	CUSTOM_KEY("throttled_by", throttler, 0),
	KEY("quota_us", AS_COUNT, waits, quota_us),
	KEY("period_us", AS_COUNT, waits, period_us),
	KEY("denied", AS_FLAG, waits, denied),
	KEY("incomplete", AS_FLAG, waits, incomplete),
	CUSTOM_KEY("preempted_by", preemptors, 0),
	{ 0 },
};

static const char blocked_key[] = "blocked";

static json_t *encode_waits(const struct row *row, uint64_t span_ns)
{
	json_t *object = keys_encode(json_object(), waits_keys, row->waits),
	       *blocked = json_array();

	for (size_t i = 0; i < row->waits->count; i++) {
		struct wait wait = row->waits->items[i];

		wait.ns = row_wait_ns(row, &wait, span_ns);
		json_array_append_new(blocked,
				      keys_encode_array(wait_keys, &wait, ALL_KEYS(wait_keys)));
	}
	key_put(object, blocked_key, blocked);
	return object;
}

static bool decode_waits(const json_t *object, struct row *row)
{
	const json_t *blocked = json_object_get(object, blocked_key);

	row->waits = waits_new();
	for (size_t i = 0; i < MIN(json_array_size(blocked), 2 * WAITS_MAX); i++) {
		struct wait wait = { 0 };

		if (!keys_decode_array(json_array_get(blocked, i), wait_keys, &wait,
				       ALL_KEYS(wait_keys)))
			return false;
		APPEND(row->waits->items, row->waits->count, wait);
	}
	return !keys_decode(object, waits_keys, row->waits);
}

static json_t *encode_pressure(const struct row *row, UNUSED uint64_t span_ns)
{
	return counts_encode(row->pressure->some_ns, RESOURCE_COUNT);
}

static bool decode_pressure(const json_t *array, struct row *row)
{
	row_set_pressure(row, &(struct pressure){ .known = true });
	return counts_decode(array, row->pressure->some_ns, RESOURCE_COUNT);
}

static const struct key call_keys[] = {
	KEY("name", AS_BORROWED, call_sum, name),
	KEY("ns", AS_COUNT, call_sum, ns),
	KEY("calls", AS_COUNT, call_sum, calls),
	KEY("errors", AS_COUNT, call_sum, errors),
	KEY("read_bytes", AS_COUNT, call_sum, read_bytes),
	KEY("written_bytes", AS_COUNT, call_sum, written_bytes),
	{ 0 },
};

static json_t *encode_call_sums(const void *owner)
{
	const struct call_list *list = owner;
	json_t *array = list->count ? json_array() : NULL;

	for (const struct call_sum *item = list->items; array && item < list->items + list->count;
	     item++) {
		size_t count = ALL_KEYS(call_keys);

		while (count > 1 && key_is_zero(&call_keys[count - 1], item))
			count--;
		json_array_append_new(array, keys_encode_array(call_keys, item, count));
	}
	return array;
}

static bool decode_call_sums(const json_t *array, void *list)
{
	for (size_t i = 0; i < MIN(json_array_size(array), 2 * CALL_LIST_MAX); i++) {
		struct call_sum item = { 0 };

		if (!keys_decode_array(json_array_get(array, i), call_keys, &item, 1) || !item.name)
			return false;
		call_list_add(list, &item);
	}
	call_list_sort(list);
	return json_is_array(array);
}

static const struct key call_list_keys[] = {
	KEY("sampled", AS_FLAG, call_list, sampled),
	KEY("incomplete", AS_FLAG, call_list, incomplete),
	KEY("denied", AS_FLAG, call_list, denied),
	CUSTOM_KEY("list", call_sums, 0),
	{ 0 },
};

static bool decode_call_list(const json_t *object, struct call_list **list)
{
	*list = call_list_new();
	return json_is_object(object) && !keys_decode(object, call_list_keys, *list);
}

static json_t *encode_syscalls(const struct row *row, UNUSED uint64_t span_ns)
{
	return keys_encode(json_object(), call_list_keys, row->syscalls);
}

static bool decode_syscalls(const json_t *object, struct row *row)
{
	return decode_call_list(object, &row->syscalls);
}

static json_t *encode_files(const struct row *row, UNUSED uint64_t span_ns)
{
	return keys_encode(json_object(), call_list_keys, row->files);
}

static bool decode_files(const json_t *object, struct row *row)
{
	return decode_call_list(object, &row->files);
}

static const struct {
	const char *key;
	json_t *(*encode)(const struct row *row, uint64_t span_ns);
	bool (*decode)(const json_t *json, struct row *row); /* the row frees what it leaves */
} codecs[DETAIL_COUNT] = {
	[DETAIL_WAITS] = { "waits", encode_waits, decode_waits },
	[DETAIL_PRESSURE] = { "pressure", encode_pressure, decode_pressure },
	[DETAIL_SYSCALLS] = { "syscalls", encode_syscalls, decode_syscalls },
	[DETAIL_FILES] = { "files", encode_files, decode_files },
};

void encode_details(json_t *object, const struct row *row, uint64_t span_ns)
{
	for (enum row_detail i = 0; i < DETAIL_COUNT; i++)
		if (row->details[i])
			key_put(object, codecs[i].key, codecs[i].encode(row, span_ns));
}

const char *decode_details(const json_t *object, struct row *row)
{
	for (enum row_detail i = 0; i < DETAIL_COUNT; i++) {
		const json_t *json = json_object_get(object, codecs[i].key);

		if (json && !codecs[i].decode(json, row))
			return codecs[i].key;
	}
	return NULL;
}
