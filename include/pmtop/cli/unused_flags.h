/* Flags that are valid, but change nothing in the kind of run that the others ask for. */
#ifndef PMTOP_CLI_UNUSED_FLAGS_H
#define PMTOP_CLI_UNUSED_FLAGS_H

#include "pmtop/cli/options.h"

/* Warns of each. A replay can be of a profile without --profile. */
void unused_flags_warn(const struct options *options, bool of_profile);

void unused_flags_warn_stat(const struct options *options);

#endif
