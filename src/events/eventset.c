#include "pmtop/events/eventset.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"

bool metric_high_is_good(const struct metric *metric)
{
	return metric->warn.direction < 0 || metric->good.direction > 0 ||
	       text_equal(metric->name, "ipc");
}

bool metric_is_percent(const struct metric *metric)
{
	return metric->unit ? *metric->unit == '%' || text_starts(metric->unit, "percent")
			    : text_ends(metric->name, "percent");
}

struct eventset *eventset_new(const char *name)
{
	struct eventset *set = xcalloc(1, sizeof(*set));

	set->references = 1;
	set->name = text_clean(xstrdup(name));
	return set;
}

struct eventset *eventset_ref(struct eventset *set)
{
	set->references++;
	return set;
}

static void appearance_free(struct appearance *look)
{
	free(look->label);
	free(look->help);
	free(look->stock_label);
	free(look->stock_help);
}

static void drop_events_from(struct eventset *set, size_t first)
{
	while (set->event_count > first) {
		struct set_event *event = &set->events[--set->event_count];

		free(event->name);
		free(event->spec);
		free(event->unsupported);
		appearance_free(&event->look);
	}
}

void eventset_unref(struct eventset *set)
{
	if (!set || --set->references)
		return;
	drop_events_from(set, 0);
	for (size_t i = 0; i < set->metric_count; i++) {
		struct metric *metric = &set->metrics[i];

		free(metric->name);
		free(metric->text);
		free(metric->words);
		free(metric->unit);
		free(metric->sample);
		free(metric->unsupported);
		formula_free(metric->formula);
		appearance_free(&metric->look);
	}
	free(set->events);
	free(set->groups);
	free(set->metrics);
	free(set->name);
	free(set->title);
	free(set->sort);
	free(set->note);
	free(set->fallback_reason);
	free(set);
}

int eventset_find_event(const struct eventset *set, const char *name)
{
	int similar = -1;

	for (size_t i = 0; i < set->event_count; i++) {
		if (strcmp(set->events[i].name, name) == 0)
			return (int)i;
		if (strcasecmp(set->events[i].name, name) == 0)
			similar = (int)i;
	}
	return similar;
}

int eventset_find_metric(const struct eventset *set, const char *name)
{
	for (size_t i = 0; i < set->metric_count; i++)
		if (strcasecmp(set->metrics[i].name, name) == 0)
			return (int)i;
	return -1;
}

static struct appearance appearance_copy(const struct appearance *look)
{
	return (struct appearance){ xstrdup(look->label), xstrdup(look->help),
				    xstrdup(look->stock_label), xstrdup(look->stock_help),
				    look->hidden };
}

static struct set_event event_copy(const struct set_event *event)
{
	struct set_event copy = *event;

	copy.name = xstrdup(event->name);
	copy.spec = xstrdup(event->spec);
	copy.unsupported = xstrdup(event->unsupported);
	copy.look = appearance_copy(&event->look);
	return copy;
}

/* Adds a copy. Returns its index, or -1. */
static int append_event(struct eventset *set, const struct set_event *event, struct error *error)
{
	if (set->event_count == EVENTS_MAX) {
		error_usage(error, "a set holds at most %d events; split it into two sets",
			    EVENTS_MAX);
		return -1;
	}
	APPEND(set->events, set->event_count, event_copy(event));
	return (int)set->event_count - 1;
}

int eventset_add_event(struct eventset *set, const char *name, const char *spec,
		       struct error *error)
{
	AUTO_FREE char *clean_name = text_clean(xstrdup(name));
	AUTO_FREE char *clean_spec = text_clean(xstrdup(spec));
	int index = eventset_find_event(set, clean_name);

	/* Letter case tells modifiers apart, as in :h and :H. */
	if (index < 0 || strcmp(set->events[index].name, clean_name) != 0)
		return append_event(set, &(struct set_event){ clean_name, .spec = clean_spec },
				    error);
	if (strcmp(set->events[index].spec, clean_spec) != 0 && strcmp(name, spec) != 0) {
		error_usage(error, "two different events are named '%s'; rename one", name);
		return -1;
	}
	if (set->events[index].implied)
		set->events[index].implied = set->events[index].look.hidden = false;
	return index;
}

