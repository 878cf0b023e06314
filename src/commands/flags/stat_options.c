#include "commands/flags/stat_options.h"

#include <limits.h>
#include <string.h>

#include "commands/flags/flags.h"
#include "commands/flags/perf_flags.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/sysfs.h"

#define MS_MAX (UINT64_C(1) << 32)

struct flag {
	char letter;
	const char *name, *argument, *help;
	/* One of these says what it does. */
	const char *same_as; /* a flag of plain pmtop */
	bool (*apply)(struct options *options, const char *text, struct error *error);
	size_t offset; /* of a switch, or with an argument of a number */
	uint64_t min, max;
};

static const char *keep(struct options *options, char *text)
{
	APPEND(options->stat.owned, options->stat.owned_count, text);
	return text;
}

static bool add_filter(struct options *options, const char *text, struct error *error)
{
	struct strings *filters = &options->event_filters;

	if (!options->events.count)
		return error_usage(error, "--filter is for the -e before it; give that first");
	if (filters->count < options->events.count)
		return options_apply(options, "event-filter", text, error);
	filters->items[filters->count - 1] =
		keep(options, xasprintf("(%s) && (%s)", filters->items[filters->count - 1], text));
	return true;
}

static bool add_cgroups(struct options *options, const char *text, UNUSED struct error *error)
{
	struct strings *cgroups = &options->stat.cgroups;

	for (const char *at = text;; at++) {
		size_t length = strcspn(at, ",");

		APPEND(cgroups->items, cgroups->count,
		       length ? keep(options, xstrndup(at, length)) : NULL);
		at += length;
		if (!*at)
			return true;
	}
}

static bool add_detail(struct options *options, UNUSED const char *text, UNUSED struct error *error)
{
	options->stat.detail++;
	return true;
}

static bool set_separator(struct options *options, const char *text, struct error *error)
{
	options->stat.separator = text_equal(text, "\\t") ? "\t" : text;
	return *text || error_usage(error, "-x was given no separator; write -x, for commas");
}

#define VALUE(member) .offset = offsetof(struct options, stat.member)

/* clang-format off */
static const struct flag flags[] = {
	{ 'e', "event", "EVENT,...", "count these events; may repeat", .same_as = "events" },
	{ 0, "filter", "EXPR", "a tracepoint filter for the -e before it", .apply = add_filter },
	{ 'd', "detailed", NULL, "add cache events; up to three times", .apply = add_detail },
	{ 'M', "metrics", "NAME,...", "metrics, or groups of them", .same_as = "metrics" },
	{ 'm', "metric", "NAME=FORMULA", "a metric of your own", .same_as = "metric" },
	{ 'n', "null", NULL, "count nothing but time", VALUE(no_events) },
	{ 0, "all-user", NULL, "count only user mode", VALUE(user_only) },
	{ 'p', "pid", "PID,...", "count these processes", .same_as = "pid" },
	{ 't', "tid", "TID,...", "count these threads", .same_as = "tid" },
	{ 'i', "no-inherit", NULL, "leave out the tasks that they start", VALUE(no_inherit) },
	{ 'a', "all-cpus", NULL, "count every CPU; the default without a target",
	  .same_as = "all-cpus" },
	{ 'C', "cpu", "LIST", "count these CPUs", .same_as = "cpu" },
	{ 'A', "no-aggr", NULL, "a line for each CPU", VALUE(by_cpu) },
	{ 'G', "cgroup", "CGROUP,...", "with -a: one for all events, or one for each",
	  .apply = add_cgroups },
	{ 'r', "repeat", "N", "the mean of N runs; 0 repeats for ever", VALUE(runs), .max = RUNS_MAX },
	{ 'D', "delay", "MS", "start counting after this long", VALUE(delay_ms), .max = MS_MAX },
	{ 0, "timeout", "MS", "stop after this long", VALUE(timeout_ms), .min = 1, .max = MS_MAX },
	{ 'I', "interval-print", "MS", "print the counts of each interval", VALUE(interval_ms),
	  .min = 1, .max = MS_MAX },
	{ 0, "interval-count", "N", "stop after N intervals", VALUE(interval_count),
	  .min = 1, .max = INT_MAX },
	{ 0, "summary", NULL, "with -I, end with the totals", VALUE(summary) },
	{ 'x', "field-separator", "SEP", "print columns for a program", .apply = set_separator },
	{ 'j', "json-output", NULL, "print pmtop's JSON summary line", .same_as = "json" },
	{ 'B', "big-num", NULL, "separate thousands, whatever the locale", VALUE(big_numbers) },
	{ 0, "no-big-num", NULL, "never separate them", VALUE(plain_numbers) },
	{ 'o', "output", "FILE", "print to FILE, not to standard error", .same_as = "output" },
	{ 0, "append", NULL, "add to that file", VALUE(appends) },
	{ 0, "log-fd", "N", "print to this descriptor", VALUE(descriptor), .min = 1, .max = INT_MAX },
	{ 0, "tables", "DIR", "take vendor events and metrics from here", .same_as = "tables" },
	{ 0, "config", "FILE", "read this instead of the usual pmtop.conf", .same_as = "config" },
	{ 'h', "help", NULL, "show this help", .same_as = "help" },
};
/* clang-format on */

void stat_options_print_help(FILE *file)
{
	fputs("Usage: pmtop stat [OPTION...] [--] [COMMAND [ARG...]]\n"
	      "Counts as perf stat does, and reports on standard error.\n\n",
	      file);
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++)
		options_print_flag(file, flag->letter, flag->name, flag->argument, flag->help);
	fputs("\nThe manual is pmtop-stat(1).\n", file);
}

