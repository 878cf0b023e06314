#include "commands/flags/unused_flags.h"

#include "pmtop/base/text.h"

struct unused {
	bool applies;
	const char *subject; /* of the warning */
	const char *flags;   /* long names, with commas between them */
};

/* Each flag is named once, for the first rule that has it. */
static void warn(const struct options *options, const struct unused *rules, size_t count)
{
	const struct strings *flags = &options->flags;

	for (size_t i = 0; i < flags->count; i++) {
		const struct unused *rule = rules;

		while (rule < rules + count &&
		       !(rule->applies && text_lists(rule->flags, flags->items[i])))
			rule++;
		if (rule < rules + count && options_find_flag(options, flags->items[i]) == i)
			error_warn("%s has no use for --%s; drop it", rule->subject,
				   flags->items[i]);
	}
}

void unused_flags_warn(const struct options *options, bool of_profile)
{
	const struct settings *settings = options->settings;
	bool replay = options->read_path;
	bool printed = options->batch, profile = of_profile && printed;
	const struct unused rules[] = {
		{ replay && options->record.path, "an excerpt", FLAGS_UNUSED_IN_EXCERPT },
		{ replay, "a replay", "frequency,period,tables" },
		{ replay && printed, "a printed replay", "delay,interval-ms" },
		{ printed && !of_profile, "a run without --profile", "frequency,period" },
		{ profile, "a profile", "idle,sticky,total" },
		{ profile && settings->by != BY_COMMAND && settings->by != BY_THREAD,
		  "a profile, which is by function, command or thread,", "by,threads" },
		{ profile && !*settings->selection.text, "a profile without --filter",
		  "command-line" },
		{ profile && !options->record.path && !options->iterations,
		  "a profile without -n or -w", "delay,interval-ms" },
		{ !options->format->interval, "a format of stacks", "reverse" },
	};

	warn(options, rules, ARRAY_SIZE(rules));
}

void unused_flags_warn_stat(const struct options *options)
{
	const struct stat_options *stat = &options->stat;
	const struct unused rules[] = {
		{ options_prints_to_stdout(options), "stat without -o FILE", "append" },
		{ options->all_cpus, "stat on whole CPUs", "no-inherit" },
		{ stat->separator || options->format == &format_json, "stat with -x or -j",
		  "big-num" },
		{ stat->plain_numbers, "stat with --no-big-num", "big-num" },
		{ stat->no_events, "stat with -n", "all-user" },
	};

	warn(options, rules, ARRAY_SIZE(rules));
}
