/* The command line. Its flags and --help come from the table of settings and one of its own. */
#ifndef PMTOP_CLI_OPTIONS_H
#define PMTOP_CLI_OPTIONS_H

#include "pmtop/model/settings.h"
#include "pmtop/output/output.h"
#include "pmtop/pmu/cpu.h"
#include "pmtop/store/recorder.h"
#include "pmtop/sys/proc.h"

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

struct options {
	struct settings *settings; /* flags override these */
	bool help, version;
	uint64_t given; /* a bit for each row of the table of settings whose flag was given */
	bool batch, total;
	bool all_cpus, profile, call_graph, off_cpu, lines;
	const char *cgroup_given;
	char cgroup[4096]; /* as a path in its hierarchy */
	struct profile_rate rate;
	uint64_t iterations; /* 0 for no limit */
	const struct format *format;
	const char *output_path, *config_path;
	struct recorder_options record; /* its path is NULL without -w */
	const char *read_path, *from, *to;
	struct strings events, metrics, metric_names;
	struct strings event_filters; /* by -e, up to the last that has one; NULL for the others */
	struct compare_options compare;
	struct pids pids, tids; /* live, -t adds its threads' processes to the first */
	struct cpu_list cpus;
	struct strings flags; /* the long names of those given */
	struct strings words; /* a subcommand and its arguments */
	char **command;	      /* what follows --, or NULL */
};

/* options->settings must be set. `command` is filled in even on failure. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_free(struct options *options);

/* Whether a flag set this member of struct settings, rather than the configuration or a default. */
#define OPTIONS_GAVE(options, member) options_gave(options, offsetof(struct settings, member))
bool options_gave(const struct options *options, size_t offset);

/* For a subcommand: refuses the flags whose long names are not among these words. */
bool options_check_only(const struct options *options, const char *allowed, struct error *error);

void options_print_help(FILE *file);

#endif
