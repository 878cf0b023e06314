#include "commands/flags/set_setup.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/events/generic.h"
#include "pmtop/events/pmu/event_check.h"
#include "pmtop/events/pmu/metric_library.h"

static bool add_adhoc_set(const struct options *options, struct config *config, struct error *error)
{
	const struct strings *filters = &options->event_filters;
	struct eventset *set = eventset_new("custom");

	setlist_put(&config->sets, set);
	text_copy(config->settings.set, sizeof(config->settings.set), set->name);
	/* The filtered ones come second, so that a bare name stays that of the unfiltered event. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < options->events.count; i++) {
			const char *list = options->events.items[i];
			const char *filter = i < filters->count ? filters->items[i] : NULL;

			if (pass == (filter != NULL) &&
			    !(filter ? eventlist_parse_filtered(set, list, filter, error)
				     : eventlist_parse(set, list, error)))
				return error_prefix(error, "-e %.200s: ", list);
		}
	}
	return true;
}

static bool add_metrics(const struct options *options, const struct setlist *sets,
			struct eventset *set, struct error *error)
{
	for (size_t i = 0; i < options->metric_names.count; i++)
		if (!metric_library_add(sets, set, options->metric_names.items[i], error))
			return false;
	for (size_t i = 0; i < options->metrics.count; i++) {
		const char *text = options->metrics.items[i];

		if (!eventset_define_metric(set, text, error))
			return error_prefix(error, "-m '%.100s', at character %zu: ", text,
					    error->offset + 1);
	}
	return true;
}

/* Chooses the ipc set if it can be counted, or else a software set with a note that says why. */
static void choose_default(struct config *config, const char *fallback)
{
	static const char *const needed[] = { "cycles", "instructions" };
	struct probe probe = { .result.status = STATUS_OK };
	struct pmus pmus;

	pmus_read(&pmus);
	for (size_t i = 0; i < ARRAY_SIZE(needed) && probe.result.status == STATUS_OK; i++) {
		struct encoding encoding;
		probe_spec(&pmus, needed[i], &(struct probe_options){ 0 }, &encoding, &probe);
		encoding_free(&encoding);
	}
	pmus_free(&pmus);
	text_copy(config->settings.set, sizeof(config->settings.set),
		  probe.result.status == STATUS_OK ? "ipc" : fallback);
	if (probe.result.status != STATUS_OK)
		setlist_choose(&config->sets, fallback)->fallback_reason =
			xasprintf("No IPC: %s", probe.result.reason);
}

bool setup_check_sort(struct eventset *set, const struct options *options, struct error *error)
{
	const struct settings *settings = options->settings;
	struct layout *layout = layout_provisional(set);
	struct columns columns;
	char known[512] = "";

	(options->total ? columns_build_totals : columns_build)(&columns, layout, settings->by);
	for (size_t i = 0; i < columns.count; i++)
		text_append_item(known, sizeof(known), columns.items[i].name);

	bool found = columns_find(&columns, settings->sort);

	columns_free(&columns);
	layout_unref(layout);
	return found || error_usage(error, "set %s has no column '%.100s'; sort by one of %s",
				    set->name, settings->sort, known);
}

/* A profile can be sorted only by an event, a metric, or CPU time if it samples that. */
bool setup_check_profile_sort(const struct options *options, const struct eventset *set,
			      struct error *error)
{
	const char *sort = options->settings->sort;
	bool has_time = !options->events.count;
	char known[512] = "";

	if (options->off_cpu)
		return !strcasecmp(sort, "off-cpu") || !strcasecmp(sort, COLUMN_INCLUSIVE) ||
		       error_usage(error,
				   "an off-CPU profile has no column '%.100s'; sort by off-cpu "
				   "or " COLUMN_INCLUSIVE,
				   sort);
	for (size_t i = 0; i < set->event_count; i++) {
		has_time |= generic_measures_time(set->events[i].spec);
		text_append_item(known, sizeof(known), set->events[i].name);
	}
	for (size_t i = 0; i < set->metric_count; i++)
		text_append_item(known, sizeof(known), set->metrics[i].name);
	if (!strcasecmp(sort, COLUMN_INCLUSIVE))
		return options->call_graph || options->read_path ||
		       error_usage(error, "inclusive shares need call stacks; add -g");
	return eventset_find_event(set, sort) >= 0 || eventset_find_metric(set, sort) >= 0 ||
	       (has_time && (!strcasecmp(sort, "cpu") || !strcasecmp(sort, "cpu-clock"))) ||
	       error_usage(error, "a profile of set %s has no column '%.100s'; sort by one of %s%s",
			   set->name, sort, has_time ? "cpu, " : "", known);
}

bool setup_set(const struct options *options, struct config *config, struct error *error)
{
	struct settings *settings = &config->settings;
	char known[512] = "";

	if (options->events.count && OPTIONS_GAVE(options, set))
		return error_usage(error, "-e and -S exclude each other; give one of them");
	if ((options->events.count ||
	     (options->metric_names.count && !OPTIONS_GAVE(options, set))) &&
	    !add_adhoc_set(options, config, error))
		return false;

	bool chosen = settings->set[0] || OPTIONS_GAVE(options, set);

	/* Without IPC, batch mode falls back to sched, whose columns scripts expect. */
	if (!chosen)
		choose_default(config, options->batch ? "sched" : "wait");

	int index = setlist_find(&config->sets, settings->set);

	for (size_t i = 0; i < config->sets.count; i++)
		text_append_item(known, sizeof(known), config->sets.items[i]->name);
	if (index < 0)
		return error_usage(
			error, "no set is called '%s'%s; choose from %s", settings->set,
			OPTIONS_GAVE(options, set) ? "" : ", which the configuration starts in",
			known);

	struct eventset *set = config->sets.items[index];
	/* A script that sorts by IPC should run on a machine without it too. */
	bool ipc_unavailable = !chosen && text_equal(settings->sort, "ipc");

	if (!add_metrics(options, &config->sets, set, error) || !event_check_set(set, error))
		return false;
	config_complete_set(config, set);
	if (!OPTIONS_GAVE(options, sort) || ipc_unavailable)
		return true;
	return options->profile ? setup_check_profile_sort(options, set, error)
				: setup_check_sort(set, options, error);
}
