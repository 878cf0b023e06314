#include "commands/config/set_section.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"

static void store_text(char **slot, const char *value)
{
	free(*slot);
	*slot = *value ? text_clean(xstrdup(value)) : NULL;
}

static struct metric *find_metric(struct eventset *set, const char *name, struct error *error)
{
	int index = eventset_find_metric(set, name);

	if (index < 0)
		error_usage(error, "the set has no metric '%s'; check the name", name);
	return index < 0 ? NULL : &set->metrics[index];
}

static struct set_event *find_event(struct eventset *set, const char *name, struct error *error)
{
	int index = eventset_find_event(set, name);

	if (index < 0)
		error_usage(error, "the set has no event '%s'; check the name", name);
	return index < 0 ? NULL : &set->events[index];
}

static struct appearance *find_look(struct eventset *set, const char *name, struct error *error)
{
	int event = eventset_find_event(set, name), metric = eventset_find_metric(set, name);

	if (event >= 0)
		return &set->events[event].look;
	if (metric >= 0)
		return &set->metrics[metric].look;
	error_usage(error, "the set has no event or metric '%s'; check the name", name);
	return NULL;
}

static bool key_text(struct eventset *set, const struct ini_entry *entry,
		     UNUSED struct error *error)
{
	store_text(text_equal(entry->key, "title")  ? &set->title
		   : text_equal(entry->key, "sort") ? &set->sort
						    : &set->note,
		   entry->value);
	return true;
}

static bool key_events(struct eventset *set, const struct ini_entry *entry, struct error *error)
{
	return eventlist_parse(set, entry->value, error);
}

static bool key_event(struct eventset *set, const struct ini_entry *entry, struct error *error)
{
	return eventset_add_event(set, entry->name, entry->value, error) >= 0;
}

static bool key_metric(struct eventset *set, const struct ini_entry *entry, struct error *error)
{
	if (eventset_find_metric(set, entry->name) >= 0)
		return error_usage(error, "metric '%s' is defined twice; remove one", entry->name);
	return eventset_add_metric(set, entry->name, entry->value, error);
}

static bool key_look(struct eventset *set, const struct ini_entry *entry, struct error *error)
{
	struct appearance *look = find_look(set, entry->name, error);

	if (look)
		store_text(text_equal(entry->key, "label") ? &look->label : &look->help,
			   entry->value);
	return look;
}

/* Returns the flag that a key such as `hide` sets for one name in its list. */
static bool *find_flag(struct eventset *set, const char *key, const char *name, struct error *error)
{
	if (text_equal(key, "hide")) {
		struct appearance *look = find_look(set, name, error);

		return look ? &look->hidden : NULL;
	}

	struct set_event *event = find_event(set, name, error);

	if (!event)
		return NULL;
	return text_equal(key, "nonzero") ? &event->nonzero : &event->zero_elsewhere;
}

static bool key_flags(struct eventset *set, const struct ini_entry *entry, struct error *error)
{
	/* An event's name can contain commas, so split the names with the event list parser. */
	struct eventset *names = eventset_new("");
	bool found = eventlist_parse(names, entry->value, error);

	for (size_t i = 0; found && i < names->event_count; i++) {
		bool *flag = find_flag(set, entry->key, names->events[i].name, error);

		found = flag;
		if (flag)
			*flag = true;
	}
	eventset_unref(names);
	return found;
}

static bool key_unsupported(struct eventset *set, const struct ini_entry *entry,
			    struct error *error)
{
	int metric = eventset_find_metric(set, entry->name);
	struct set_event *event = metric < 0 ? find_event(set, entry->name, error) : NULL;

	if (event || metric >= 0)
		store_text(event ? &event->unsupported : &set->metrics[metric].unsupported,
			   entry->value);
	return event || metric >= 0;
}

static bool key_threshold(struct eventset *set, const struct ini_entry *entry, struct error *error)
{
	struct metric *metric = find_metric(set, entry->name, error);
	struct threshold threshold = { .direction =
					       (*entry->value == '>') - (*entry->value == '<') };

	if (!metric)
		return false;
	if (!threshold.direction || !number_parse_real(entry->value + 1, &threshold.limit))
		return error_usage(error, "'%s' is no threshold; write, say, > 10 or < 0.5",
				   entry->value);
	*(text_equal(entry->key, "warn") ? &metric->warn : &metric->good) = threshold;
	return true;
}

static bool key_metric_text(struct eventset *set, const struct ini_entry *entry,
			    struct error *error)
{
	struct metric *metric = find_metric(set, entry->name, error);

	if (metric)
		store_text(text_equal(entry->key, "words")  ? &metric->words
			   : text_equal(entry->key, "unit") ? &metric->unit
							    : &metric->sample,
			   entry->value);
	return metric;
}

static const struct {
	const char *key;
	bool named;
	enum phase phase;
	bool (*apply)(struct eventset *set, const struct ini_entry *entry, struct error *error);
} keys[] = {
	{ "title", false, PHASE_LOOKS, key_text },
	{ "sort", false, PHASE_LOOKS, key_text },
	{ "note", false, PHASE_LOOKS, key_text },
	{ "event", true, PHASE_NAMED_EVENTS, key_event },
	{ "events", false, PHASE_EVENTS, key_events },
	{ "metric", true, PHASE_METRICS, key_metric },
	{ "label", true, PHASE_LOOKS, key_look },
	{ "help", true, PHASE_LOOKS, key_look },
	{ "hide", false, PHASE_LOOKS, key_flags },
	{ "nonzero", false, PHASE_LOOKS, key_flags },
	{ "zero-elsewhere", false, PHASE_LOOKS, key_flags },
	{ "unsupported", true, PHASE_LOOKS, key_unsupported },
	{ "warn", true, PHASE_LOOKS, key_threshold },
	{ "good", true, PHASE_LOOKS, key_threshold },
	{ "words", true, PHASE_LOOKS, key_metric_text },
	{ "unit", true, PHASE_LOOKS, key_metric_text },
	{ "sample", true, PHASE_LOOKS, key_metric_text },
};

bool set_section_apply(struct eventset *set, const struct ini_entry *entry, enum phase phase,
		       struct error *error)
{
	char known[256] = "";

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		text_append_item(known, sizeof(known), keys[i].key);
		if (!text_equal(entry->key, keys[i].key))
			continue;
		if (keys[i].named != (*entry->name != '\0'))
			return error_usage(error, "write this key as: %s%s = ...", entry->key,
					   keys[i].named ? " NAME" : "");
		return keys[i].phase != phase || keys[i].apply(set, entry, error);
	}
	return error_usage(error,
			   "a set has no key '%s'; its keys are %s, use, extends, cpu, needs, smt",
			   entry->key, known);
}
