/* What to tell someone who gives plain pmtop a flag or a subcommand of perf. */
#ifndef PMTOP_COMMANDS_FLAGS_PERF_FLAGS_H
#define PMTOP_COMMANDS_FLAGS_PERF_FLAGS_H

/* The remedy for a flag such as -x or --repeat=3, or a word such as record; or NULL. */
const char *perf_flag_equivalent(const char *word);

#endif
