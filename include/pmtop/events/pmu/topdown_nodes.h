/* Makes the top-down tree: two levels from the built-in sets, and the rest from the vendor's
 * tables. */
#ifndef PMTOP_EVENTS_PMU_TOPDOWN_NODES_H
#define PMTOP_EVENTS_PMU_TOPDOWN_NODES_H

#include "pmtop/events/setlist.h"
#include "pmtop/events/topdown_tree.h"

struct topdown_tree topdown_nodes_find(const struct setlist *sets);

#endif
