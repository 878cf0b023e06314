#include "commands/flags/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "commands/flags/flags.h"
#include "commands/flags/perf_flags.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/quantity.h"
#include "pmtop/base/text.h"
#include "pmtop/model/setting.h"

static bool parse_count(const char *text, uint64_t min, uint64_t max, const char *what,
			uint64_t *count, struct error *error)
{
	return (number_parse_unsigned(text, count) && *count >= min && *count <= max) ||
	       error_usage(error, "'%s' is no %s; give a whole number from %" PRIu64 " to %" PRIu64,
			   text, what, min, max);
}

static bool parse_iterations(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	return parse_count(text, 1, INT64_MAX, "number of refreshes", value, error);
}

static bool parse_duration(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	double ns;

	if (!quantity_parse_duration(text, NS_PER_S, &ns) || ns < 1e7 || ns >= 1e18)
		return error_usage(
			error, "'%s' is no duration%s; give 0.01 seconds or more, as 30, 1.5 or 5m",
			text, quantity_remark(text));
	*(uint64_t *)value = (uint64_t)ns;
	return true;
}

static bool parse_frequency(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	return parse_count(text, 1, 1000000, "frequency", value, error);
}

static bool parse_period(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	return parse_count(text, 1, UINT64_C(1) << 40, "period", value, error);
}

static bool parse_runs(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	return parse_count(text, 2, RUNS_MAX, "number of runs", value, error);
}

static bool parse_warmup(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	struct compare_options *compare = value;

	compare->has_warmup = true;
	return parse_count(text, 0, RUNS_MAX, "number of runs", &compare->warmup, error);
}

static bool parse_keep(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	uint64_t count;

	if (!parse_count(text, 1, 1000, "number of files", &count, error))
		return false;
	*(unsigned *)value = (unsigned)count;
	return true;
}

static bool parse_size(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	double bytes;

	if (!quantity_parse_size(text, &bytes) || bytes < 4000 || bytes >= 1e18)
		return error_usage(error,
				   "'%s' is no size%s; give 4K or more, as 500M, 500MiB or 2GB",
				   text, quantity_remark(text));
	*(uint64_t *)value = (uint64_t)bytes;
	return true;
}

/* pidof separates ids with spaces, and pgrep with newlines. */
static bool parse_ids(struct pids *pids, const char *text, const char *what, struct error *error)
{
	static const char separators[] = ", \t\r\n";
	AUTO_FREE char *copy = xstrdup(text);
	char *rest;
	const char *word = strtok_r(copy, separators, &rest);
	bool valid = word || error_usage(error,
					 "-%c was given no %s; if it came from pidof or pgrep, "
					 "check that the process is running",
					 tolower(*what), what);

	for (; valid && word; word = strtok_r(NULL, separators, &rest)) {
		struct selection given = { .pids = pids->items, .pid_count = pids->count };
		uint64_t pid;

		valid = parse_count(word, 1, INT_MAX / 8, what, &pid, error);
		if (valid && !selection_names(&given, (pid_t)pid))
			APPEND(pids->items, pids->count, (pid_t)pid);
	}
	return valid;
}

static bool parse_pids(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	return parse_ids(value, text, "PID", error);
}

static bool parse_tids(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	return parse_ids(value, text, "TID", error);
}

static bool parse_cpus(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	return cpu_list_choose(value, text, error);
}

static bool parse_format(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	const struct format **format = value;

	*format = output_find_format(text, error);
	return *format;
}

static bool keep_text(void *value, UNUSED size_t size, const char *text, UNUSED struct error *error)
{
	*(const char **)value = text;
	return true;
}

static bool add_text(void *value, UNUSED size_t size, const char *text, UNUSED struct error *error)
{
	struct strings *list = value;

	APPEND(list->items, list->count, text);
	return true;
}

static bool add_event_filter(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	struct options *options = value;
	struct strings *filters = &options->event_filters;

	if (filters->count == options->events.count)
		return error_usage(
			error,
			"each --event-filter follows its own -e; to join two filters, use &&");
	while (filters->count + 1 < options->events.count)
		APPEND(filters->items, filters->count, NULL);
	return add_text(filters, 0, text, error);
}

#define VALUE(member) .offset = offsetof(struct options, member)

