/* Unwind rules for Go's code, from the size of its frame at each address. */
#ifndef PMTOP_SYMBOLS_RUNTIMES_GO_RULES_H
#define PMTOP_SYMBOLS_RUNTIMES_GO_RULES_H

#include "pmtop/symbols/cfi.h"
#include "symbols/runtimes/go_table.h"

/* `name` is that of the function there. `table` may be NULL. */
struct unwind_rule go_rule(const struct go_table *table, uint64_t address, const char *name);

#endif
