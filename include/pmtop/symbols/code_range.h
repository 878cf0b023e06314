/* A stretch of addresses, such as those of a function. */
#ifndef PMTOP_SYMBOLS_CODE_RANGE_H
#define PMTOP_SYMBOLS_CODE_RANGE_H

#include "pmtop/base/util.h"

struct code_range {
	uint64_t start, size;
};

static inline bool code_range_has(struct code_range range, uint64_t address)
{
	return address >= range.start && address - range.start < range.size;
}

#endif