/* The flags that hold for one run only. The others are in the table of settings. */
/* clang-format off */
static const struct setting run_flags[] = {
	{ VALUE(events), .parse = add_text, .flag = "events", 'e', "EVENT,...",
	  .flag_help = "count these events, in perf's syntax; may repeat", HELP_COUNTING },
	{ .parse = add_event_filter, .flag = "event-filter", .argument = "EXPR",
	  .flag_help = "a filter, such as fd==1, for the -e before it", HELP_COUNTING },
	{ VALUE(metrics), .parse = add_text, .flag = "metric", 'm', "NAME=FORMULA",
	  .flag_help = "add a column; may repeat", HELP_COUNTING },
	{ VALUE(metric_names), .parse = add_text, .flag = "metrics", 'M', "NAME,...",
	  .flag_help = "add built-in or vendor metrics, or groups of them", HELP_COUNTING },
	{ VALUE(config_path), .parse = keep_text, .flag = "config", .argument = "FILE",
	  .flag_help = "read this instead of the usual pmtop.conf files", HELP_COUNTING },
	{ VALUE(all_cpus), .flag = "all-cpus", 'a',
	  .flag_help = "count the whole machine, every task however short", HELP_COUNTING },
	{ VALUE(cpus), .parse = parse_cpus, .flag = "cpu", 'C', "LIST",
	  .flag_help = "like -a, but only these CPUs, such as 0-3,8", HELP_COUNTING },
	{ VALUE(iterations), .parse = parse_iterations, .flag = "iterations", 'n', "N",
	  .flag_help = "stop after N refreshes", HELP_COUNTING },
	{ VALUE(duration_ns), .parse = parse_duration, .flag = "duration", .argument = "TIME",
	  .flag_help = "stop after this long, such as 30, 1.5 or 5m", HELP_COUNTING },
	{ VALUE(syscalls), .flag = "syscalls",
	  .flag_help = "each row's system calls: count, errors and time", HELP_COUNTING },

	{ VALUE(pids), .parse = parse_pids, .flag = "pid", 'p', "PID,...",
	  .flag_help = "only these processes", HELP_ROWS },
	{ VALUE(tids), .parse = parse_tids, .flag = "tid", 't', "TID,...",
	  .flag_help = "only these threads", HELP_ROWS },
	{ VALUE(cgroup_given), .parse = keep_text, .flag = "cgroup", 'G', "CGROUP",
	  .flag_help = "only this cgroup and those below it", HELP_ROWS },

	{ VALUE(profile), .flag = "profile",
	  .flag_help = "sample COMMAND, -p, -t, -u, -G, --filter or -a", HELP_PROFILING },
	{ VALUE(call_graph), .flag = "call-graph", 'g',
	  .flag_help = "with call stacks, and inclusive shares", HELP_PROFILING },
	{ VALUE(off_cpu), .flag = "off-cpu",
	  .flag_help = "where threads wait, weighted by the time waited", HELP_PROFILING },
	{ VALUE(lines), .flag = "lines",
	  .flag_help = "with the source lines of each function", HELP_PROFILING },
	{ VALUE(assembly), .flag = "asm",
	  .flag_help = "with the instructions of each function", HELP_PROFILING },
	{ VALUE(no_inline), .flag = "no-inline",
	  .flag_help = "leave inlined functions out of stacks", HELP_PROFILING },
	{ VALUE(rate.frequency), .parse = parse_frequency, .flag = "frequency", 'F', "HZ",
	  .flag_help = "samples a second of CPU time; default 997", HELP_PROFILING },
	{ VALUE(rate.period), .parse = parse_period, .flag = "period", .argument = "N",
	  .flag_help = "instead, one sample every N events", HELP_PROFILING },

	{ VALUE(record.path), .parse = keep_text, .flag = "write", 'w', "FILE",
	  .flag_help = "record to a new file; with -r, cut an excerpt", HELP_RECORDING },
	{ VALUE(record.append), .flag = "append",
	  .flag_help = "continue the recording if it exists", HELP_RECORDING },
	{ VALUE(record.max_size), .parse = parse_size, .flag = "max-size", .argument = "SIZE",
	  .flag_help = "start a new file at this size, such as 500M", HELP_RECORDING },
	{ VALUE(record.keep), .parse = parse_keep, .flag = "keep", .argument = "N",
	  .flag_help = "full files to keep, as FILE.1 and on; default 1", HELP_RECORDING },
	{ VALUE(read_path), .parse = keep_text, .flag = "read", 'r', "FILE",
	  .flag_help = "replay a recording", HELP_RECORDING },
	{ VALUE(from), .parse = keep_text, .flag = "from", .argument = "TIME",
	  .flag_help = "start at 03:00, a date, +5m, -5m or 50%", HELP_RECORDING },
	{ VALUE(to), .parse = keep_text, .flag = "to", .argument = "TIME",
	  .flag_help = "print or copy up to this time", HELP_RECORDING },

	{ VALUE(compare.runs), .parse = parse_runs, .flag = "runs", .argument = "N",
	  .flag_help = "measured runs of each command; default 10", HELP_COMPARING },
	{ VALUE(compare), .parse = parse_warmup, .flag = "warmup", .argument = "N",
	  .flag_help = "runs of each before those; default 1", HELP_COMPARING },
	{ VALUE(compare.limits), .parse = add_text, .flag = "fail-above", .argument = "NAME=PCT",
	  .flag_help = "exit with 3 if NAME grew by more; may repeat", HELP_COMPARING },

	{ VALUE(batch), .flag = "batch", 'b', .flag_help = "print instead of drawing", HELP_OUTPUT },
	{ VALUE(total), .flag = "total",
	  .flag_help = "one table for the whole run, not one a refresh", HELP_OUTPUT },
	{ VALUE(format), .parse = parse_format, .flag = "format", .argument = "FORMAT",
	  .flag_help = "table, csv, json, prometheus, folded or pprof", HELP_OUTPUT },
	{ VALUE(format), .parse = parse_format, .flag = "json", 'j', .implies = "json",
	  .flag_help = "the same as --format json", HELP_OUTPUT },
	{ VALUE(output_path), .parse = keep_text, .flag = "output", 'o', "FILE",
	  .flag_help = "print to FILE", HELP_OUTPUT },
	{ VALUE(help), .flag = "help", 'h', .flag_help = "show this help", HELP_OUTPUT },
	{ VALUE(version), .flag = "version", 'V', .flag_help = "show the version", HELP_OUTPUT },
};
/* clang-format on */

