#include "pmtop/symbols/unwind.h"

#include "symbols/frame_records.h"

#if defined(__aarch64__)
/* Where the kernel's frame for a signal has the registers. */
enum {
	SIGNAL_FP = 544,
	SIGNAL_RETURN = 552,
	SIGNAL_SP = 560,
	SIGNAL_PC = 568
};
#else
enum {
	SIGNAL_FP = 120,
	SIGNAL_SP = 160,
	SIGNAL_PC = 168,
	SIGNAL_RETURN = SIGNAL_PC
};
#endif

#define STEPS_KEPT 64

struct walk {
	struct registers *registers;
	const struct stack_copy *stack;
	struct process_code *code;
	bool is_trial;	       /* of a frame that was searched for */
	bool sp_is_exact;      /* otherwise it is only a lower bound */
	bool by_frame_pointer; /* is how the last step was made */
	bool interrupted;      /* the pc is that of an instruction to run, not one after a call */
	bool sp_is_lost;       /* only frame records lead on */
	struct frame_records records;

	struct registers first;
	struct unwind_site steps[STEPS_KEPT];
	size_t step_count;
};

void registers_load(struct registers *registers, const uint64_t *sampled)
{
#if defined(__x86_64__)
	/* perf_event's order is ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15. */
	static const unsigned char places[REGISTER_COUNT] = { 0,  3,  2,  1,  4,  5,  6,  7, 9,
							      10, 11, 12, 13, 14, 15, 16, 8 };

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		registers->values[i] = sampled[places[i]];
	registers->pc = registers->values[REGISTER_RETURN];
#else
	memcpy(registers->values, sampled, sizeof(registers->values));
	registers->pc = sampled[REGISTER_COUNT];
#endif
	registers->known = REGISTER_BIT(REGISTER_COUNT) - 1;
}

void registers_load_call(struct registers *registers, const struct system_call *call)
{
	*registers = (struct registers){ .pc = call->pc, .known = REGISTER_BIT(REGISTER_SP) };
	registers->values[REGISTER_SP] = call->sp;
#if defined(__x86_64__)
	/* vfork() keeps its return address in di, the register of the first argument. */
	registers->values[5] = call->arguments[0];
	registers->known |= call->number >= 0 ? REGISTER_BIT(5) : 0;
#endif
}

/* Go on Arm keeps a record just below its frame, so the leaf's is not in the copy. */
static uint64_t fp_below_frame(struct walk *walk, uint64_t saved_at, uint64_t cfa)
{
	uint64_t fp = cfa - sizeof(fp);

	if (!stack_copy_read(walk->stack, saved_at, &fp) && walk->records.first == saved_at) {
		walk->records.first = fp;
		walk->records.first_index++;
	}
	return fp;
}

static bool step_simple(struct walk *walk, const struct unwind_rule *rule)
{
	struct registers *registers = walk->registers;
	uint64_t *fp = &registers->values[REGISTER_FP], *sp = &registers->values[REGISTER_SP];
	uint64_t cfa = (rule->cfa_from_fp ? *fp : *sp) + (uint64_t)(int64_t)rule->cfa_offset;
	bool needs_fp = rule->cfa_from_fp || !walk->sp_is_exact,
	     has_fp = registers->known & REGISTER_BIT(REGISTER_FP);

	if (needs_fp && !has_fp)
		return false;
	/* Then the frame pointer points to where the caller's was saved. */
	if (!walk->sp_is_exact && !rule->cfa_from_fp)
		cfa = *fp - (uint64_t)(int64_t)rule->fp_offset;
	if (rule->return_offset == NOT_SAVED) {
		/* Only a leaf still has its return address in a register. */
		if (!walk->interrupted || !(registers->known & REGISTER_BIT(REGISTER_RETURN)) ||
		    cfa < *sp)
			return false;
		registers->pc = registers->values[REGISTER_RETURN];
	} else if (cfa <= *sp ||
		   !stack_copy_read(walk->stack, cfa + (uint64_t)(int64_t)rule->return_offset,
				    &registers->pc)) {
		return false;
	}

	uint64_t saved_at = cfa + (uint64_t)(int64_t)rule->fp_offset;

	/* In an epilogue, a place below the stack pointer has already been popped into the
	 * register. */
	if (rule->fp_offset != NOT_SAVED && saved_at >= *sp) {
		has_fp = stack_copy_read(walk->stack, saved_at, fp);
	} else if (rule->fp_offset != NOT_SAVED && rule->keeps_fp) {
		*fp = fp_below_frame(walk, saved_at, cfa);
		has_fp = true;
	}
	*sp = cfa;
	registers->known = REGISTER_BIT(REGISTER_SP) | (has_fp ? REGISTER_BIT(REGISTER_FP) : 0);
	walk->sp_is_exact = true;
	walk->interrupted = rule->is_injected;
	return true;
}

