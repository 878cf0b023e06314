#include "pmtop/symbols/frame_search.h"

#define WORD 8
#define ENTRIES_MAX 32	  /* places that are tried as the start of a function */
#define CANDIDATES_MAX 64 /* return addresses that are tried for one frame */
#define WORDS_MAX 500000  /* that are read in all the searches of one stack */
#define START_UP_FRAMES_SIZE 4096
#define FAILURES_MAX 4 /* at one address. After that it is tried ever more seldom */

static uint64_t pc_of(const struct frame_search *self)
{
	return self->registers->pc & ADDRESS_MASK;
}

static bool is_code(const struct frame_search *self, uint64_t address)
{
	return address && self->code->describe(self->code->context, address, NULL);
}

/* The word at a distance from the stack pointer, as an address. */
static bool read_word(const struct frame_search *self, int64_t at, uint64_t *word)
{
	if (at < 0 || self->code->words_read++ >= WORDS_MAX ||
	    !stack_copy_read(self->stack, self->registers->values[REGISTER_SP] + (uint64_t)at,
			     word))
		return false;
	*word &= ADDRESS_MASK;
	return true;
}

/* Returns false if the word is no return address. The target is 0 if it is unknown. */
static bool find_call(const struct frame_search *self, uint64_t word, struct call_site *call)
{
	if (!is_code(self, word - 1))
		return false;
	*call = code_flow_call_before(self->code->flow, word);
	if (is_code(self, call->target))
		call->indirect = false;
	else
		call->target = is_code(self, call->pointed) ? call->pointed : 0;
	call->indirect |= call->of_signal || (call->unseen && is_code(self, word));
	return call->target || call->indirect;
}

/* Whether a call can lead to `pc`. If it does, *paths has the frame that it makes there. */
static enum verdict leads_to(const struct frame_search *self, const struct call_site *call,
			     uint64_t pc, struct code_paths *paths)
{
	*paths = call->target ? code_flow_from_entry(self->code->flow, call->target, pc, false)
			      : (struct code_paths){ 0 };
	if (paths->count)
		return VERDICT_YES;
	return call->indirect || paths->incomplete ? VERDICT_MAYBE : VERDICT_NO;
}

static enum verdict judge_return(const struct frame_search *self, uint64_t word, uint64_t pc)
{
	struct call_site call;
	struct code_paths paths;

	return find_call(self, word, &call) ? leads_to(self, &call, pc, &paths) : VERDICT_NO;
}

static bool may_return_to(const struct frame_search *self, uint64_t word, uint64_t pc)
{
	return judge_return(self, word, pc) != VERDICT_NO;
}

static const struct frame_layout *layout_with_return_at(const struct code_paths *paths, int64_t at)
{
	for (const struct frame_layout *layout = paths->layouts;
	     layout < paths->layouts + paths->count; layout++)
		if (layout->return_at != NOT_ON_STACK && at >= layout->return_at &&
		    at - layout->return_at <= layout->slack)
			return layout;
	return NULL;
}

static bool offset_in(const struct frame_layout *layout, int64_t place, int16_t *offset)
{
	*offset = (int16_t)(place == NOT_ON_STACK ? NOT_SAVED : place - layout->cfa);
	return place == NOT_ON_STACK || (place < layout->cfa && place - layout->cfa >= INT16_MIN);
}

/* `further` is how much of its slack the frame has used. */
static bool make_rule(const struct frame_layout *layout, int64_t further, struct unwind_rule *rule)
{
	*rule = (struct unwind_rule){ .kind = UNWIND_SIMPLE,
				      .cfa_offset = (int32_t)(layout->cfa + further) };
	return layout->cfa + further <= INT32_MAX &&
	       offset_in(layout, layout->return_at, &rule->return_offset) &&
	       offset_in(layout, layout->fp_at, &rule->fp_offset);
}

