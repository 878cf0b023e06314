/* pmtop list events|metrics|sets|columns [TEXT] */
#include <string.h>
#include <unistd.h>

#include "commands/commands.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/inventory.h"
#include "pmtop/events/pmu/metric_library.h"
#include "pmtop/events/pmu/tables.h"

#define TRACEPOINTS_TRIED_MAX 40
#define METRICS_TRIED_MAX 40

static bool is_tracepoint(const struct catalog_entry *entry)
{
	return text_equal(entry->kind, "tracepoint");
}

static size_t list_events(const struct config *config, const char *text, struct error *error)
{
	struct catalog catalog;
	struct pmus pmus;
	size_t shown = 0, tracepoints = 0;
	struct error problem;

	if (!tables_get(&problem)) {
		*error = problem;
		return 0;
	}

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

static void print_metric(const struct catalog_entry *entry, const struct metric_cost *cost)
{
	char effect[32];

	if (cost->refusal.kind)
		text_copy(effect, sizeof(effect), status_name(STATUS_UNSUPPORTED));
	else
		snprintf(effect, sizeof(effect), "%zu event%s", cost->events,
			 text_plural(cost->events));
	if (cost->coverage && !cost->refusal.kind)
		text_append(effect, sizeof(effect), ", %s%d%%", cost->coverage < 100 ? ">=" : "",
			    cost->coverage);
	printf("%-40s %-17s %-6s %s\n", entry->name, effect, entry->kind, entry->help);
	if (cost->refusal.kind)
		printf("    %s\n", cost->refusal.text);
}

static size_t list_metrics(const struct config *config, const char *text, struct error *error)
{
	struct catalog catalog = { 0 };
	struct error problem = { 0 };
	size_t matching = 0;
	bool whole = metric_library_list(&config->sets, &catalog, &problem);

	for (size_t i = 0; i < catalog.count; i++)
		matching += catalog_matches(&catalog.entries[i], text);
	for (size_t i = 0; whole && i < catalog.count; i++) {
		const struct catalog_entry *entry = &catalog.entries[i];

		if (!catalog_matches(entry, text))
			continue;

		struct metric_cost cost = metric_library_cost(&config->sets, NULL, entry->name,
							      matching <= METRICS_TRIED_MAX);

		whole = cost.refusal.kind != ERROR_FAILURE;
		if (whole)
			print_metric(entry, &cost);
		else
			problem = cost.refusal;
	}
	if (!whole)
		*error = problem;
	else if (problem.kind)
		fprintf(stderr, "pmtop: only the built-in metrics are listed, as %s\n",
			problem.text);
	if (whole && matching > METRICS_TRIED_MAX && isatty(STDOUT_FILENO))
		printf("\nTheir coverage is tried when TEXT leaves up to %d.\n", METRICS_TRIED_MAX);
	catalog_free(&catalog);
	return matching;
}

static bool show(const char *name, const char *help, const char *text)
{
	bool wanted = strcasestr(name, text) || (help && strcasestr(help, text));

	if (wanted)
		printf("%-26s %s\n", name, help ? help : "");
	return wanted;
}

static size_t list_sets(const struct config *config, const char *text, UNUSED struct error *error)
{
	size_t shown = 0;

	for (size_t i = 0; i < config->sets.count; i++) {
		const struct eventset *set = config->sets.items[i];

		if (!show(set->name, set->title, text))
			continue;
		shown++;
		for (size_t e = 0; e < set->event_count; e++)
			printf("%s%s", e ? ", " : "    ", set->events[e].name);
		putchar('\n');
		if (set->note)
			printf("    %s\n", set->note);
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

static size_t list_columns(const struct config *config, const char *text,
			   UNUSED struct error *error)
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

bool command_list(struct run *run, struct error *error)
{
	static const struct {
		const char *name;
		size_t (*list)(const struct config *config, const char *text, struct error *error);
	} kinds[] = { { "events", list_events },
		      { "metrics", list_metrics },
		      { "sets", list_sets },
		      { "columns", list_columns } };
	const struct strings *words = &run->options->words;
	const char *text = words->count > 2 ? words->items[2] : "";

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && (words->count == 2 || words->count == 3); i++) {
		if (!text_equal(words->items[1], kinds[i].name))
			continue;
		error->kind = ERROR_NONE;
		if (!kinds[i].list(run->config, text, error) && !error->kind)
			fprintf(stderr, "pmtop: no %s match; try a shorter text\n", kinds[i].name);
		return !error->kind;
	}
	return error_usage(error,
			   "list what? Write: pmtop list events|metrics|sets|columns [TEXT]");
}