static bool step_frame_pointer(struct walk *walk)
{
	struct registers *registers = walk->registers;
	uint64_t record = registers->values[REGISTER_FP];

	if (!(registers->known & REGISTER_BIT(REGISTER_FP)) ||
	    record < registers->values[REGISTER_SP] ||
	    !stack_copy_read(walk->stack, record + sizeof(record), &registers->pc) ||
	    !stack_copy_read(walk->stack, record, &registers->values[REGISTER_FP]))
		return false;
	registers->values[REGISTER_SP] = record + FRAME_RECORD_SIZE;
	registers->known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
	walk->sp_is_exact = FRAME_RECORD_ENDS_FRAME;
	walk->interrupted = false;
	return true;
}

/* Neither musl nor arm64's vDSO describes this frame. */
static bool step_signal_frame(struct walk *walk)
{
	struct registers *registers = walk->registers;
	uint64_t *values = registers->values, frame = values[REGISTER_SP];

	if (!stack_copy_read(walk->stack, frame + SIGNAL_FP, &values[REGISTER_FP]) ||
	    !stack_copy_read(walk->stack, frame + SIGNAL_RETURN, &values[REGISTER_RETURN]) ||
	    !stack_copy_read(walk->stack, frame + SIGNAL_SP, &values[REGISTER_SP]) ||
	    !stack_copy_read(walk->stack, frame + SIGNAL_PC, &registers->pc)) {
		registers->known = 0;
		return false;
	}
	registers->known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP) |
			   REGISTER_BIT(REGISTER_RETURN);
	walk->interrupted = true;
	walk->by_frame_pointer = false;
	walk->step_count = STEPS_KEPT + 1; /* it can't be made again in full */
	return true;
}

/*
 * Simple steps restore only the stack and frame pointers. A rule that needs another register, as in
 * the dynamic linker, has all the steps so far made again in full.
 */
static bool step_again_in_full(struct walk *walk)
{
	bool stepped = walk->step_count <= STEPS_KEPT;

	*walk->registers = walk->first;
	for (size_t i = 0; stepped && i < walk->step_count; i++)
		stepped = walk->steps[i].rule.kind != UNWIND_NONE &&
			  cfi_step(walk->steps[i].cfi, walk->steps[i].address, walk->registers,
				   walk->stack, &walk->interrupted);
	return stepped;
}

static bool step(struct walk *walk, const struct unwind_site *site, const struct unwind_rule *rule)
{
	if (walk->step_count++ < STEPS_KEPT)
		walk->steps[walk->step_count - 1] = *site;
	walk->by_frame_pointer = rule->kind == UNWIND_NONE;
	if (rule->kind == UNWIND_SIMPLE)
		return step_simple(walk, rule);
	if (rule->kind == UNWIND_NONE)
		return step_frame_pointer(walk);
	if (rule->kind == UNWIND_SWITCH)
		return false;
	walk->sp_is_exact = true;
	return cfi_step(site->cfi, site->address, walk->registers, walk->stack,
			&walk->interrupted) ||
	       step_again_in_full(walk);
}

/* Leaves the frame as it was, if it fails. */
static bool try_step(struct walk *walk, const struct unwind_site *site,
		     const struct unwind_rule *rule)
{
	if (rule->kind == UNWIND_SIMPLE)
		return step(walk, site, rule);

	struct registers before = *walk->registers;
	bool sp_is_exact = walk->sp_is_exact, interrupted = walk->interrupted;

	if (step(walk, site, rule))
		return true;
	*walk->registers = before;
	walk->sp_is_exact = sp_is_exact;
	walk->interrupted = interrupted;
	return false;
}

/* A chain of frame pointers ends with 0. Anywhere else, 0 may be just a value in that register. */
static bool is_outermost(const struct walk *walk, const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_OUTERMOST ||
	       (rule->kind == UNWIND_NONE && walk->by_frame_pointer &&
		!walk->registers->values[REGISTER_FP]);
}

static bool walk_on(struct walk *walk, unwind_visitor *visit, void *context);

struct trial {
	struct walk walk;
	struct return_addresses *found;
};

/* It ends at a signal's frame, after which there is no return address. */
static bool visit_in_trial(void *context, uint64_t address, struct unwind_site *site)
{
	struct trial *trial = context;
	struct return_addresses *found = trial->found;
	const struct process_code *code = trial->walk.code;

	found->enough =
		!site || trial->walk.interrupted || found->count == ARRAY_SIZE(found->items);
	if (!found->enough)
		found->items[found->count++] = address + 1;
	return !found->enough && code->describe(code->context, address, site);
}

static void try_rule(const void *context, const struct unwind_rule *rule,
		     struct return_addresses *found)
{
	struct trial trial = { *(const struct walk *)context, found };
	struct registers registers = *trial.walk.registers;

	trial.walk.registers = &registers;
	trial.walk.is_trial = true;
	trial.walk.by_frame_pointer = false;
	found->reaches_root =
		step_simple(&trial.walk, rule) && walk_on(&trial.walk, visit_in_trial, &trial);
	found->enough |= found->reaches_root;
}

static struct frame_search search_at(const struct walk *walk, const struct unwind_site *site)
{
	return (struct frame_search){
		walk->code, walk->registers,   walk->stack,
		site,	    walk->interrupted, walk->is_trial ? NULL : try_rule,
		walk
	};
}

