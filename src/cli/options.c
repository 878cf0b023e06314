#include "pmtop/cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/sys/procinfo.h"

/* Options without a letter. */
enum {
	OPTION_BY = 256,
	OPTION_FILTER,
	OPTION_IDLE,
	OPTION_STICKY,
	OPTION_REVERSE,
	OPTION_FORMAT,
	OPTION_CONFIG,
	OPTION_PROFILE,
	OPTION_PERIOD,
	OPTION_APPEND,
	OPTION_MAX_SIZE,
	OPTION_KEEP,
	OPTION_FROM
};

static const struct flag {
	int code;
	const char *name, *argument, *help;
} flags[] = {
	{ 0, NULL, NULL, "What to count" },
	{ 'S', "set", "SET", "start in this event set" },
	{ 'e', "events", "EVENT,...", "count these events, in perf's syntax; may repeat" },
	{ 'm', "metric", "NAME=FORMULA", "add a column; may repeat" },
	{ OPTION_CONFIG, "config", "FILE", "read this instead of the usual pmtop.conf files" },
	{ 'a', "all-cpus", NULL, "count the whole machine, every task however short" },
	{ 'd', "delay", "SECONDS", "refresh interval, 0.05 to 3600; default 1" },
	{ 'I', "interval-ms", "MS", "the same in milliseconds" },
	{ 'n', "iterations", "N", "stop after N refreshes" },
	{ 0, NULL, NULL, "Which rows" },
	{ 'p', "pid", "PID,...", "only these processes" },
	{ 'u', "user", "USER", "only this user's processes" },
	{ 'G', "cgroup", "CGROUP", "only this cgroup and those below it" },
	{ OPTION_FILTER, "filter", "TEXT", "only names that contain TEXT" },
	{ OPTION_BY, "by", "KIND", "process, thread, tree, command, user, cgroup or cpu" },
	{ 'H', "threads", NULL, "the same as --by thread" },
	{ OPTION_IDLE, "idle", NULL, "also print the rows that did not run" },
	{ OPTION_STICKY, "sticky", NULL, "keep exited rows" },
	{ 'c', "command-line", NULL, "show full command lines" },
	{ 's', "sort", "COLUMN", "sort by a column, an event or a metric" },
	{ OPTION_REVERSE, "reverse", NULL, "reverse the order" },
	{ 0, NULL, NULL, "Profiling" },
	{ OPTION_PROFILE, "profile", NULL, "sample -p or COMMAND, and print its functions" },
	{ 'F', "frequency", "HZ", "samples a second of CPU time; default 997" },
	{ OPTION_PERIOD, "period", "N", "instead, one sample every N events" },
	{ 0, NULL, NULL, "Recording" },
	{ 'w', "write", "FILE", "record to a new file" },
	{ OPTION_APPEND, "append", NULL, "continue the recording if it exists" },
	{ OPTION_MAX_SIZE, "max-size", "SIZE", "start a new file at this size, such as 500M" },
	{ OPTION_KEEP, "keep", "N", "full files to keep, as FILE.1 and on; default 1" },
	{ 'r', "read", "FILE", "replay a recording" },
	{ OPTION_FROM, "from", "TIME", "start at 03:00, +5m or 50%" },
	{ 0, NULL, NULL, "Output" },
	{ 'b', "batch", NULL, "print instead of drawing" },
	{ OPTION_FORMAT, "format", "FORMAT", "table, csv, json or prometheus" },
	{ 'j', "json", NULL, "the same as --format json" },
	{ 'o', "output", "FILE", "print to FILE" },
	{ 'h', "help", NULL, "show this help" },
	{ 'V', "version", NULL, "show the version" },
};

void options_print_help(FILE *file)
{
	fputs("Usage: pmtop [OPTION...]                      watch every process you may watch\n"
	      "       pmtop [OPTION...] -- COMMAND [ARG...]  run COMMAND and count it\n"
	      "       pmtop list events|sets|columns [TEXT]  what this machine offers\n"
	      "       pmtop explain [-j] EVENT               how EVENT encodes, and if it opens\n"
	      "       pmtop doctor [-p PID]                  what works here, and how to fix it\n",
	      file);
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		char letter[] = { '-', (char)flag->code, ',', '\0' }, usage[64];

		if (!flag->name) {
			fprintf(file, "\n%s:\n", flag->help);
			continue;
		}
		snprintf(usage, sizeof(usage), "%3s --%s %s", flag->code < OPTION_BY ? letter : "",
			 flag->name, flag->argument ? flag->argument : "");
		fprintf(file, "  %-26s %s\n", usage, flag->help);
	}
	fputs("\nOn the screen, ? lists the keys. The manual is pmtop(1).\n", file);
}

static bool parse_count(const char *text, uint64_t limit, const char *what, uint64_t *count,
			struct error *error)
{
	return (number_parse_unsigned(text, count) && *count && *count <= limit) ||
	       error_usage(error, "'%s' is no %s; give a whole number from 1 to %llu", text, what,
			   (unsigned long long)limit);
}

static bool parse_pids(struct options *options, const char *list, struct error *error)
{
	struct selection *selection = &options->settings->selection;
	char *copy = xstrdup(list), *rest = copy;
	bool valid = true;

	while (valid && rest) {
		uint64_t pid;

		valid = parse_count(text_trim(strsep(&rest, ",")), INT_MAX / 8, "PID", &pid, error);
		if (valid && !selection_names(selection, (pid_t)pid))
			APPEND(options->pids, selection->pid_count, (pid_t)pid);
		selection->pids = options->pids;
	}
	free(copy);
	return valid;
}

static bool store_text(char *out, size_t size, const char *text, struct error *error)
{
	text_copy(out, size, text);
	return strlen(text) < size ||
	       error_usage(error, "'%.20s...' is over %zu bytes long; shorten it", text, size - 1);
}

