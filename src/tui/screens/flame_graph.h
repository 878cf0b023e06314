/* The screen with a profile's flame graph. The root is at the top, and callees hang below. */
#ifndef PMTOP_TUI_SCREENS_FLAME_GRAPH_H
#define PMTOP_TUI_SCREENS_FLAME_GRAPH_H

#include "tui/screen.h"

/* Opens it over the list of functions. */
void flame_graph_open(struct tui *tui);

#endif
