#include "commands/flags/stat_setup.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>

#include "commands/flags/unused_flags.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"

/* As they were listed, and then those that only metrics asked for. */
static struct event_order list_events(const struct options *options, const struct eventset *set)
{
	const struct strings *filters = &options->event_filters;
	struct event_order order = { 0 };
	struct mask listed = { 0 };

	for (size_t i = 0; i < options->events.count; i++)
		eventlist_locate(set, options->events.items[i],
				 i < filters->count ? filters->items[i] : NULL, &order);
	for (size_t i = 0; i < order.count; i++)
		mask_add(&listed, order.items[i]);
	for (size_t i = 0; i < set->event_count; i++)
		if (!mask_has(listed, i))
			APPEND(order.items, order.count, i);
	return order;
}

static void add_cgroup(struct strings *cgroups, const char *cgroup)
{
	for (size_t i = 0; i < cgroups->count; i++)
		if (text_equal(cgroups->items[i], cgroup))
			return;
	APPEND(cgroups->items, cgroups->count, cgroup);
}

static char *make_title(const struct options *options)
{
	const struct pids *tasks = options->tids.count ? &options->tids : &options->pids;
	struct cpu_list online = cpu_list_online();
	char *title;
	size_t length;
	FILE *text = xmemstream(&title, &length);

	if (options->all_cpus && options->cpus.count == online.count)
		fputs("'system wide", text);
	else if (options->all_cpus)
		for (size_t i = 0; i < options->cpus.count; i++)
			fprintf(text, "%s%d", i ? "," : "'CPU(s) ", options->cpus.items[i]);
	else if (tasks->count)
		for (size_t i = 0; i < tasks->count; i++)
			fprintf(text, "%s%d",
				i		      ? ","
				: options->tids.count ? "thread id '"
						      : "process id '",
				tasks->items[i]);
	else
		for (size_t i = 0; options->command[i]; i++)
			fprintf(text, "%s%s", i ? " " : "'", options->command[i]);
	fputc('\'', text);
	fclose(text);
	free(online.items);
	return text_clean(title);
}

/* perf separates thousands where the locale does. */
static bool locale_groups_digits(void)
{
	locale_t locale = newlocale(LC_NUMERIC_MASK, "", NULL);
	bool groups = locale && *nl_langinfo_l(THOUSEP, locale);

	if (locale)
		freelocale(locale);
	return groups;
}

bool stat_setup_open(struct stat_setup *setup, const struct options *options,
		     const struct eventset *set, struct error *error)
{
	const struct stat_options *stat = &options->stat;
	const struct strings *given = &stat->cgroups;
	struct event_order order = list_events(options, set);
	struct stat_layout *layout = &setup->layout;

	unused_flags_warn_stat(options);
	*setup = (struct stat_setup){ .title = make_title(options) };
	*layout = (struct stat_layout){ .title = setup->title,
					.separator = stat->separator,
					.json = options->format == &format_json,
					.thousands = !stat->separator && !stat->plain_numbers &&
						     (stat->big_numbers || locale_groups_digits()),
					.by_cgroup = given->count,
					.repeated = stat->runs > 1 };
	for (size_t i = 0; i < order.count; i++) {
		const char *cgroup = given->count == 1	? given->items[0]
				     : i < given->count ? given->items[i]
							: NULL;

		add_cgroup(&setup->cgroups, cgroup);
		if (!stat->no_events)
			APPEND(layout->lines, layout->line_count,
			       (struct stat_line){ order.items[i], cgroup });
	}
	if (!order.count)
		add_cgroup(&setup->cgroups, NULL);
	free(order.items);
	return given->count <= MAX(order.count, 1) ||
	       error_usage(error, "-G names more cgroups than there are events; list the event "
				  "once for each, as in: -e cycles,cycles -G a,b");
}

void stat_setup_free(struct stat_setup *setup)
{
	free(setup->layout.lines);
	free(setup->cgroups.items);
	free(setup->title);
}
