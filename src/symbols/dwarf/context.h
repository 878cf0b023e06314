/* What all the files of one object's debug information share: its limits, and its notes. */
#ifndef PMTOP_SYMBOLS_DWARF_CONTEXT_H
#define PMTOP_SYMBOLS_DWARF_CONTEXT_H

#include "pmtop/symbols/refusals.h"

struct dwarf_context {
	char *object; /* its path */
	struct refusals *refusals;
	bool is_late;		       /* a file system was too slow */
	uint64_t code_start, code_end; /* the addresses that it has code between */
	uint64_t spent, allowed;       /* see context_spend() */
	unsigned noted;		       /* a bit for each error of context_fail() */
};

/* Allows for the index of this many more bytes of sections. */
void context_allow(struct dwarf_context *self, uint64_t size);

/*
 * Counts bytes of memory or of repeated work, and fails once they are out of proportion. Parts of
 * DWARF can be shared, so a small file could otherwise stand for any amount. What fails uses up the
 * rest.
 */
bool context_spend(struct dwarf_context *self, uint64_t size);

/* Notes an error as in struct elf_section. Returns false. */
bool context_fail(struct dwarf_context *self, int error);

/*
 * Whether a range can be of code that the linker has kept. It leaves what it drops at address 0,
 * or at a tombstone: 1, -1 or -2.
 */
static inline bool context_is_live(const struct dwarf_context *self, uint64_t start, uint64_t end)
{
	return start > 1 && start >= self->code_start && start < end && end <= self->code_end;
}

#endif
