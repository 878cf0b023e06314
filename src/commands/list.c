/* pmtop list events|sets|columns [TEXT] */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/text.h"
#include "pmtop/commands/commands.h"
#include "pmtop/pmu/inventory.h"

#define TRACEPOINTS_TRIED_MAX 40

static bool is_tracepoint(const struct catalog_entry *entry)
{
	return text_equal(entry->kind, "tracepoint");
}

static size_t list_events(const struct config *config, const char *text)
{
	struct catalog catalog;
	struct pmus pmus;
	size_t shown = 0, tracepoints = 0;

	pmus_read(&pmus);
	inventory_read(&pmus, &catalog);
	config_describe_events(config, &catalog);
	for (size_t i = 0; i < catalog.count; i++)
		tracepoints += is_tracepoint(&catalog.entries[i]) &&
			       catalog_matches(&catalog.entries[i], text);
	for (struct catalog_entry *entry = catalog.entries; entry < catalog.entries + catalog.count;
	     entry++) {
		if (!catalog_matches(entry, text))
			continue;
		if (!is_tracepoint(entry) || tracepoints <= TRACEPOINTS_TRIED_MAX)
			inventory_try(&pmus, entry);
		printf("%-40s %-11s %-10s %s\n", entry->name,
		       entry->status == STATUS_PENDING ? "untried"
						       : status_name((enum status)entry->status),
		       entry->kind, entry->help);
		shown++;
	}
	if (shown && isatty(STDOUT_FILENO))
		printf("\nFor why one doesn't open: pmtop explain EVENT.%s\n",
		       tracepoints > TRACEPOINTS_TRIED_MAX
			       ? " Tracepoints are tried when TEXT leaves up to 40."
			       : "");
	catalog_free(&catalog);
	pmus_free(&pmus);
	return shown;
}

static bool show(const char *name, const char *help, const char *text)
{
	bool wanted = strcasestr(name, text) || (help && strcasestr(help, text));

	if (wanted)
		printf("%-26s %s\n", name, help ? help : "");
	return wanted;
}

static size_t list_sets(const struct config *config, const char *text)
{
	size_t shown = 0;

	for (size_t i = 0; i < config->sets.count; i++) {
		const struct eventset *set = config->sets.items[i];

		if (!show(set->name, set->title, text))
			continue;
		shown++;
		for (size_t e = 0; e < set->event_count; e++)
			printf("%s%s", e ? ", " : "    ", set->events[e].name);
		printf("\n%s%s%s", set->note ? "    " : "", set->note ? set->note : "",
		       set->note ? "\n" : "");
	}
	return shown;
}

static bool listed_before(const struct config *config, size_t set, const char *metric)
{
	while (set--)
		if (eventset_find_metric(config->sets.items[set], metric) >= 0)
			return true;
	return false;
}

static size_t list_columns(const struct config *config, const char *text)
{
	struct columns fixed;
	size_t shown = 0;

	columns_build_fields(&fixed);
	for (size_t i = 0; i < fixed.count; i++)
		shown += show(fixed.items[i].name, fixed.items[i].help, text);
	columns_free(&fixed);
	for (size_t i = 0; i < config->sets.count; i++) {
		const struct eventset *set = config->sets.items[i];

		for (const struct metric *metric = set->metrics;
		     metric < set->metrics + set->metric_count; metric++) {
			if (!metric->look.hidden && !listed_before(config, i, metric->name) &&
			    show(metric->name, appearance_help(&metric->look), text)) {
				printf("    in %s: %s\n", set->name, metric->text);
				shown++;
			}
		}
	}
	return shown;
}

bool command_list(const struct options *options, const struct config *config, struct error *error)
{
	static const struct {
		const char *name;
		size_t (*list)(const struct config *config, const char *text);
	} kinds[] = { { "events", list_events },
		      { "sets", list_sets },
		      { "columns", list_columns } };
	const struct strings *words = &options->words;
	const char *text = words->count > 2 ? words->items[2] : "";

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && (words->count == 2 || words->count == 3); i++) {
		if (!text_equal(words->items[1], kinds[i].name))
			continue;
		if (!kinds[i].list(config, text))
			fprintf(stderr, "pmtop: no %s match; try a shorter text\n", kinds[i].name);
		return true;
	}
	return error_usage(error, "list what? Write: pmtop list events|sets|columns [TEXT]");
}
