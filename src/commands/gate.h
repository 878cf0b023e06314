/* --fail-above NAME=PERCENT: how much more than the baseline a command may take of a measure. */
#ifndef PMTOP_COMMANDS_GATE_H
#define PMTOP_COMMANDS_GATE_H

#include "commands/flags/options.h"
#include "pmtop/view/compare/comparison.h"

/* Before the runs: whether each limit is well formed, and names a measure. */
bool gate_check_limits(const struct comparison *comparison, const struct strings *limits,
		       struct error *error);

/* After them. Fails with ERROR_LIMIT past a limit, and as usual if its measure has no ratio. */
bool gate_passes(const struct comparison *comparison, const struct strings *limits,
		 struct error *error);

#endif
