/* Flags that are valid, but change nothing in the kind of run that the others ask for. */
#ifndef PMTOP_COMMANDS_FLAGS_UNUSED_FLAGS_H
#define PMTOP_COMMANDS_FLAGS_UNUSED_FLAGS_H

#include "commands/flags/options.h"

#define FLAGS_UNUSED_IN_EXCERPT                                                                    \
	"sort,reverse,idle,sticky,command-line,delay,interval-ms,profile,call-graph,frequency,"    \
	"period,tables"

/* Warns of each. A replay can be of a profile without --profile. */
void unused_flags_warn(const struct options *options, bool of_profile);

void unused_flags_warn_stat(const struct options *options);

#endif
