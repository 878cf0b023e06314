/* The key "set" of a recording's lines: an event set and its layout. */

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "sources/recording/codec.h"

#define SLOTS_MAX 4096

static const char events_key[] = "events", metrics_key[] = "metrics", slots_key[] = "slots";

ENUM_NAMES(statuses, status_name(value), STATUS_COUNT, STATUS_LOST);
ENUM_NAMES(scopes, scope_name(value), SCOPE_COUNT, SCOPE_ALL);

/* What adds an event or a metric to a set. */
struct definition {
	const char *name, *spec, *formula;
};

static const struct key definition_keys[] = {
	KEY("name", AS_BORROWED, definition, name),
	KEY("spec", AS_BORROWED, definition, spec),
	KEY("formula", AS_BORROWED, definition, formula),
	{ 0 },
};

static const struct key look_keys[] = {
	KEY("label", AS_TEXT, appearance, label),
	KEY("stock_label", AS_TEXT, appearance, stock_label),
	KEY("help", AS_TEXT, appearance, help),
	KEY("hidden", AS_FLAG, appearance, hidden),
	{ 0 },
};

static const struct key event_keys[] = {
	ENUM_KEY("status", statuses, layout_event, status),
	KEY("reason", AS_TEXT, layout_event, reason),
	ENUM_KEY("scope", scopes, layout_event, scope),
	KEY("from_proc", AS_FLAG, layout_event, from_proc),
	KEY("host_only", AS_FLAG, layout_event, host_only),
	KEY("hardware", AS_FLAG, layout_event, hardware),
	KEY("some_cores", AS_FLAG, layout_event, some_cores),
	KEY("machine_wide", AS_FLAG, layout_event, machine_wide),
	KEY("scale", AS_REAL, layout_event, scale),
	KEY("unit", AS_CHARS, layout_event, unit),
	{ 0 },
};

static json_t *encode_threshold(const void *member)
{
	const struct threshold *threshold = member;

	return threshold->direction ? json_pack("[i,f]", threshold->direction, threshold->limit)
				    : NULL;
}

static bool decode_threshold(const json_t *pair, void *member)
{
	*(struct threshold *)member =
		(struct threshold){ COMPARE(json_number_value(json_array_get(pair, 0)), 0),
				    json_number_value(json_array_get(pair, 1)) };
	return true;
}

static const struct key metric_keys[] = {
	KEY("unit", AS_TEXT, metric, unit),
	KEY("words", AS_TEXT, metric, words),
	KEY("unsupported", AS_TEXT, metric, unsupported),
	CUSTOM_KEY("warn", threshold, offsetof(struct metric, warn)),
	CUSTOM_KEY("good", threshold, offsetof(struct metric, good)),
	{ 0 },
};

static const struct key set_keys[] = {
	KEY("name", AS_TEXT, eventset, name),
	KEY("sort", AS_TEXT, eventset, sort),
	KEY("note", AS_TEXT, eventset, note),
	KEY("excuse", AS_TEXT, eventset, fallback_reason),
	{ 0 },
};

static json_t *encode_slots(const void *owner)
{
	const struct layout *layout = owner;
	json_t *slots = json_array();

	for (size_t i = 0; i < layout->slot_count; i++)
		json_array_append_new(slots, json_pack("[i,i]", (int)layout->slots[i].event,
						       (int)layout->slots[i].group));
	return slots;
}

static bool decode_slots(const json_t *slots, void *owner)
{
	struct layout *layout = owner;
	const json_t *item;
	size_t i;

	json_array_foreach(slots, i, item) {
		const json_t *event = json_array_get(item, 0);

		if (i == SLOTS_MAX || !json_value_is_count(event) ||
		    json_value_count(event) >= layout->set->event_count)
			return false;
		layout_add_slot(layout, (size_t)json_value_count(event),
				(size_t)json_value_count(json_array_get(item, 1)));
	}
	return true;
}

static const struct key layout_keys[] = {
	KEY("obstacle", AS_TEXT, layout, note),
	KEY("user_only", AS_FLAG, layout, user_only),
	CUSTOM_KEY(slots_key, slots, 0),
	KEY("cores", AS_LABELS, layout, cores),
	{ 0 },
};

