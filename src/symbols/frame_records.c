#include "symbols/frame_records.h"

#define WORD 8

static bool has_fp(const struct registers *registers)
{
	return registers->known & REGISTER_BIT(REGISTER_FP);
}

static bool read_record(const struct stack_copy *stack, uint64_t record, uint64_t *fp, uint64_t *pc)
{
	return stack_copy_read(stack, record + WORD, pc) && stack_copy_read(stack, record, fp);
}

/*
 * At a uprobe on a function's entry, x86's kernel puts the top of the stack into the chain. Returns
 * the index of the first record's item, or 0 if it can't be told.
 */
static size_t first_index(const struct frame_records *self, const struct stack_copy *stack)
{
	uint64_t top, fp, pc;

	if (!FRAME_RECORD_ENDS_FRAME || self->chain.count < 2 ||
	    !stack_copy_read(stack, stack->address, &top) || top != self->chain.items[1])
		return self->first_index;
	return read_record(stack, self->first, &fp, &pc) && pc != top ? 2 : 0;
}

/* The chain has no addresses of records, so it is followed through the copy. 0 if it goes astray.
 */
static size_t index_of(const struct frame_records *self, const struct stack_copy *stack,
		       uint64_t wanted)
{
	uint64_t record = self->first, pc;

	for (size_t i = first_index(self, stack); i && i < self->chain.count; i++) {
		if (record == wanted)
			return i;
		if (!read_record(stack, record, &record, &pc) ||
		    (pc ^ self->chain.items[i]) & ADDRESS_MASK)
			break;
	}
	return 0;
}

/* On x86, a function that saves the register first may still use it for anything. */
static bool rule_shows_record(const struct unwind_rule *rule)
{
	return rule->keeps_fp || (rule->kind == UNWIND_SIMPLE && rule->fp_offset != NOT_SAVED &&
				  rule->return_offset == rule->fp_offset + WORD &&
				  (rule->cfa_from_fp ? rule->cfa_offset == -rule->fp_offset
						     : !FRAME_RECORD_ENDS_FRAME));
}

static bool keeps_record(const struct frame_search *search, bool sp_is_exact)
{
	const struct unwind_rule *rule = &search->site->rule;
	const uint64_t *values = search->registers->values;

	/* Generated code is taken to have them, on one stack. */
	if (!search->site->symbols)
		return !sp_is_exact || values[REGISTER_FP] >= values[REGISTER_SP];
	if (rule->kind == UNWIND_NONE || rule->kind == UNWIND_COMPLEX)
		return frame_search_keeps_fp(search);
	if (!rule_shows_record(rule))
		return false;
	/* A prologue may not have set it yet. */
	return rule->kind == UNWIND_SWITCH || rule->cfa_from_fp || !sp_is_exact ||
	       values[REGISTER_FP] == values[REGISTER_SP] + (uint64_t)((int64_t)rule->cfa_offset +
								       rule->fp_offset);
}

/* The function has left its caller's frame pointer alone. */
static bool passes_fp_on(const struct frame_search *search)
{
	const struct unwind_rule *rule = &search->site->rule;

	if (rule->kind == UNWIND_SWITCH)
		return true;
	if (search->code->is_spent || !search->site->symbols)
		return false;
	if (rule->kind == UNWIND_NONE)
		return frame_search_leaves_fp(search);
	return rule->kind == UNWIND_SIMPLE && !rule->cfa_from_fp && rule->fp_offset == NOT_SAVED;
}

enum record_step frame_records_step(struct frame_records *self, const struct frame_search *search,
				    struct registers *registers, bool sp_is_exact, bool *gap)
{
	bool switches = search->site->rule.kind == UNWIND_SWITCH;
	uint64_t record = registers->values[REGISTER_FP], fp = 0, pc = 0;

	if (!self->next && !has_fp(registers))
		return STEP_FAILED;

	bool is_own = keeps_record(search, sp_is_exact);

	if (!is_own && !passes_fp_on(search))
		return STEP_FAILED;

	bool in_copy = !self->next && read_record(search->stack, record, &fp, &pc);
	size_t index = in_copy || self->next ? self->next : index_of(self, search->stack, record);

	if (in_copy ? fp == record : !index || index >= self->chain.count) {
		self->lacking = self->next || !(is_own || switches) ? 0 : record;
		return STEP_FAILED;
	}
	pc = (in_copy ? pc : self->chain.items[index]) & ADDRESS_MASK;
	if (!is_own) {
		enum verdict found = frame_search_skipped(search, pc, &registers->pc);

		if (found == VERDICT_YES)
			return STEP_BY_RECORDS;
		/* The functions that are known to switch are Go's, whose callers all keep records.
		 */
		if (found == VERDICT_NO || !switches)
			return STEP_FAILED;
		*gap = true;
	} else if (switches && !frame_search_may_return(search, pc)) {
		/* Along with the stack, it has switched to an old frame pointer. */
		return STEP_FAILED;
	}
	registers->pc = pc;
	if (!in_copy) {
		self->next = index + 1;
		return STEP_BY_RECORDS;
	}
	registers->values[REGISTER_FP] = fp;
	registers->values[REGISTER_SP] = record + FRAME_RECORD_SIZE;
	registers->known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
	return STEP_IN_COPY;
}
