#include "pmtop/symbols/cfi.h"

#if HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "pmtop/base/alloc.h"
#include "symbols/fde_index.h"

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#define EMPTY_FRAME_SIZE 8
#else
#define OWN_MACHINE EM_AARCH64
#define EMPTY_FRAME_SIZE 0
#endif

#define VALUES_MAX 16
#define ROWS_MAX 256

struct cfi {
	Elf *elf;
	Dwarf_CFI *frames; /* of .eh_frame, or NULL */
	Dwarf *dwarf;	   /* NULL unless it has a .debug_frame, as Go's programs do instead */
	struct fde_index *functions; /* NULL until one is asked for */
	bool has_rules; /* a 32-bit program's serves only for the bounds of functions */
};

struct cfi *cfi_read(int fd)
{
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const Elf64_Ehdr *header = elf ? elf64_getehdr(elf) : NULL;
	struct cfi cfi = { .elf = elf,
			   .frames = elf ? dwarf_getcfi_elf(elf) : NULL,
			   .dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL,
			   .has_rules = header && header->e_machine == OWN_MACHINE };

	if (!cfi.frames && !cfi.dwarf) {
		elf_end(elf);
		return NULL;
	}
	elf_cntl(elf, ELF_C_FDDONE);
	return xmemdup(&cfi, sizeof(cfi));
}

/* NULL if there is none. The caller frees it. */
static Dwarf_Frame *find_frame(struct cfi *cfi, uint64_t address)
{
	Dwarf_Frame *frame;
	bool found =
		cfi && cfi->has_rules &&
		((cfi->frames && !dwarf_cfi_addrframe(cfi->frames, address, &frame)) ||
		 (cfi->dwarf && !dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), address, &frame)));

	return found ? frame : NULL;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	fde_index_free(cfi->functions);
	dwarf_cfi_end(cfi->frames);
	dwarf_end(cfi->dwarf);
	elf_end(cfi->elf);
	free(cfi);
}

/* Where a register of the caller is. libdw tells "unchanged" from "undefined" by the pointer. */
struct location {
	Dwarf_Op storage[3], *ops;
	size_t count;
};

static bool locate(Dwarf_Frame *frame, int number, struct location *location)
{
	return dwarf_frame_register(frame, number, location->storage, &location->ops,
				    &location->count) == 0;
}

static bool is_undefined(const struct location *location)
{
	return !location->count && location->ops;
}

static bool simple_offset(const struct location *location, int16_t *offset)
{
	const Dwarf_Op *ops = location->ops;
	int64_t value = location->count == 2 ? (int64_t)ops[1].number : 0;

	*offset = (int16_t)(location->count ? value : NOT_SAVED);
	return !location->count || (location->count <= 2 && ops[0].atom == DW_OP_call_frame_cfa &&
				    (location->count == 1 || ops[1].atom == DW_OP_plus_uconst) &&
				    value >= INT16_MIN && value < NOT_SAVED);
}

static struct unwind_rule rule_of(Dwarf_Frame *frame)
{
	struct location return_address, fp;
	struct unwind_rule rule = { .kind = UNWIND_COMPLEX };
	bool signal;
	Dwarf_Op *cfa;
	size_t count;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);

	if (return_register < 0 || !locate(frame, return_register, &return_address) ||
	    !locate(frame, REGISTER_FP, &fp) || dwarf_frame_cfa(frame, &cfa, &count) || !count)
		return (struct unwind_rule){ .kind = UNWIND_NONE };
	if (is_undefined(&return_address))
		return (struct unwind_rule){ .kind = UNWIND_OUTERMOST };
	if (signal || return_register != REGISTER_RETURN || count != 1 ||
	    cfa->atom != DW_OP_bregx ||
	    (cfa->number != REGISTER_SP && cfa->number != REGISTER_FP) ||
	    (int64_t)cfa->number2 != (int32_t)cfa->number2)
		return rule;
	rule.cfa_from_fp = cfa->number == REGISTER_FP;
	rule.cfa_offset = (int32_t)cfa->number2;
	if (simple_offset(&return_address, &rule.return_offset) &&
	    simple_offset(&fp, &rule.fp_offset))
		rule.kind = UNWIND_SIMPLE;
	return rule;
}

struct unwind_rule cfi_rule(struct cfi *cfi, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = find_frame(cfi, address);

	return frame ? rule_of(frame) : (struct unwind_rule){ .kind = UNWIND_NONE };
}

struct code_range cfi_function(struct cfi *cfi, uint64_t address)
{
	if (!cfi)
		return (struct code_range){ 0 };
	if (!cfi->functions)
		cfi->functions = fde_index_new(cfi->elf);
	return fde_index_find(cfi->functions, address);
}

