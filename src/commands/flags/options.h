/* The command line. Its flags and --help come from the table of settings and one of its own. */
#ifndef PMTOP_COMMANDS_FLAGS_OPTIONS_H
#define PMTOP_COMMANDS_FLAGS_OPTIONS_H

#include "pmtop/events/pmu/cpu.h"
#include "pmtop/linux/proc.h"
#include "pmtop/model/settings.h"
#include "pmtop/output/output.h"
#include "pmtop/sources/recording/recorder.h"

#define RUNS_MAX 100000

struct strings {
	const char **items;
	size_t count;
};

/* The flags that only pmtop compare takes. */
struct compare_options {
	uint64_t runs; /* 0 for the default */
	uint64_t warmup;
	bool has_warmup;
	struct strings limits;
};

/* The flags that only pmtop stat takes. */
struct stat_options {
	bool by_cpu, no_inherit, no_events, summary, appends, user_only;
	bool big_numbers, plain_numbers;
	unsigned detail;
	uint64_t runs; /* 0 for ever */
	uint64_t interval_ms, delay_ms, timeout_ms, interval_count;
	uint64_t descriptor;
	const char *separator;
	struct strings cgroups; /* by event, as listed; NULL for none */
	char **owned;		/* text that is freed with the options */
	size_t owned_count;
};

struct options {
	struct settings *settings; /* flags override these */
	bool help, version;
	uint64_t given; /* a bit for each row of the table of settings whose flag was given */
	bool batch, total;
	bool in_one_interval; /* a command has no use for refreshes */
	bool all_cpus, profile, call_graph, off_cpu, lines, assembly, no_inline, syscalls;
	const char *cgroup_given;
	char cgroup[4096]; /* as a path in its hierarchy */
	struct profile_rate rate;
	uint64_t iterations;  /* 0 for no limit */
	uint64_t duration_ns; /* likewise */
	const struct format *format;
	const char *output_path, *config_path;
	struct recorder_options record; /* its path is NULL without -w */
	const char *read_path, *from, *to;
	struct strings events, metrics, metric_names;
	struct strings event_filters; /* by -e, up to the last that has one; NULL for the others */
	struct compare_options compare;
	struct stat_options stat;
	struct pids pids, tids; /* live, -t adds its threads' processes to the first */
	struct cpu_list cpus;
	struct strings flags;  /* the long names of those given */
	struct strings values; /* by flag */
	struct strings words;  /* a subcommand and its arguments */
	char **command;	       /* what follows --, or NULL */
};

/* options->settings must be set. `command` is filled in even on failure. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_free(struct options *options);

/* For another parser: applies a flag by its long name, and after the last what they imply. */
bool options_apply(struct options *options, const char *flag, const char *argument,
		   struct error *error);
void options_apply_implications(struct options *options);

/* Adds one of that parser's own flags to those that were given. */
void options_note_flag(struct options *options, const char *flag, const char *value);

/* Where a long name first is among the flags that were given; or NO_INDEX. */
size_t options_find_flag(const struct options *options, const char *flag);

/* Whether a flag set this member of struct settings, rather than the configuration or a default. */
#define OPTIONS_GAVE(options, member) options_gave(options, offsetof(struct settings, member))
bool options_gave(const struct options *options, size_t offset);

/* The enum help_section of one of plain pmtop's flags, by its long name. */
unsigned options_section_of(const char *flag);

/* Flags that are refused together. */
struct option_rule {
	bool wrong;
	const char *text;
};

/* Fails with the first that is wrong. */
bool options_check_rules(const struct option_rule *rules, size_t count, struct error *error);

/* The flags, by section. */
void options_print_help(FILE *file);

/* A line of help. `letter` may be 0, and `argument` NULL. */
void options_print_flag(FILE *file, char letter, const char *name, const char *argument,
			const char *help);

bool options_prints_to_stdout(const struct options *options);

#endif
