/*
 * The notes about the whole machine. Each is shown in full for a while, and from then on only by
 * its first words. Zero-initialize the struct.
 */
#ifndef PMTOP_TUI_WIDGETS_NOTICES_H
#define PMTOP_TUI_WIDGETS_NOTICES_H

#include "pmtop/view/table/table.h"

#define NOTICES_MAX 16

struct notices {
	struct notice {
		char key[64];	   /* its first words, without the numbers that change */
		uint64_t first_ns; /* the time of the frame that it first came with */
	} seen[NOTICES_MAX];
	size_t count;
};

/* Draws from `line`, which it always takes. Returns the first free line. */
int notices_draw(struct notices *self, const struct table *table, int line);

#endif
