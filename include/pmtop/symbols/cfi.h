/*
 * The call frame information in an ELF file's .eh_frame or .debug_frame, through libdw. Nearly
 * every address has a simple rule, which the caller can keep, and apply far faster than libdw can
 * find it again.
 */
#ifndef PMTOP_SYMBOLS_CFI_H
#define PMTOP_SYMBOLS_CFI_H

#include "pmtop/symbols/code_range.h"
#include "pmtop/symbols/registers.h"

enum unwind_kind {
	UNWIND_NONE, /* the file has nothing on this address */
	UNWIND_SIMPLE,
	UNWIND_COMPLEX,	  /* it needs cfi_step() */
	UNWIND_OUTERMOST, /* the function has no caller */
	UNWIND_SWITCH,	  /* it may be on another stack than its caller; see `keeps_fp` */
};

#define NOT_SAVED INT16_MAX

/* The CFA is the caller's stack pointer. */
struct unwind_rule {
	int32_t cfa_offset;
	int16_t return_offset, fp_offset; /* from the CFA to where these were saved, or NOT_SAVED */
	uint8_t kind;			  /* an enum unwind_kind */
	bool cfa_from_fp;		  /* rather than from the stack pointer */
	/* The frame pointer points to the caller's, and the return address. CFI doesn't say so. */
	bool keeps_fp;
	bool is_injected; /* it returns to an instruction that was interrupted, not after a call */
};

struct cfi;

/* `fd` is of an elf_copy, and may be closed afterwards. Returns NULL if it has none. */
struct cfi *cfi_read(int fd);
void cfi_free(struct cfi *cfi);

/* Addresses are those in the file's headers. `cfi` may be NULL. */
struct unwind_rule cfi_rule(struct cfi *cfi, uint64_t address);

/* The bounds of the function at an address. Its size is 0 if there is none. */
struct code_range cfi_function(struct cfi *cfi, uint64_t address);

/* The nearest stretch of code, at or before an address, that runs with no frame; or 0. */
uint64_t cfi_frameless_before(struct cfi *cfi, uint64_t address);

/* Changes the registers to the caller's. Sets *interrupted if that was stopped by a signal. */
bool cfi_step(struct cfi *cfi, uint64_t address, struct registers *registers,
	      const struct stack_copy *stack, bool *interrupted);

#endif
