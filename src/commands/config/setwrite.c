/* Writes an event set as a [set NAME] section. */

#include "commands/config/set_section.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"

static void put_text(FILE *file, const char *key, const char *name, const char *value)
{
	if (value)
		fprintf(file, "%s%s%s = %s\n", key, *name ? " " : "", name, value);
}

/* Whether the event needs an `event NAME =` key, as an event list would name it differently. */
static bool needs_own_key(const struct set_event *event)
{
	AUTO_FREE char *key = eventlist_key(event->spec);

	return !text_equal(key, event->name);
}

static void put_members(FILE *file, const struct eventset *set, struct mask events)
{
	const char *separator = "";

	mask_for_each(i, events) {
		fprintf(file, "%s%s", separator,
			needs_own_key(&set->events[i]) ? set->events[i].name : set->events[i].spec);
		separator = ", ";
	}
}

/* Each group is written at the position of its first member, which keeps the columns in order. */
static void put_events(FILE *file, const struct eventset *set)
{
	const char *separator = "events = ";
	struct mask grouped = { 0 };

	for (size_t i = 0; i < set->event_count; i++)
		if (needs_own_key(&set->events[i]))
			put_text(file, "event", set->events[i].name, set->events[i].spec);
	for (size_t i = 0; i < set->event_count; i++) {
		for (size_t g = 0; g < set->group_count; g++) {
			if (mask_next(set->groups[g], 0) != i)
				continue;
			fprintf(file, "%s{", separator);
			put_members(file, set, set->groups[g]);
			fputc('}', file);
			grouped = mask_or(grouped, set->groups[g]);
			separator = ", ";
		}
		if (!mask_has(grouped, i) && !set->events[i].implied &&
		    !needs_own_key(&set->events[i])) {
			fputs(separator, file);
			put_members(file, set, mask_of(i));
			separator = ", ";
		}
	}
	fputs(*separator == ',' ? "\n" : "", file);
}

static void put_threshold(FILE *file, const char *key, const char *name,
			  const struct threshold *threshold)
{
	if (threshold->direction)
		fprintf(file, "%s %s = %c %.15g\n", key, name, threshold->direction > 0 ? '>' : '<',
			threshold->limit);
}

static void put_look(FILE *file, const char *name, const struct appearance *look)
{
	put_text(file, "label", name, look->label);
	put_text(file, "help", name, look->help);
}

/* An event that only a formula names is hidden without being listed. */
static void put_hidden(FILE *file, const struct eventset *set)
{
	size_t count = 0;
	struct mask grouped = { 0 };

	for (size_t g = 0; g < set->group_count; g++)
		grouped = mask_or(grouped, set->groups[g]);

	for (size_t i = 0; i < set->event_count; i++)
		if (set->events[i].look.hidden &&
		    (!set->events[i].implied || mask_has(grouped, i) ||
		     needs_own_key(&set->events[i])))
			fprintf(file, "%s%s", count++ ? ", " : "hide = ", set->events[i].name);
	for (size_t i = 0; i < set->metric_count; i++)
		if (set->metrics[i].look.hidden && !set->metrics[i].automatic)
			fprintf(file, "%s%s", count++ ? ", " : "hide = ", set->metrics[i].name);
	fputs(count ? "\n" : "", file);
}

void set_section_write(const struct eventset *set, FILE *file)
{
	fprintf(file, "[set %s]\n", set->name);
	put_text(file, "title", "", set->title);
	put_text(file, "note", "", set->note);
	put_text(file, "sort", "", set->sort);
	put_events(file, set);
	for (size_t i = 0; i < set->event_count; i++) {
		const struct set_event *event = &set->events[i];

		put_look(file, event->name, &event->look);
		put_text(file, "nonzero", "", event->nonzero ? event->name : NULL);
		put_text(file, "zero-elsewhere", "", event->zero_elsewhere ? event->name : NULL);
		put_text(file, "unsupported", event->name, event->unsupported);
	}
	for (size_t i = 0; i < set->metric_count; i++) {
		const struct metric *metric = &set->metrics[i];

		if (metric->automatic)
			continue;
		put_text(file, "metric", metric->name, metric->text);
		put_look(file, metric->name, &metric->look);
		put_text(file, "words", metric->name, metric->words);
		put_text(file, "unit", metric->name, metric->unit);
		put_text(file, "sample", metric->name, metric->sample);
		put_text(file, "unsupported", metric->name, metric->unsupported);
		put_threshold(file, "warn", metric->name, &metric->warn);
		put_threshold(file, "good", metric->name, &metric->good);
	}
	put_hidden(file, set);
}