bool eventset_add_group(struct eventset *set, struct mask group, struct error *error)
{
	if (set->group_count == GROUPS_MAX)
		return error_usage(error, "a set holds at most %d groups; split it into two sets",
				   GROUPS_MAX);
	APPEND(set->groups, set->group_count, group);
	return true;
}

struct name_lookup {
	struct eventset *set;
	size_t metrics; /* how many of the first ones a formula may name, which rules out cycles */
};

static bool resolve(void *context, const char *name, struct formula_name *meaning,
		    struct error *error)
{
	const struct name_lookup *scope = context;
	struct eventset *set = scope->set;
	int event = eventset_find_event(set, name);
	int metric = eventset_find_metric(set, name);

	if (event < 0 && metric >= 0 && (size_t)metric < scope->metrics) {
		meaning->formula = set->metrics[metric].formula;
		return true;
	}
	/* It may be there under another of its generic names, such as cs. */
	for (size_t i = 0; event < 0 && i < set->event_count; i++)
		event = generic_same(name, set->events[i].spec) ? (int)i : -1;
	if (event < 0) {
		event = eventset_add_event(set, name, name, error);
		if (event < 0)
			return false;
		set->events[event].implied = set->events[event].look.hidden = true;
	}
	meaning->event = (size_t)event;
	return true;
}

static struct formula *compile(struct eventset *set, size_t index, const char *text,
			       struct error *error)
{
	return formula_new(
		text,
		&(struct formula_scope){ .resolve = resolve,
					 .context = &(struct name_lookup){ set, index } },
		error);
}

/*
 * A metric takes the place of a column of the same name. It can't take that of a formula's
 * variable, nor of CPU%, by which rows are sorted in the end.
 */
static bool check_metric_name(const struct eventset *set, const char *name, struct error *error)
{
	bool in_use = eventset_find_event(set, name) >= 0 || !strcasecmp(name, "seconds") ||
		      !strcasecmp(name, "cpu_seconds") || !strcasecmp(name, "cpu") ||
		      !strcasecmp(name, "cpu_percent");

	error->offset = 0;
	if (!*name || strlen(name) > 100)
		return error_usage(
			error, "a metric needs a name of 1 to 100 characters, as in NAME=FORMULA");
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at >= 0x80 ||
		    !(isalnum((unsigned char)*at) || strchr("_-.%/", *at)))
			return error_usage(
				error,
				"'%s' can't name a metric; use letters, digits and _ - . %% /",
				name);
	return !in_use ||
	       error_usage(error, "'%s' already names a column; choose another name", name);
}

/*
 * A formula holds a copy of each metric that it names, so those after a metric that has changed
 * are compiled again. Nothing is replaced unless they all compile.
 */
static bool replace_formula(struct eventset *set, size_t index, struct formula *formula,
			    struct error *error)
{
	struct formula *replaced[METRICS_MAX];
	size_t end = index;

	while (formula) {
		replaced[end] = set->metrics[end].formula;
		set->metrics[end++].formula = formula;
		formula = end == set->metric_count
				  ? NULL
				  : compile(set, end, set->metrics[end].text, error);
	}

	bool compiled = end == set->metric_count;

	for (size_t i = index; i < end; i++) {
		formula_free(compiled ? replaced[i] : set->metrics[i].formula);
		if (!compiled)
			set->metrics[i].formula = replaced[i];
	}
	if (!compiled) {
		error_prefix(error, "in %s, which uses it: ", set->metrics[end].name);
		error->offset = 0;
	}
	return compiled;
}

bool eventset_add_metric(struct eventset *set, const char *name, const char *text,
			 struct error *error)
{
	int existing = eventset_find_metric(set, name);
	size_t index = existing < 0 ? set->metric_count : (size_t)existing;
	size_t events_before = set->event_count;

