#include "pmtop/events/eventlist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define SPEC_MAX 1024
#define BLANKS " \t"

static eventlist_expander *expand;

void eventlist_set_expander(eventlist_expander *expander)
{
	expand = expander;
}

/* Commas between a PMU's slashes don't end an event. A slash in mem:ADDRESS/8 starts no terms. */
static size_t spec_length(const char *text)
{
	bool in_terms = false;
	size_t length = 0;

	if (text_starts(text + strspn(text, BLANKS), UPROBE_PREFIX))
		return strcspn(text, ",{}");

	for (; text[length] && (in_terms || !strchr(",{}", text[length])); length++)
		if (text[length] == '/' &&
		    (in_terms || !text_starts(text + strspn(text, BLANKS), "mem:") ||
		     !isdigit((unsigned char)text[length + 1])))
			in_terms = !in_terms;
	return length;
}

char *eventlist_key(const char *spec)
{
	for (const char *at = strchr(spec, '/'); at; at = strchr(at + 1, ',')) {
		const char *term = at + 1 + strspn(at + 1, BLANKS);

		if (!text_starts(term, "name="))
			continue;
		term += strlen("name=");
		term += *term == '\'';
		if (strcspn(term, ",/'"))
			return xstrndup(term, strcspn(term, ",/'"));
	}
	return xstrdup(spec);
}

struct parser {
	struct eventset *set;
	struct event_order order;
};

static bool add_event(struct parser *parser, const char *spec, struct mask *added,
		      struct error *error)
{
	AUTO_FREE char *key = eventlist_key(spec);
	int index = eventset_add_event(parser->set, key, spec, error);

	if (index >= 0) {
		mask_add(added, (size_t)index);
		APPEND(parser->order.items, parser->order.count, (size_t)index);
	}
	return index >= 0;
}

/* Adds the event, or else the tracepoints that its wildcards match. */
static bool add_matches(struct parser *parser, const char *spec, struct mask *added,
			struct error *error)
{
	AUTO_FREE char **specs = NULL;
	size_t count = 0;

	if (!expand || !strchr(spec, ':') || text_starts(spec, UPROBE_PREFIX) ||
	    strcspn(spec, "*?[") >= strcspn(spec, "/ "))
		return add_event(parser, spec, added, error);

	bool valid =
		expand(spec, &specs, &count, error) &&
		(count <= EVENTS_MAX ||
		 error_usage(
			 error,
			 "%s matches %zu tracepoints, and a set holds at most %d events; narrow it",
			 spec, count, EVENTS_MAX));

	for (size_t i = 0; i < count; i++) {
		valid = valid && add_event(parser, specs[i], added, error);
		free(specs[i]);
	}
	return valid;
}

/* Parses one event at *at, giving it its group's modifiers. */
static bool parse_event(struct parser *parser, const char **at, const char *modifiers,
			struct mask *added, struct error *error)
{
	size_t length = spec_length(*at);
	AUTO_FREE char *storage = xstrndup(*at, length);
	const char *written = text_trim(storage);
	const char *joint = !*modifiers || text_ends(written, "/") ? "" : ":";
	AUTO_FREE char *spec = xasprintf("%s%s%s", written, joint, modifiers);

	*at += length;
	if (!*written)
		return error_usage(
			error, "an event is missing from the list; check its commas and braces");
	if (length > SPEC_MAX)
		return error_usage(error, "an event is over %d bytes long; shorten it", SPEC_MAX);
	return add_matches(parser, spec, added, error);
}

static bool parse_group(struct parser *parser, const char **at, struct error *error)
{
	const char *close = strchr(*at, '}');
	struct mask group = { 0 };

	if (!close)
		return error_usage(error, "a group is not closed; add its '}'");

	const char *after = close + 1 + (close[1] == ':');
	size_t length = close[1] == ':' ? strcspn(after, "," BLANKS) : 0;
	AUTO_FREE char *modifiers = xstrndup(after, length);

	do {
		(*at)++;
		if (!parse_event(parser, at, modifiers, &group, error))
			return false;
	} while (**at == ',');
	if (*at != close)
		return error_usage(error,
				   "a group is malformed; write {a,b}, and don't nest groups");
	*at = after + length;
	return eventset_add_group(parser->set, group, error);
}

static bool parse_list(struct parser *parser, const char *list, struct error *error)
{
	for (const char *at = list;; at++) {
		at += strspn(at, BLANKS);
		/* A group's name, as in NAME{a,b}, is not used. */
		if (at[strcspn(at, "{,/:" BLANKS)] == '{')
			at = strchr(at, '{');
		if (*at == '{' ? !parse_group(parser, &at, error)
			       : !parse_event(parser, &at, "", &(struct mask){ 0 }, error))
			return false;
		at += strspn(at, BLANKS);
		if (!*at)
			return true;
		if (*at != ',')
			return error_usage(
				error,
				"unexpected '%c' in the event list; separate events with commas",
				*at);
	}
}

bool eventlist_parse(struct eventset *set, const char *list, struct error *error)
{
	struct parser parser = { .set = set };
	bool valid = parse_list(&parser, list, error);

	free(parser.order.items);
	return valid;
}

void eventlist_locate(const struct eventset *set, const char *list, const char *filter,
		      struct event_order *order)
{
	struct parser parser = { .set = eventset_new("") };
	struct error ignored; /* the set was made from this list */

	parse_list(&parser, list, &ignored);
	for (size_t i = 0; i < parser.order.count; i++) {
		const struct set_event *event = &parser.set->events[parser.order.items[i]];
		AUTO_FREE char *spec =
			xasprintf("%s%s%s", event->spec, filter ? EVENT_FILTER_JOINT : "",
				  filter ? filter : "");
		int index = filter ? -1 : eventset_find_event(set, event->name);

		for (size_t at = 0; index < 0 && at < set->event_count; at++)
			index = text_equal(set->events[at].spec, spec) ? (int)at : -1;
		if (index >= 0)
			APPEND(order->items, order->count, (size_t)index);
	}
	free(parser.order.items);
	eventset_unref(parser.set);
}

static int add_filtered(struct eventset *set, const struct set_event *event, const char *filter,
			struct error *error)
{
	AUTO_FREE char *spec = xasprintf("%s" EVENT_FILTER_JOINT "%s", event->spec, filter);
	AUTO_FREE char *name = xstrdup(event->name);

	for (unsigned number = 2; eventset_find_event(set, name) >= 0; number++) {
		free(name);
		name = xasprintf("%s.%u", event->name, number);
	}
	return eventset_add_event(set, name, spec, error);
}

bool eventlist_parse_filtered(struct eventset *set, const char *list, const char *filter,
			      struct error *error)
{
	struct eventset *part = eventset_new("");
	size_t first = set->event_count;
	bool valid = eventlist_parse(part, list, error);

	for (size_t i = 0; valid && i < part->event_count; i++)
		valid = add_filtered(set, &part->events[i], filter, error) >= 0;
	for (size_t g = 0; valid && g < part->group_count; g++) {
		struct mask group = { 0 };

		mask_for_each(i, part->groups[g])
			mask_add(&group, first + i);
		valid = eventset_add_group(set, group, error);
	}
	eventset_unref(part);
	return valid;
}