uint64_t cfi_frameless_before(struct cfi *cfi, uint64_t address)
{
	for (int i = 0; i < ROWS_MAX; i++) {
		AUTO_FREE Dwarf_Frame *frame = find_frame(cfi, address);
		Dwarf_Addr start;

		if (!frame || dwarf_frame_info(frame, &start, NULL, NULL) < 0 || start > address)
			break;

		struct unwind_rule rule = rule_of(frame);

		if (rule.kind == UNWIND_SIMPLE && !rule.cfa_from_fp &&
		    rule.cfa_offset == EMPTY_FRAME_SIZE)
			return start;
		address = start - 1;
	}
	return 0;
}

/* The DWARF expressions that compilers and libc write: for PLT entries, signals and realigned
 * stacks. */
struct evaluation {
	const struct registers *registers;
	const struct stack_copy *stack;
	uint64_t cfa;
	uint64_t values[VALUES_MAX];
	size_t count;
};

static bool push(struct evaluation *self, uint64_t value)
{
	if (self->count == VALUES_MAX)
		return false;
	self->values[self->count++] = value;
	return true;
}

static bool push_register(struct evaluation *self, uint64_t number, uint64_t offset)
{
	return number < REGISTER_COUNT && self->registers->known & REGISTER_BIT(number) &&
	       push(self, self->registers->values[number] + offset);
}

static bool apply_binary(struct evaluation *self, uint8_t atom)
{
	if (self->count < 2)
		return false;

	uint64_t right = self->values[--self->count], *left = &self->values[self->count - 1];

	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right & 63;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

static bool apply(struct evaluation *self, const Dwarf_Op *op)
{
	uint64_t *top = self->count ? &self->values[self->count - 1] : NULL;

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(self, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(self, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(self, op->atom - DW_OP_breg0, op->number);
	switch (op->atom) {
	case DW_OP_bregx:
		return push_register(self, op->number, op->number2);
	case DW_OP_regx:
		return push_register(self, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(self, self->cfa);
	case DW_OP_deref:
		return top && stack_copy_read(self->stack, *top, top);
	case DW_OP_plus_uconst:
		return top && (*top += op->number, true);
	case DW_OP_stack_value:
		return true;
	default:
		return apply_binary(self, op->atom);
	}
}

static bool evaluate(struct evaluation *self, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	self->count = 0;
	for (size_t i = 0; i < count; i++)
		if (!apply(self, &ops[i]))
			return false;
	if (self->count)
		*result = self->values[self->count - 1];
	return self->count;
}

static bool restore(struct evaluation *self, Dwarf_Frame *frame, int number, uint64_t *value)
{
	struct location location;

	if (!locate(frame, number, &location))
		return false;
	/* libdw takes some registers that a function leaves alone for undefined. */
	if (!location.count)
		return (!is_undefined(&location) || number != REGISTER_RETURN) &&
		       self->registers->known & REGISTER_BIT(number);

	uint8_t last = location.ops[location.count - 1].atom;

	return evaluate(self, location.ops, location.count, value) &&
	       (last == DW_OP_stack_value || last == DW_OP_regx ||
		stack_copy_read(self->stack, *value, value));
}

bool cfi_step(struct cfi *cfi, uint64_t address, struct registers *registers,
	      const struct stack_copy *stack, bool *interrupted)
{
	AUTO_FREE Dwarf_Frame *frame = find_frame(cfi, address);
	struct registers callee = *registers;
	struct evaluation evaluation = { .registers = &callee, .stack = stack };
	int return_register = frame ? dwarf_frame_info(frame, NULL, NULL, interrupted) : -1;
	Dwarf_Op *ops;
	size_t count;

	if (return_register < 0 || return_register >= REGISTER_COUNT ||
	    dwarf_frame_cfa(frame, &ops, &count) ||
	    !evaluate(&evaluation, ops, count, &evaluation.cfa))
		return false;
	registers->known = REGISTER_BIT(REGISTER_SP);
	for (int number = 0; number < REGISTER_COUNT; number++)
		if (restore(&evaluation, frame, number, &registers->values[number]))
			registers->known |= REGISTER_BIT(number);
	registers->values[REGISTER_SP] = evaluation.cfa;
	registers->pc = registers->values[return_register];
	return registers->known & REGISTER_BIT(return_register);
}

#else

struct cfi *cfi_read(UNUSED int fd)
{
	return NULL;
}

void cfi_free(UNUSED struct cfi *cfi)
{
}

struct unwind_rule cfi_rule(UNUSED struct cfi *cfi, UNUSED uint64_t address)
{
	return (struct unwind_rule){ .kind = UNWIND_NONE };
}

struct code_range cfi_function(UNUSED struct cfi *cfi, UNUSED uint64_t address)
{
	return (struct code_range){ 0 };
}

uint64_t cfi_frameless_before(UNUSED struct cfi *cfi, UNUSED uint64_t address)
{
	return 0;
}

bool cfi_step(UNUSED struct cfi *cfi, UNUSED uint64_t address, UNUSED struct registers *registers,
	      UNUSED const struct stack_copy *stack, bool *interrupted)
{
	*interrupted = false;
	return false;
}

#endif
