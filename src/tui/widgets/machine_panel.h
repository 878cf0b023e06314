/*
 * The part of the header with the machine's CPUs, memory and pressure, and a graph of one figure.
 */
#ifndef PMTOP_TUI_WIDGETS_MACHINE_PANEL_H
#define PMTOP_TUI_WIDGETS_MACHINE_PANEL_H

#include "tui/state.h"

/* Whether the terminal has room for it, and the interval has what it shows. */
bool machine_panel_fits(const struct tui *tui);

/* Draws from `line`. Returns the first free line. */
int machine_panel_draw(const struct tui *tui, int line);

/* Draws its line about pressure, at the current place. */
void machine_panel_draw_pressure(const struct frame *frame, const struct pressure *pressure);

#endif
