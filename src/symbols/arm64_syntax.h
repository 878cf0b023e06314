/* Respells capstone's arm64 instructions as objdump and perf annotate have them. */
#ifndef PMTOP_SYMBOLS_ARM64_SYNTAX_H
#define PMTOP_SYMBOLS_ARM64_SYNTAX_H

#include "pmtop/base/util.h"

/* "movz" and "x0, #1, lsl #16" give "mov    x0, #0x10000". */
void arm64_syntax_print(char *out, size_t size, const char *mnemonic, const char *operands);

#endif
