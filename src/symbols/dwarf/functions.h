/* The functions of a unit, and the calls that were inlined into each. */
#ifndef PMTOP_SYMBOLS_DWARF_FUNCTIONS_H
#define PMTOP_SYMBOLS_DWARF_FUNCTIONS_H

#include "symbols/dwarf/file.h"

struct functions;

struct inlined_call {
	const char *function; /* NULL if its name can't be read */
	uint32_t file, line;  /* of the call; the line is 0 if it has none */
};

/* It keeps only offsets, so the unit may be closed and read again between calls. */
struct functions *functions_read(struct dwarf_unit *unit);
void functions_free(struct functions *self);

/*
 * Gives the calls at an address, from the outermost, as far as there is room. Returns their
 * number. A function's calls are indexed when it is first asked for.
 */
size_t functions_find(struct functions *self, struct dwarf_unit *unit, uint64_t address,
		      struct inlined_call *calls, size_t room);

#endif