static bool fits_stack(const struct frame_search *self, const struct frame_layout *layout)
{
	uint64_t word;

	if (layout->return_at == NOT_ON_STACK)
		return self->interrupted;
	return read_word(self, layout->return_at, &word) && may_return_to(self, word, pc_of(self));
}

/* Succeeds if just one of the layouts of a fixed size fits. */
static bool choose_layout(const struct frame_search *self, const struct code_paths *paths,
			  struct unwind_rule *rule)
{
	const struct frame_layout *chosen = NULL;
	size_t fitting = 0;

	for (size_t i = 0; i < paths->count; i++) {
		if (paths->layouts[i].slack)
			return false;
		if (fits_stack(self, &paths->layouts[i])) {
			chosen = &paths->layouts[i];
			fitting++;
		}
	}
	return fitting == 1 && make_rule(chosen, 0, rule);
}

/* The part of a function that the compiler has moved away starts with the frame already made. */
static struct code_paths follow_from_entry(const struct frame_search *self)
{
	const struct unwind_site *site = self->site;
	uint64_t bias = pc_of(self) - !self->interrupted - site->address, entry = site->address + 1;
	struct code_paths paths = { 0 };

	if (site->rule.kind == UNWIND_NONE) {
		const struct symbol *symbol = symtab_find(site->symbols, site->address);

		return symbol && !strstr(symbol->name, ".cold")
			       ? code_flow_from_entry(self->code->flow, symbol->start + bias,
						      pc_of(self), true)
			       : paths;
	}
	for (int i = 0; i < ENTRIES_MAX && !paths.count; i++) {
		if (!(entry = cfi_frameless_before(site->cfi, entry - 1)))
			break;
		paths = code_flow_from_entry(self->code->flow, entry + bias, pc_of(self), true);
	}
	return paths;
}

/*
 * Space from alloca() may hold whole stacks of earlier calls. Such a stack goes astray where it
 * meets the frames that are in use, unless the call there is through a pointer, or is by the same
 * function, at `entry`. So the only calls that may be in doubt are those that start a thread: the
 * first two, or else the third, of main().
 */
static enum verdict judge_callers(const struct frame_search *self, const struct unwind_rule *rule,
				  uint64_t entry)
{
	struct return_addresses found = { .count = 0 };
	enum verdict verdict = VERDICT_YES;

	self->try_rule(self->walk, rule, &found);

	size_t start_up_calls = found.reaches_root ? 3 : 0;

	for (size_t i = found.count, depth = 0; found.enough && i--; depth++) {
		enum verdict call = depth ? judge_return(self, found.items[i + 1], found.items[i])
					  : VERDICT_YES;

		if (call == VERDICT_MAYBE && depth <= start_up_calls)
			start_up_calls = 2;
		else
			verdict = MIN(verdict, call);
		if (entry &&
		    code_flow_from_entry(self->code->flow, entry, found.items[i], false).count)
			verdict = MIN(verdict, VERDICT_MAYBE);
	}
	return found.enough ? verdict : VERDICT_NO;
}

/* Whether the frame's return address is the one at `at`. `own` is from the function's entry. */
static enum verdict judge_place(const struct frame_search *self, const struct code_paths *own,
				int64_t at, const struct call_site *call, struct unwind_rule *rule,
				bool *varies)
{
	struct code_paths paths;
	enum verdict leads = leads_to(self, call, pc_of(self), &paths);
	const struct frame_layout *layout =
		layout_with_return_at(leads == VERDICT_YES ? &paths : own, at);

	if (leads == VERDICT_NO || !layout || !make_rule(layout, at - layout->return_at, rule))
		return VERDICT_NO;
	*varies |= layout->slack != 0;
	if (!layout->slack)
		return leads;
	if (!self->try_rule)
		return VERDICT_MAYBE;

	enum verdict callers = judge_callers(self, rule, call->target);

	/* The gap that alignment leaves has no room for an earlier stack. */
	if (layout->slack != ANY_SLACK)
		return callers == VERDICT_NO ? VERDICT_NO : VERDICT_YES;
	return MIN(leads, callers);
}