/* The settings and then the run's flags, as one list. NULL past its end. */
static const struct setting *row_at(size_t index)
{
	if (index < settings_count)
		return &settings_table[index];
	index -= settings_count;
	return index < ARRAY_SIZE(run_flags) ? &run_flags[index] : NULL;
}

void options_print_flag(FILE *file, char letter, const char *name, const char *argument,
			const char *help)
{
	char brief[] = { '-', letter, ',', '\0' }, usage[64];

	snprintf(usage, sizeof(usage), "%3s --%s %s", letter ? brief : "", name,
		 argument ? argument : "");
	fprintf(file, "  %-26s %s\n", usage, help);
}

void options_print_help(FILE *file)
{
	static const char *const headings[] = {
		[HELP_COUNTING] = "What to count",	 [HELP_ROWS] = "Which rows",
		[HELP_PROFILING] = "Profiling",		 [HELP_RECORDING] = "Recording",
		[HELP_COMPARING] = "Comparing commands", [HELP_OUTPUT] = "Output",
	};
	const struct setting *row;

	for (enum help_section section = 0; section < ARRAY_SIZE(headings); section++) {
		fprintf(file, "\n%s:\n", headings[section]);
		for (size_t i = 0; (row = row_at(i)); i++)
			if (row->flag && row->section == section)
				options_print_flag(file, row->letter, row->flag, row->argument,
						   row->flag_help);
	}
	fputs("\nOn the screen, ? lists the keys. The manual is pmtop(1).\n", file);
}

bool options_gave(const struct options *options, size_t offset)
{
	for (size_t i = 0; i < settings_count; i++)
		if (options->given >> i & 1 && settings_table[i].offset == offset)
			return true;
	return false;
}

bool options_check_rules(const struct option_rule *rules, size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++)
		if (rules[i].wrong)
			return error_usage(error, "%s", rules[i].text);
	return true;
}

static size_t index_of(const char *flag)
{
	size_t index = 0;

	while (!text_equal(row_at(index)->flag, flag))
		index++;
	return index;
}

unsigned options_section_of(const char *flag)
{
	return row_at(index_of(flag))->section;
}

size_t options_find_flag(const struct options *options, const char *flag)
{
	for (size_t i = 0; i < options->flags.count; i++)
		if (text_equal(options->flags.items[i], flag))
			return i;
	return NO_INDEX;
}

void options_note_flag(struct options *options, const char *flag, const char *value)
{
	APPEND(options->flags.items, options->flags.count, flag);
	APPEND(options->values.items, options->values.count, value);
}

/* A later value overrides an earlier one, but whoever names two targets or files expects both. */
static bool check_repeat(const struct options *options, const char *flag, const char *text,
			 struct error *error)
{
	size_t first = text_lists("user,cgroup,filter,read,write,output,config", flag)
			       ? options_find_flag(options, flag)
			       : NO_INDEX;

