/*
 * Finds the bounds of a function by its frame description entry (FDE) in .eh_frame or .debug_frame.
 * libdw tells only those of the row that has an address.
 */
#ifndef PMTOP_SYMBOLS_FDE_INDEX_H
#define PMTOP_SYMBOLS_FDE_INDEX_H

#include <gelf.h>

#include "pmtop/symbols/code_range.h"

/* The sorted table of .eh_frame_hdr. It points into its Elf. */
struct fde_table {
	const char *entries; /* NULL if there is none */
	size_t count;
	uint64_t base, frames; /* the addresses of .eh_frame_hdr and .eh_frame */
};

struct fde_table fde_table_of(Elf *elf);

/* Where the first function after an address starts; or UINT64_MAX. */
uint64_t fde_table_next_start(const struct fde_table *table, uint64_t address);

struct fde_index;

/* `elf` must outlive it. Only FDEs that are in no sorted table are read at once. */
struct fde_index *fde_index_new(Elf *elf);
void fde_index_free(struct fde_index *self);

struct code_range fde_index_find(const struct fde_index *self, uint64_t address);

#endif