	if (!check_metric_name(set, name, error))
		return false;
	if (index == METRICS_MAX)
		return error_usage(error, "a set holds at most %d metrics; split it into two sets",
				   METRICS_MAX);

	struct formula *formula = compile(set, index, text, error);

	if (!formula || !check_metric_name(set, name, error)) {
		formula_free(formula);
		drop_events_from(set, events_before);
		return false;
	}
	if (existing < 0)
		APPEND(set->metrics, set->metric_count, (struct metric){ .name = xstrdup(name) });

	struct metric *metric = &set->metrics[index];

	if (!replace_formula(set, index, formula, error)) {
		drop_events_from(set, events_before);
		return false;
	}
	if (metric->unsupported)
		metric->look.hidden = false;
	xreplace(&metric->unsupported, NULL);
	metric->automatic = false;
	xreplace(&metric->text, text);
	for (char *at = metric->text; *at; at++)
		if (isspace((unsigned char)*at))
			*at = ' ';
	return true;
}

bool eventset_define_metric(struct eventset *set, const char *definition, struct error *error)
{
	const char *equals = strchr(definition, '=');

	error->offset = strlen(definition);
	if (!equals)
		return error_usage(
			error, "expected NAME=FORMULA, as in mpki=1000*cache-misses/instructions");

	AUTO_FREE char *storage = xstrndup(definition, (size_t)(equals - definition));
	const char *name = text_trim(storage);
	const char *text = equals + 1 + strspn(equals + 1, " \t");

	if (!check_metric_name(set, name, error))
		return false;
	if (eventset_add_metric(set, name, text, error))
		return true;
	error->offset += (size_t)(text - definition);
	return false;
}

static void copy_description(struct metric *twin, const struct metric *metric)
{
	twin->warn = metric->warn;
	twin->good = metric->good;
	xreplace(&twin->words, metric->words);
	xreplace(&twin->unit, metric->unit);
	xreplace(&twin->unsupported, metric->unsupported);
	appearance_free(&twin->look);
	twin->look = appearance_copy(&metric->look);
}

static void copy_metric(struct eventset *copy, const struct metric *metric)
{
	struct error ignored;

	if (!eventset_add_metric(copy, metric->name, metric->text, &ignored))
		return;

	struct metric *twin = &copy->metrics[copy->metric_count - 1];

	copy_description(twin, metric);
	twin->automatic = metric->automatic;
	twin->sample = xstrdup(metric->sample);
}

char *eventset_print_formula(const struct eventset *set, const struct formula *formula)
{
	const char *names[EVENTS_MAX];

	for (size_t i = 0; i < set->event_count; i++)
		names[i] = set->events[i].name;
	return formula_print(formula, names);
}

/* Returns its index, or -1. An event that the set has already stays as it is. */
static int import_event(struct eventset *set, const struct set_event *event, struct error *error)
{
	int index = eventset_find_event(set, event->name);

	if (index >= 0 && text_equal(set->events[index].name, event->name)) {
		if (text_equal(set->events[index].spec, event->spec))
			return index;
		error_usage(error,
			    "the set has another event named '%s'; count the two in separate runs",
			    event->name);
		return -1;
	}
	index = append_event(set, event, error);
	if (index >= 0)
		set->events[index].implied = set->events[index].look.hidden = true;
	return index;
}

static bool has_group(const struct eventset *set, struct mask group)
{
	for (size_t i = 0; i < set->group_count; i++)
		if (mask_within(group, set->groups[i]))
			return true;
	return false;
}

bool eventset_import_metric(struct eventset *set, const struct eventset *from, size_t index,
			    struct error *error)
{
	const struct metric *metric = &from->metrics[index];
	struct mask events = formula_events(metric->formula);
	size_t events_before = set->event_count;
	int places[EVENTS_MAX];
	bool added = true;

	mask_for_each(event, events)
		added = added &&
			(places[event] = import_event(set, &from->events[event], error)) >= 0;

