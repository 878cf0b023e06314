/* Turns the machine code of x86-64 and arm64 into text, through capstone. */
#ifndef PMTOP_SYMBOLS_DISASSEMBLER_H
#define PMTOP_SYMBOLS_DISASSEMBLER_H

#include "pmtop/model/listing.h"

struct machine_code {
	unsigned machine; /* as in an ELF header */
	const unsigned char *bytes;
	size_t size;
	/* The name and the start of the function at an address; or NULL. Valid until the next call.
	 */
	const char *(*function_at)(void *context, uint64_t address, uint64_t *start);
	void *context;
};

/* Why nothing can be disassembled, and the remedy; or NULL. The first call loads the library. */
const char *disassembler_problem(void);

/* Adds the instructions to an empty listing. Returns why it can't, or NULL. */
const char *disassemble(const struct machine_code *code, struct listing *listing);

#endif