/* The first return address that may be the frame's must be certain. */
static bool scan(const struct frame_search *self, const struct code_paths *own, uint64_t size,
		 struct unwind_rule *rule, bool *varies)
{
	struct call_site call;
	uint64_t word;
	int candidates = 0;

	for (int64_t at = 0;
	     (uint64_t)at < size && candidates < CANDIDATES_MAX && read_word(self, at, &word);
	     at += WORD) {
		if (!find_call(self, word, &call))
			continue;

		enum verdict verdict = judge_place(self, own, at, &call, rule, varies);

		if (verdict != VERDICT_NO)
			return verdict == VERDICT_YES;
		candidates++;
	}
	return false;
}

/* Where the frame pointer says that the return address is, if a fitting one is there; or -1. */
static int64_t return_by_frame_pointer(const struct frame_search *self)
{
	const uint64_t *values = self->registers->values;
	int64_t at = (int64_t)(values[REGISTER_FP] + WORD - values[REGISTER_SP]);
	uint64_t word;

	return self->registers->known & REGISTER_BIT(REGISTER_FP) && at > 0 &&
			       read_word(self, at, &word) && may_return_to(self, word, pc_of(self))
		       ? at
		       : -1;
}

static bool never_returns(const struct frame_search *self, uint64_t address)
{
	struct code_paths paths = code_flow_to_return(self->code->flow, address, true);

	return !paths.count && !paths.uses_fp && !paths.unseen &&
	       !code_flow_call_before(self->code->flow, address).of_signal;
}

/* What starts a thread never returns, and the stack ends soon after, with nothing that does. */
static bool starts_thread(const struct frame_search *self, const struct code_paths *own)
{
	struct call_site call;
	uint64_t word;
	size_t callers = 0;

	if (self->interrupted || !never_returns(self, pc_of(self)) ||
	    !read_word(self, self->stack->is_full ? START_UP_FRAMES_SIZE : 0, &word) ||
	    (own->count && own->layouts->cfa > START_UP_FRAMES_SIZE))
		return false;
	for (int64_t at = 0; at < START_UP_FRAMES_SIZE && read_word(self, at, &word); at += WORD)
		if (find_call(self, word, &call) && (callers++ || !never_returns(self, word)))
			return false;
	return self->code->words_read < WORDS_MAX;
}

/* Sets *varies if the frame's size may be another in the next call. */
static bool search(const struct frame_search *self, struct unwind_rule *rule, bool *varies)
{
	struct code_flow *flow = self->code->flow;
	struct code_paths returns = code_flow_to_return(flow, pc_of(self), !self->interrupted);
	struct code_paths own = { 0 };

	if (choose_layout(self, &returns, rule))
		return true;

	int64_t by_fp = return_by_frame_pointer(self);

	if (by_fp < 0 || !returns.uses_fp) {
		own = follow_from_entry(self);
		if (choose_layout(self, &own, rule) ||
		    scan(self, &own, by_fp < 0 ? UINT64_MAX : (uint64_t)by_fp, rule, varies))
			return true;
	}
	*rule = (struct unwind_rule){ .kind = by_fp < 0 ? UNWIND_OUTERMOST : UNWIND_NONE };
	return by_fp >= 0 || (self->site->rule.kind == UNWIND_NONE && starts_thread(self, &own));
}