	AUTO_FREE char *text = eventset_print_formula(from, metric->formula);

	if (!added || !eventset_add_metric(set, metric->name, text, error)) {
		drop_events_from(set, events_before);
		return false;
	}

	struct metric *twin = &set->metrics[eventset_find_metric(set, metric->name)];

	copy_description(twin, metric);
	twin->look.hidden = false;
	for (size_t i = 0; added && i < from->group_count; i++) {
		struct mask group = { 0 };

		mask_for_each(event, mask_and(from->groups[i], events))
			mask_add(&group, (size_t)places[event]);
		added = !mask_within(from->groups[i], events) || has_group(set, group) ||
			eventset_add_group(set, group, error);
	}
	return added;
}

static struct mask renumber(struct mask group, size_t removed)
{
	struct mask kept = { 0 };

	mask_for_each(event, group)
		if (event != removed)
			mask_add(&kept, event - (event > removed));
	return kept;
}

/* The index may be SIZE_MAX. */
static struct eventset *copy_without(const struct eventset *set, size_t removed,
				     struct mask removed_metrics)
{
	struct eventset *copy = eventset_new(set->name);
	bool removing = removed < set->event_count;

	copy->title = xstrdup(set->title);
	copy->sort = xstrdup(set->sort);
	copy->note = xstrdup(set->note);
	copy->fallback_reason = xstrdup(set->fallback_reason);
	for (size_t i = 0; i < set->event_count; i++)
		if (i != removed)
			APPEND(copy->events, copy->event_count, event_copy(&set->events[i]));
	for (size_t i = 0; i < set->group_count; i++)
		if (mask_any(renumber(set->groups[i], removed)))
			APPEND(copy->groups, copy->group_count, renumber(set->groups[i], removed));
	for (size_t i = 0; i < set->metric_count; i++)
		if (!mask_has(removed_metrics, i) &&
		    (!removing || !mask_has(formula_events(set->metrics[i].formula), removed)))
			copy_metric(copy, &set->metrics[i]);

	/* An event that only a removed metric needed stays in the set, and is no longer implied. */
	struct mask needed = { 0 };

	for (size_t i = 0; i < copy->metric_count; i++)
		needed = mask_or(needed, formula_events(copy->metrics[i].formula));
	for (size_t i = 0; removing && i < copy->event_count; i++)
		copy->events[i].implied &= mask_has(needed, i);
	return copy;
}

struct eventset *eventset_without(const struct eventset *set, size_t removed)
{
	return copy_without(set, removed, (struct mask){ 0 });
}

/* A formula that names a metric which the copy lacks takes that name for a new event. */
static size_t find_dependent(const struct eventset *set, const struct eventset *copy)
{
	for (size_t i = 0; i < copy->metric_count; i++)
		mask_for_each(event, formula_events(copy->metrics[i].formula))
			if (event >= set->event_count)
				return (size_t)eventset_find_metric(set, copy->metrics[i].name);
	return SIZE_MAX;
}

struct eventset *eventset_without_metric(const struct eventset *set, size_t removed)
{
	struct mask metrics = { 0 }, unused = { 0 };
	struct eventset *copy = NULL;

	do {
		mask_add(&metrics, removed);
		unused = mask_or(unused, formula_events(set->metrics[removed].formula));
		eventset_unref(copy);
		copy = copy_without(set, SIZE_MAX, metrics);
		removed = find_dependent(set, copy);
	} while (removed < set->metric_count);
	for (size_t i = 0; i < copy->metric_count; i++)
		unused = mask_without(unused, formula_events(copy->metrics[i].formula));
	for (size_t event = set->event_count; event--;) {
		if (mask_has(unused, event) && set->events[event].implied) {
			struct eventset *smaller = eventset_without(copy, event);

			eventset_unref(copy);
			copy = smaller;
		}
	}
	return copy;
}

struct eventset *eventset_copy(const struct eventset *set)
{
	return eventset_without(set, SIZE_MAX);
}