/* Makes up for what the site's rule lacks. Returns false if nothing can. */
static bool complete_rule(struct walk *walk, const struct unwind_site *site,
			  struct unwind_rule *rule)
{
	struct registers *registers = walk->registers;
	struct frame_search search = search_at(walk, site);
	bool lacks_fp = rule->kind == UNWIND_SIMPLE && rule->cfa_from_fp &&
			!(registers->known & REGISTER_BIT(REGISTER_FP));

	if ((rule->kind == UNWIND_NONE || lacks_fp) && !frame_search_rule(&search, rule))
		return false;
	if (rule->kind == UNWIND_SIMPLE && rule->return_offset == NOT_SAVED && walk->interrupted &&
	    !(registers->known & REGISTER_BIT(REGISTER_RETURN)) &&
	    frame_search_link(&search, rule, &registers->values[REGISTER_RETURN]))
		registers->known |= REGISTER_BIT(REGISTER_RETURN);
	return true;
}

enum outcome {
	OUTCOME_STUCK,
	OUTCOME_CALLER,
	OUTCOME_ROOT
};

/*
 * makecontext() has a coroutine return to the start of a function, which no call comes before. The
 * frame pointer there is that of whatever made the coroutine.
 */
static bool starts_coroutine(const struct walk *walk, const struct call_site *call)
{
	const struct process_code *code = walk->code;
	struct unwind_site next;

	return !call->target && !call->indirect && !call->unseen &&
	       code->describe(code->context, walk->registers->pc & ADDRESS_MASK, &next) &&
	       next.rule.kind != UNWIND_NONE;
}

static enum outcome step_in_copy(struct walk *walk, const struct unwind_site *site)
{
	struct registers *registers = walk->registers;
	struct unwind_rule rule = site->rule;
	bool searches = site->symbols && walk->sp_is_exact;

	if (searches && rule.kind == UNWIND_NONE && !walk->interrupted) {
		struct call_site call =
			code_flow_call_before(walk->code->flow, registers->pc & ADDRESS_MASK);

		if (call.of_signal)
			return step_signal_frame(walk) ? OUTCOME_CALLER : OUTCOME_STUCK;
		if (!walk->by_frame_pointer && !walk->is_trial && starts_coroutine(walk, &call))
			return OUTCOME_ROOT;
	}
	if (searches && !complete_rule(walk, site, &rule))
		return is_outermost(walk, &site->rule) ? OUTCOME_ROOT : OUTCOME_STUCK;
	if (is_outermost(walk, &rule))
		return OUTCOME_ROOT;
	if (!try_step(walk, site, &rule))
		return OUTCOME_STUCK;
	return registers->pc || walk->by_frame_pointer ? OUTCOME_CALLER : OUTCOME_ROOT;
}

static bool step_by_record(struct walk *walk, const struct unwind_site *site, bool *gap)
{
	struct frame_search search = search_at(walk, site);
	enum record_step made = frame_records_step(&walk->records, &search, walk->registers,
						   walk->sp_is_exact, gap);

	if (made == STEP_FAILED)
		return false;
	walk->sp_is_lost = made == STEP_BY_RECORDS;
	walk->sp_is_exact = !walk->sp_is_lost && FRAME_RECORD_ENDS_FRAME;
	walk->interrupted = site->rule.is_injected;
	walk->by_frame_pointer = true;
	walk->step_count = STEPS_KEPT + 1;
	return true;
}

static bool walk_on(struct walk *walk, unwind_visitor *visit, void *context)
{
	struct unwind_site site;

	for (;;) {
		/* A call can be its function's last instruction, so a return address may be past
		 * the end. */
		uint64_t address = (walk->registers->pc & ADDRESS_MASK) - !walk->interrupted;
		bool gap = false;

		if (!walk->registers->pc || !visit(context, address, &site))
			return false;

		enum outcome outcome = !walk->sp_is_lost ? step_in_copy(walk, &site)
				       : site.rule.kind == UNWIND_OUTERMOST ? OUTCOME_ROOT
									    : OUTCOME_STUCK;

		if (outcome == OUTCOME_ROOT)
			return true;
		if (outcome == OUTCOME_STUCK &&
		    (!step_by_record(walk, &site, &gap) || (gap && !visit(context, 0, NULL))))
			return false;
	}
}

struct unwind_result unwind(struct registers *registers, const struct stack_copy *stack,
			    struct frame_chain chain, struct process_code *code,
			    unwind_visitor *visit, void *context)
{
	struct walk walk = { .registers = registers,
			     .stack = stack,
			     .code = code,
			     .sp_is_exact = true,
			     .interrupted = true,
			     .records = { .chain = chain,
					  .first = registers->values[REGISTER_FP],
					  .first_index = 1 },
			     .first = *registers };
	bool reaches_root = walk_on(&walk, visit, context);
	uint64_t sp = registers->values[REGISTER_SP], word;
	/* A signal's handler may have a stack of its own. */
	bool left_copy = walk.interrupted && !stack_copy_read(stack, sp, &word);

	return (struct unwind_result){ reaches_root, walk.records.next != 0,
				       left_copy ? sp : walk.records.lacking };
}