bool frame_search_rule(const struct frame_search *self, struct unwind_rule *rule)
{
	const struct process_code *code = self->code;
	bool varies = false;

	if (!code->result_at)
		return search(self, rule, &varies);

	struct search_result *kept =
		code->result_at(code->context, pc_of(self) - !self->interrupted, self->interrupted);

	if (kept && kept->found) {
		*rule = kept->rule;
		return true;
	}
	if (!kept || code->is_spent)
		return false;
	/* A trial's stack may be a false one. */
	if (!self->try_rule)
		return search(self, rule, &varies);
	if (++kept->failures > FAILURES_MAX && kept->failures & (kept->failures - 1)) {
		*rule = (struct unwind_rule){ .kind = UNWIND_NONE };
		return return_by_frame_pointer(self) >= 0 && frame_search_keeps_fp(self);
	}
	if (!search(self, rule, &varies))
		return false;
	*kept = (struct search_result){ .rule = *rule, .found = !varies };
	return true;
}

bool frame_search_keeps_fp(const struct frame_search *self)
{
	if (self->code->is_spent)
		return false;

	struct code_paths paths =
		code_flow_to_return(self->code->flow, pc_of(self), !self->interrupted);

	if (paths.uses_fp)
		return true;
	paths = follow_from_entry(self);
	for (size_t i = 0; i < paths.count; i++)
		if (!paths.layouts[i].keeps_fp)
			return false;
	return paths.count;
}

bool frame_search_leaves_fp(const struct frame_search *self)
{
	struct code_paths paths =
		code_flow_to_return(self->code->flow, pc_of(self), !self->interrupted);

	return paths.count == 1 && !paths.uses_fp && paths.layouts->fp_at == NOT_ON_STACK;
}

bool frame_search_may_return(const struct frame_search *self, uint64_t word)
{
	return may_return_to(self, word, pc_of(self));
}

/* The function that a return address is in; or NULL. */
static const struct symbol *function_of(const struct frame_search *self, uint64_t word)
{
	struct unwind_site site;

	return self->code->describe(self->code->context, word - 1, &site) && site.symbols
		       ? symtab_find(site.symbols, site.address)
		       : NULL;
}

/* A goroutine's first function has a return address that follows no call. */
static bool is_in_outermost(const struct frame_search *self, uint64_t word)
{
	struct unwind_site site;

	return self->code->describe(self->code->context, word - 1, &site) &&
	       site.rule.kind == UNWIND_OUTERMOST;
}

enum verdict frame_search_skipped(const struct frame_search *self, uint64_t word, uint64_t *caller)
{
	struct call_site call;

	if (!find_call(self, word, &call))
		return is_in_outermost(self, word) ? VERDICT_MAYBE : VERDICT_NO;
	if (!call.target)
		return VERDICT_MAYBE;

	struct code_paths calls = code_flow_to_calls(self->code->flow, call.target, pc_of(self));

	if (!calls.count)
		return calls.incomplete ? VERDICT_MAYBE : VERDICT_NO;
	*caller = calls.layouts->address;
	for (size_t i = 1; i < calls.count; i++)
		if (function_of(self, calls.layouts[i].address) != function_of(self, *caller))
			return VERDICT_MAYBE;
	self->code->call_is_uncertain |= (calls.count > 1 || calls.incomplete) && self->try_rule;
	return VERDICT_YES;
}

/*
 * The caller has saved its own return address. The call before that names the caller, whose code
 * must then call the leaf, with a frame of just that size.
 */
bool frame_search_link(const struct frame_search *self, const struct unwind_rule *rule,
		       uint64_t *link)
{
	struct call_site call;
	uint64_t word;
	size_t found = 0, candidates = 0;

	for (int64_t at = 0;
	     !found && candidates < CANDIDATES_MAX && read_word(self, rule->cfa_offset + at, &word);
	     at += WORD) {
		if (!find_call(self, word, &call) || !call.target)
			continue;

		struct code_paths calls =
			code_flow_to_calls(self->code->flow, call.target, pc_of(self));

		for (size_t i = 0; i < calls.count; i++) {
			if (calls.layouts[i].return_at == at && !calls.layouts[i].slack) {
				*link = calls.layouts[i].address;
				found++;
			}
		}
		candidates++;
	}
	self->code->call_is_uncertain |= found > 1 && self->try_rule;
	return found;
}