/* The help for this CPU is recorded as the set's own. */
static json_t *encode_definition(struct definition definition, struct appearance look)
{
	look.help = look.help ? look.help : look.stock_help;
	return keys_encode(keys_encode(json_object(), definition_keys, &definition), look_keys,
			   &look);
}

static json_t *encode_metric(const struct eventset *set, const struct metric *metric)
{
	/* A replay must not depend on the machine that it runs on. */
	AUTO_FREE char *portable = formula_uses_machine(metric->formula)
					   ? eventset_print_formula(set, metric->formula)
					   : NULL;
	json_t *object = encode_definition(
		(struct definition){ metric->name, .formula = portable ? portable : metric->text },
		metric->look);

	return keys_encode(object, metric_keys, metric);
}

json_t *encode_layout(const struct layout *layout)
{
	const struct eventset *set = layout->set;
	json_t *object = keys_encode(json_object(), set_keys, set);
	json_t *events = json_array(), *metrics = json_array();

	for (size_t i = 0; i < set->event_count; i++) {
		const struct set_event *event = &set->events[i];
		json_t *item = encode_definition(
			(struct definition){ event->name, .spec = event->spec }, event->look);

		json_array_append_new(events, keys_encode(item, event_keys, &layout->events[i]));
	}
	for (size_t i = 0; i < set->metric_count; i++)
		json_array_append_new(metrics, encode_metric(set, &set->metrics[i]));
	key_put(object, events_key, events);
	key_put(object, metrics_key, metrics);
	return keys_encode(object, layout_keys, layout);
}

static bool decode_set(const json_t *json, struct eventset *set)
{
	struct error ignored;
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(json, events_key), i, item) {
		struct definition event = { 0 };

		if (keys_decode(item, definition_keys, &event) || !event.name || !event.spec ||
		    eventset_add_event(set, event.name, event.spec, &ignored) != (int)i ||
		    keys_decode(item, look_keys, &set->events[i].look))
			return false;
	}
	json_array_foreach(json_object_get(json, metrics_key), i, item) {
		struct definition metric = { 0 };

		if (keys_decode(item, definition_keys, &metric) || !metric.name ||
		    !metric.formula ||
		    !eventset_add_metric(set, metric.name, metric.formula, &ignored) ||
		    set->metric_count != i + 1 ||
		    keys_decode(item, look_keys, &set->metrics[i].look) ||
		    keys_decode(item, metric_keys, &set->metrics[i]))
			return false;
		text_clean(set->metrics[i].text);
	}
	return !keys_decode(json, set_keys, set) && set->name && set->event_count;
}

static bool decode_events(const json_t *events, struct layout *layout)
{
	for (size_t i = 0; i < layout->set->event_count; i++) {
		struct layout_event *event = &layout->events[i];
		const json_t *item = json_array_get(events, i);

		event->status = item ? STATUS_LOST : STATUS_UNSUPPORTED;
		if (!item)
			event->reason = xstrdup("it is not in this part of the recording");
		else if (keys_decode(item, event_keys, event))
			return false;
		if (event->from_proc)
			layout_set_account(layout, i, generic_account(layout->set->events[i].spec));
		if (event->slot == SIZE_MAX)
			layout_add_slot(layout, i, SIZE_MAX - i);
	}
	return true;
}

struct layout *decode_layout(const json_t *json, char *const *metrics, size_t metric_count)
{
	struct eventset *set = eventset_new("");
	bool valid = decode_set(json, set);
	struct error ignored;

	for (size_t i = 0; valid && i < metric_count; i++)
		eventset_define_metric(set, metrics[i], &ignored);

	struct layout *layout = layout_new(set);

	eventset_unref(set);
	valid = valid && !keys_decode(json, layout_keys, layout) && layout->slot_count;
	while (layout->core_count < CORE_TYPES_MAX && *layout->cores[layout->core_count])
		layout->core_count++;
	if (valid && decode_events(json_object_get(json, events_key), layout))
		return layout;
	layout_unref(layout);
	return NULL;
}

size_t head_slot_count(const json_t *line)
{
	return json_array_size(json_object_get(json_object_get(line, "set"), slots_key));
}
