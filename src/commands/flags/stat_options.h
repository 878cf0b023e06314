/* The command line of pmtop stat, which is that of perf stat. */
#ifndef PMTOP_COMMANDS_FLAGS_STAT_OPTIONS_H
#define PMTOP_COMMANDS_FLAGS_STAT_OPTIONS_H

#include "commands/flags/options.h"

/* Like options_parse(). argv[1] is the word "stat". */
bool stat_options_parse(struct options *options, int argc, char **argv, struct error *error);
void stat_options_print_help(FILE *file);

#endif
