/* The command line. One table drives both parsing and --help. */
#ifndef PMTOP_CLI_OPTIONS_H
#define PMTOP_CLI_OPTIONS_H

#include "pmtop/model/settings.h"
#include "pmtop/output/output.h"
#include "pmtop/store/recorder.h"

struct strings {
	const char **items;
	size_t count;
};

struct options {
	struct settings *settings; /* flags are laid over these */
	bool help, version;
	bool batch, idle;
	bool set_given, by_given, sort_given, reverse_given;
	bool all_cpus, profile;
	const char *cgroup_given;
	char cgroup[4096]; /* as a path in its hierarchy */
	struct profile_rate rate;
	uint64_t iterations; /* 0 for no limit */
	const struct format *format;
	const char *output_path, *config_path;
	struct recorder_options record; /* its path is NULL without -w */
	const char *read_path, *from;
	struct strings events, metrics;
	pid_t *pids;
	struct strings words; /* a subcommand and its arguments */
	char **command;	      /* what follows --, or NULL */
};

/* options->settings must be set. `command` is filled in even on failure. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_free(struct options *options);

void options_print_help(FILE *file);

#endif
