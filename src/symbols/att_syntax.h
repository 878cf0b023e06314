/* Respells capstone's AT&T syntax as objdump and perf annotate have it. */
#ifndef PMTOP_SYMBOLS_ATT_SYNTAX_H
#define PMTOP_SYMBOLS_ATT_SYNTAX_H

#include "pmtop/base/util.h"

/* "addq" and "$-1, 8(%rax, %rbx)" give "addq   $0xffffffffffffffff,0x8(%rax,%rbx,1)". */
void att_syntax_print(char *out, size_t size, const char *mnemonic, const char *operands,
		      const unsigned char *bytes, size_t length);

#endif