	return first == NO_INDEX || text_equal(options->values.items[first], text) ||
	       error_usage(error,
			   "--%s takes one value, and was given '%.200s' and '%.200s'; drop one",
			   flag, options->values.items[first], text);
}

static bool apply(void *context, size_t index, const char *argument, struct error *error)
{
	struct options *options = context;

	if (index == FLAG_WORD)
		return add_text(&options->words, 0, argument, error);

	const struct setting *row = row_at(index);
	const char *text = row->argument ? argument : row->implies ? row->implies : "yes";

	if (!check_repeat(options, row->flag, text, error))
		return false;
	options_note_flag(options, row->flag, text);
	if (index >= settings_count)
		return setting_parse(row, options, text, error);
	options->given |= UINT64_C(1) << index;
	if (setting_parse(row, options->settings, text, error))
		return true;
	/* perf stat's -d takes no value, so the next word was taken for one. */
	if (row->letter == 'd' && !isdigit((unsigned char)*text))
		text_append(error->text, sizeof(error->text), "; %s", perf_flag_equivalent("-d"));
	return false;
}

bool options_apply(struct options *options, const char *flag, const char *argument,
		   struct error *error)
{
	return apply(options, index_of(flag), argument, error);
}

static bool refuse(void *context, const char *flag, bool lacks_value, struct error *error)
{
	const struct options *options = context;
	const char *problem = lacks_value ? "needs a value" : "is not a valid option",
		   *remedy = perf_flag_equivalent(flag);

	if (!remedy)
		remedy = !lacks_value && options->words.count && !options->command
				 ? "a command to run goes after --"
				 : "see: pmtop --help";
	return error_usage(error, "%s %s; %s", flag, problem, remedy);
}

static bool read_flags(struct options *options, int argc, char **argv, struct error *error)
{
	AUTO_FREE struct flag_name *names = NULL;
	const struct setting *row;
	size_t count = 0;

	for (size_t i = 0; (row = row_at(i)); i++) {
		struct flag_name name = { row->flag, row->letter, row->argument != NULL, i };

		if (row->flag)
			APPEND(names, count, name);
		/* perf's name for it. */
		name.name = "event";
		if (row->letter == 'e')
			APPEND(names, count, name);
	}
	return flags_read(&(struct flag_reader){ names, count, false, apply, refuse, options },
			  argc, argv, error) >= 0;
}

void options_apply_implications(struct options *options)
{
	struct settings *settings = options->settings;

	options->batch |= options->format || options->output_path || options->profile ||
			  options->to || options->total ||
			  (options->read_path && (options->lines || options->assembly));
	if (!options->format)
		options->format = &format_text;
	options->call_graph |= options->off_cpu || !options->format->interval ||
			       (options->profile && options->record.path);
	settings->selection.pids = options->pids.items;
	settings->selection.pid_count = options->pids.count;
	settings->selection.tids = options->tids.items;
	settings->selection.tid_count = options->tids.count;
	options->all_cpus |= options->cpus.count > 0;
	if (options->tids.count && !OPTIONS_GAVE(options, by))
		settings->by = BY_THREAD;
	/*
	 * A saved `reverse` goes with the saved sort column, and a saved tree would hide the order.
	 */
	if (OPTIONS_GAVE(options, sort)) {
		settings->reverse = OPTIONS_GAVE(options, reverse);
		settings->forest = false;
	}
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	for (int i = 1; i < argc; i++) {
		if (text_equal(argv[i], "--")) {
			options->command = argv + i + 1;
			argc = i;
		}
	}
	if (!read_flags(options, argc, argv, error))
		return false;
	options_apply_implications(options);
	if (options->command && !*options->command) {
		options->command = NULL;
		return error_usage(error, "no command follows --; name one, or drop the --");
	}
	return true;
}

void options_free(struct options *options)
{
	free(options->events.items);
	free(options->event_filters.items);
	free(options->metrics.items);
	free(options->metric_names.items);
	free(options->compare.limits.items);
	free(options->flags.items);
	free(options->values.items);
	free(options->words.items);
	free(options->pids.items);
	free(options->tids.items);
	free(options->cpus.items);
	free(options->stat.cgroups.items);
	for (size_t i = 0; i < options->stat.owned_count; i++)
		free(options->stat.owned[i]);
	free(options->stat.owned);
}

bool options_prints_to_stdout(const struct options *options)
{
	return !options->output_path || text_equal(options->output_path, "-");
}