static bool apply(void *context, size_t index, const char *text, struct error *error)
{
	struct options *options = context;
	const struct flag *flag = &flags[index];

	if (flag->same_as)
		return options_apply(options, flag->same_as, text, error);
	if (flag->apply)
		return flag->apply(options, text, error);

	options_note_flag(options, flag->name, text);

	void *value = (char *)options + flag->offset;
	uint64_t *number = value;

	if (!flag->argument)
		return *(bool *)value = true;
	return (number_parse_unsigned(text, number) && *number >= flag->min &&
		*number <= flag->max) ||
	       error_usage(
		       error, "'%s' is no value for --%s; give a whole number%s from %llu to %llu",
		       text, flag->name, text_equal(flag->argument, "MS") ? " of milliseconds" : "",
		       (unsigned long long)flag->min, (unsigned long long)flag->max);
}

static bool refuse(UNUSED void *context, const char *flag, bool lacks_value, struct error *error)
{
	const char *equivalent = perf_flag_equivalent(flag);

	if (lacks_value)
		return error_usage(error, "%s needs a value; see: pmtop stat --help", flag);
	if (equivalent)
		return error_usage(error, "stat has no %s; %s%s", flag,
				   strstr(equivalent, "pmtop") ? "" : "in plain pmtop, ",
				   equivalent);
	return error_usage(error, "stat has no %s; see: pmtop stat --help", flag);
}

static bool read_flags(struct options *options, int argc, char **argv, struct error *error)
{
	struct flag_name names[ARRAY_SIZE(flags) + 1];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		names[count++] = (struct flag_name){ flags[i].name, flags[i].letter,
						     flags[i].argument != NULL, i };
		/* Its name in plain pmtop, which perf's users write too. */
		if (flags[i].letter == 'j')
			names[count++] = (struct flag_name){ "json", 'j', false, i };
	}

	int end = flags_read(&(struct flag_reader){ names, count, true, apply, refuse, options },
			     argc, argv, error);

	options->command = end >= 0 && end < argc ? argv + end : NULL;
	return end >= 0;
}

/* perf counts stalls by default where the PMU names them. */
static void add_stalls(char *list, size_t size)
{
	static const char *const stalls[] = { "stalled-cycles-frontend", "stalled-cycles-backend" };
	char text[64];

	for (size_t i = 0; i < ARRAY_SIZE(stalls); i++)
		if (pmu_read("cpu", "events", stalls[i], text, sizeof(text)))
			text_append(list, size, ",%s", stalls[i]);
}

static void add_default_events(struct options *options)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
		 "iTLB-loads,iTLB-load-misses"),
		"L1-dcache-prefetches,L1-dcache-prefetch-misses"
	};
	struct strings *events = &options->events;
	char list[256];

	snprintf(list, sizeof(list), "%s,context-switches,cpu-migrations,page-faults,cycles",
		 options->all_cpus ? "cpu-clock" : "task-clock");
	add_stalls(list, sizeof(list));
	text_append(list, sizeof(list), ",instructions,branches,branch-misses");
	if (options->stat.no_events)
		APPEND(events->items, events->count, "duration_time");
	else if (!events->count && !options->metric_names.count)
		APPEND(events->items, events->count, keep(options, xstrdup(list)));
	for (size_t i = 0; i < MIN(options->stat.detail, ARRAY_SIZE(details)); i++)
		APPEND(events->items, events->count, details[i]);
}

static bool check_combination(const struct options *options, struct error *error)
{
	const struct stat_options *stat = &options->stat;
	bool tasks = options->pids.count || options->tids.count;
	const struct option_rule rules[] = {
		{ tasks && options->all_cpus,
		  "-p and -t count tasks, and -a and -C whole CPUs; give one kind" },
		{ (stat->by_cpu || stat->cgroups.count) && !options->all_cpus,
		  "-A and -G count whole CPUs; add -a" },
		{ stat->runs != 1 && !options->command,
		  "-r needs a command to repeat; add one, such as: sleep 1" },
		{ stat->interval_count && !stat->interval_ms,
		  "--interval-count needs intervals; add -I" },
		{ stat->timeout_ms && stat->interval_ms,
		  "--timeout and -I exclude each other; use --interval-count" },
		{ stat->separator && options->format != &format_text,
		  "-x and -j exclude each other; give one of them" },
		{ stat->descriptor && options->output_path,
		  "-o and --log-fd exclude each other; give one of them" },
		{ stat->no_events && (options->events.count || options->metric_names.count ||
				      options->metrics.count || stat->detail),
		  "-n counts nothing; drop it, or drop -e, -d and the metrics" },
	};

	return options_check_rules(rules, ARRAY_SIZE(rules), error);
}

bool stat_options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	struct stat_options *stat = &options->stat;

	*stat = (struct stat_options){ .runs = 1 };
	if (!read_flags(options, argc - 1, argv + 1, error))
		return false;
	options_apply_implications(options);
	options->batch = true;
	options->all_cpus |= !options->command && !options->pids.count && !options->tids.count;
	if (!check_combination(options, error))
		return false;
	if (options->all_cpus && !options->cpus.count)
		options->cpus = cpu_list_online();
	options->settings->user_only = stat->user_only;
	options->settings->sticky = false;
	add_default_events(options);
	return true;
}