static bool apply_setting(struct options *options, int code, const char *value, struct error *error)
{
	struct settings *settings = options->settings;

	switch (code) {
	case 'S':
		options->set_given = true;
		return store_text(settings->set, sizeof(settings->set), value, error);
	case 's':
		options->sort_given = true;
		settings->reverse = options->reverse_given;
		return store_text(settings->sort, sizeof(settings->sort), value, error);
	case OPTION_FILTER:
		return store_text(settings->selection.text, sizeof(settings->selection.text), value,
				  error);
	case 'd':
	case 'I':
		return settings_parse_interval(value, code == 'd' ? NS_PER_S : NS_PER_MS,
					       &settings->interval_ns, error);
	case 'H':
	case OPTION_BY:
		options->by_given = true;
		return settings_parse_by(code == 'H' ? "thread" : value, &settings->by, error);
	case 'p':
		return parse_pids(options, value, error);
	case 'u':
		settings->selection.by_user = true;
		return procinfo_find_user(value, &settings->selection.uid) ||
		       error_usage(error, "no user is called '%s'; give a name or a number", value);
	default:
		settings->selection.cmdline |= code == 'c';
		settings->sticky |= code == OPTION_STICKY;
		options->reverse_given |= code == OPTION_REVERSE;
		settings->reverse |= options->reverse_given;
		return true;
	}
}

static bool parse_size(const char *text, uint64_t *size, struct error *error)
{
	static const char units[] = "KMGT";
	char *end;
	double value = strtod(text, &end);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

	value *= (double)(UINT64_C(1) << (unit ? 10 * (unit - units + 1) : 0));
	if (!(value >= 4096 && value < 1e18) || end[unit != NULL])
		return error_usage(error, "'%s' is no size; give 4K or more, with K, M, G or T",
				   text);
	*size = (uint64_t)value;
	return true;
}

static bool apply_recording(struct options *options, int code, const char *value,
			    struct error *error)
{
	uint64_t keep;

	switch (code) {
	case 'w':
		options->record.path = value;
		return true;
	case OPTION_APPEND:
		options->record.append = true;
		return true;
	case OPTION_MAX_SIZE:
		return parse_size(value, &options->record.max_size, error);
	case OPTION_KEEP:
		if (!parse_count(value, 1000, "number of files", &keep, error))
			return false;
		options->record.keep = (unsigned)keep;
		return true;
	case 'r':
		options->read_path = value;
		return true;
	case OPTION_FROM:
		options->from = value;
		return true;
	default:
		return apply_setting(options, code, value, error);
	}
}

static bool apply(struct options *options, int code, const char *value, struct error *error)
{
	options->batch |= code == 'b' || code == 'j' || code == 'o' || code == OPTION_FORMAT;
	options->help |= code == 'h';
	options->version |= code == 'V';
	options->idle |= code == OPTION_IDLE;
	switch (code) {
	case 1:
		APPEND(options->words.items, options->words.count, value);
		return true;
	case 'e':
		APPEND(options->events.items, options->events.count, value);
		return true;
	case 'm':
		APPEND(options->metrics.items, options->metrics.count, value);
		return true;
	case OPTION_CONFIG:
		options->config_path = value;
		return true;
	case OPTION_PROFILE:
		options->profile = options->batch = true;
		return true;
	case 'F':
		return parse_count(value, 1000000, "frequency", &options->rate.frequency, error);
	case OPTION_PERIOD:
		return parse_count(value, UINT64_C(1) << 40, "period", &options->rate.period,
				   error);
	case 'a':
		options->all_cpus = true;
		return true;
	case 'G':
		options->cgroup_given = value;
		return true;
	case 'n':
		return parse_count(value, INT64_MAX, "number of refreshes", &options->iterations,
				   error);
	case 'j':
	case OPTION_FORMAT:
		options->format = output_find_format(code == 'j' ? "json" : value, error);
		return options->format;
	case 'o':
		options->output_path = value;
		return true;
	default:
		return apply_recording(options, code, value, error);
	}
}

static bool refuse(const struct options *options, int code, const char *word, struct error *error)
{
	char letter[] = { '-', (char)optopt, '\0' };

	if (code == ':')
		return error_usage(error, "%s needs a value; see: pmtop --help", word);
	return error_usage(error, "%s is not a valid option; %s",
			   text_starts(word, "--") || !optopt ? word : letter,
			   options->words.count && !options->command
				   ? "a command to run goes after --"
				   : "see: pmtop --help");
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	struct option longs[ARRAY_SIZE(flags) + 1] = { 0 }, *next = longs;
	char letters[2 * ARRAY_SIZE(flags) + 3] = "-:";

	for (int i = 1; i < argc; i++) {
		if (text_equal(argv[i], "--")) {
			options->command = argv + i + 1;
			argc = i;
		}
	}
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		if (flag->name)
			*next++ = (struct option){ flag->name,
						   flag->argument ? required_argument : no_argument,
						   NULL, flag->code };
		if (flag->name && flag->code < OPTION_BY)
			text_append(letters, sizeof(letters), "%c%s", flag->code,
				    flag->argument ? ":" : "");
	}
	options->format = &format_text;
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;)
		if (code == '?' || code == ':' ? !refuse(options, code, argv[optind - 1], error)
					       : !apply(options, code, optarg ? optarg : "", error))
			return false;
	if (options->command && !*options->command) {
		options->command = NULL;
		return error_usage(error, "no command follows --; name one, or drop the --");
	}
	return true;
}

void options_free(struct options *options)
{
	free(options->events.items);
	free(options->metrics.items);
	free(options->words.items);
	free(options->pids);
}
