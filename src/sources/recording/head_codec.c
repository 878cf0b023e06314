/* The head of a line: everything in a frame but its long lists. */
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/setting.h"
#include "sources/recording/codec.h"
#include "sources/recording/row_codec.h"
#include "sources/recording/upgrade.h"

static const char type_key[] = "type", view_key[] = "view", set_key[] = "set",
		  total_key[] = "total", machine_key[] = "machine", usage_key[] = "usage";

/* segments.c stops reading at the view, so the keys of time must come before that. */
static const struct key frame_keys[] = {
	KEY("time_ns", AS_COUNT, frame, time_ns),
	KEY("span_ns", AS_COUNT, frame, span_ns),
	KEY("boot_ns", AS_COUNT, frame, boot_ns),
	KEY("elapsed_ns", AS_COUNT, frame, elapsed_ns),
	KEY("missed_intervals", AS_COUNT, frame, missed_intervals),
	KEY("pressure", AS_PRESSURE, frame, pressure),
	KEY("exit_status", AS_INT, frame, exit_status),
	KEY("load", AS_REAL, frame, load),
	KEY("threads", AS_FLAG, frame, threads),
	KEY("whole_machine", AS_FLAG, frame, whole_machine),
	KEY("some_cpus", AS_FLAG, frame, some_cpus),
	KEY("within_cgroup", AS_FLAG, frame, within_cgroup),
	KEY("overflowed", AS_FLAG, frame, overflowed),
	KEY("processes", AS_INT, frame, processes),
	KEY("ran", AS_INT, frame, ran),
	KEY("uncounted", AS_INT, frame, uncounted),
	KEY("over_budget", AS_INT, frame, over_budget),
	KEY("unseen_ns", AS_COUNT, frame, unseen_ns),
	KEY("hardware_groups", AS_INT, frame, multiplexing.groups),
	KEY("counters", AS_INT, frame, multiplexing.counters),
	KEY("counters_held", AS_FLAG, frame, multiplexing.held),
	{ 0 },
};

const struct key order_keys[] = {
	KEY("ordered_bytes", AS_COUNT, line_place, ordered_bytes),
	KEY("ordered_since_ns", AS_COUNT, line_place, ordered_since_ns),
	{ 0 },
};

static json_t *encode_dropped(const void *owner)
{
	const struct sleepers_change *change = owner;
	json_t *array = change->dropped_count ? json_array() : NULL;

	for (size_t i = 0; i < change->dropped_count; i++)
		json_array_append_new(array, json_integer((json_int_t)change->dropped[i]));
	return array;
}

static bool decode_dropped(const json_t *array, void *owner)
{
	struct sleepers_change *change = owner;
	const json_t *index;
	size_t i;

	json_array_foreach(array, i, index) {
		if (!json_value_is_count(index) ||
		    (i && json_value_count(index) <= change->dropped[i - 1]))
			return false;
		APPEND(change->dropped, change->dropped_count, (size_t)json_value_count(index));
	}
	return true;
}

const struct key sleepers_keys[] = {
	KEY("sleepers_from_ns", AS_COUNT, sleepers_change, from_ns),
	CUSTOM_KEY("sleepers_dropped", dropped, 0),
	{ 0 },
};

static json_t *encode_view(const struct settings *view)
{
	json_t *object = json_object();
	char text[SETTING_TEXT_MAX];

	settings_for_each(setting) {
		if (setting->recording_key && setting->format)
			key_put(object, setting->recording_key,
				json_string(setting_format(setting, view, text)));
		else if (setting->recording_key && setting_is_on(setting, view))
			key_put(object, setting->recording_key, json_true());
	}
	return object;
}

void decode_view(const json_t *line, struct settings *view)
{
	char text[SETTING_TEXT_MAX];
	struct error ignored;

	settings_for_each(setting) {
		if (!setting->recording_key)
			continue;

		const json_t *value =
			json_object_get(json_object_get(line, view_key), setting->recording_key);

		text_copy(text, sizeof(text),
			  json_is_string(value) ? json_string_value(value) : "");
		if (setting->format)
			setting_parse(setting, view, text_clean(text), &ignored);
		else
			setting_turn(setting, view, json_is_true(value));
	}
}

json_t *encode_head(const struct frame *frame, const struct settings *view,
		    const struct line_place *place)
{
	json_t *line =
		json_pack("{s:s,s:i}", type_key, frame_is_summary(frame) ? "summary" : "interval",
			  "version", RECORDING_VERSION);
	struct frame recorded = { 0 };

	COPY_FROM_MEMBER(&recorded, frame, layout);
	recorded.missed_intervals = place->missed_intervals;
	recorded.elapsed_ns = frame->layout->accounts ? frame->elapsed_ns : 0;
	recorded.within_cgroup = view->selection.cgroup;
	keys_encode(line, frame_keys, &recorded);
	keys_encode(line, order_keys, place);
	key_put(line, "exited_once", view->sticky ? json_true() : NULL);
	key_put(line, view_key, encode_view(view));
	key_put(line, "target", encode_target(place->target, &view->selection));
	key_put(line, usage_key, encode_usage(frame->usage));
	key_put(line, set_key, encode_layout(frame->layout));
	key_put(line, total_key, encode_row(frame, frame->total, CMDLINES_MAX));
	key_put(line, machine_key,
		frame->machine ? encode_row(frame, frame->machine, CMDLINES_MAX) : NULL);
	return line;
}

const char *decode_head(const json_t *line, struct frame *frame)
{
	const json_t *total = json_object_get(line, total_key),
		     *machine = json_object_get(line, machine_key);
	struct row_context context = { frame->layout, .slots = head_slot_count(line) };
	const char *wrong = total ? keys_decode(line, frame_keys, frame) : total_key;

	if (wrong || !frame->time_ns || !frame->span_ns)
		return wrong ? wrong : frame->time_ns ? "span_ns" : "time_ns";
	if (text_equal(json_string_value(json_object_get(line, type_key)), "summary"))
		frame->kind = FRAME_SUMMARY;
	frame->usage = decode_usage(json_object_get(line, usage_key));
	upgrade_frame(line, frame);
	frame->total = decode_row(total, context, &wrong);
	if (machine && !wrong)
		frame->machine = decode_row(machine, context, &wrong);
	return wrong;
}
