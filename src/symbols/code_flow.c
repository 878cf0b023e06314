#include "pmtop/symbols/code_flow.h"

#include "pmtop/base/hash.h"
#include "symbols/instruction.h"

#ifdef __aarch64__
#define DECODE instruction_decode_arm64
#define PUSHED_BY_CALL 0
static const size_t call_lengths[] = { 4 };
static const unsigned char signal_return[] = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 };
#else
#define DECODE instruction_decode_x86
#define PUSHED_BY_CALL 8
static const size_t call_lengths[] = { 2, 3, 4, 5, 6, 7 };
static const unsigned char signal_return[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
#endif

#define BLOCK_SIZE 4096
#define BLOCKS_MAX 256	      /* that are read for one stack */
#define STEPS_MAX 30000	      /* instructions, in answer to one question */
#define ALL_STEPS_MAX 1000000 /* for one stack */
#define BLOCK_STEPS 256	      /* take about as long as the reading of a block */
#define ANSWERS_MAX 4096
#define UNSET INT64_MIN

struct block {
	uint64_t start;
	bool readable;
	UT_hash_handle hh;
	unsigned char bytes[BLOCK_SIZE + INSTRUCTION_BYTES];
};

enum goal {
	GOAL_CALL_SITE,
	GOAL_RETURN,
	GOAL_RETURN_AFTER_CALL,
	GOAL_ADDRESS,
	GOAL_ADDRESS_IN_FUNCTION,
	GOAL_CALLS
};

struct answer {
	struct question {
		uint64_t goal, start, address;
	} question;
	struct code_paths paths;
	struct call_site call;
	UT_hash_handle hh;
};

struct code_flow {
	code_reader *reader;
	void *context;
	size_t steps;
	struct block *blocks;
	struct answer *answers;
};

/* One way through the code. Places on the stack are distances from the first stack pointer. */
struct path {
	struct position {
		uint64_t address;
		int64_t sp, slack;
	} at;
	int64_t fp, fp_slack, limit; /* or UNSET */
	int64_t call_sp;	     /* the highest at which it has made a call; or UNSET */
	/* Each is a place, or NOT_ON_STACK. */
	struct saved_register {
		int64_t saved_at;      /* by this path */
		int64_t restored_from; /* having been saved before this path */
	} caller_fp, link;
};

struct visit {
	struct position at;
	UT_hash_handle hh;
};

struct search {
	struct code_flow *flow;
	struct question question;
	struct code_paths found;
	struct path *pending;
	size_t pending_count, steps;
	struct visit *visits;
	/* A jump through a table leads to code that follows another jump, or a return. */
	struct path table_jump;
	uint64_t *cases;
	size_t case_count;
};

struct code_flow *code_flow_new(void)
{
	return xcalloc(1, sizeof(struct code_flow));
}

void code_flow_free(struct code_flow *self)
{
	if (self)
		HASH_FREE(self->answers);
	free(self);
}

void code_flow_open(struct code_flow *self, code_reader *reader, void *context)
{
	self->reader = reader;
	self->context = context;
	self->steps = 0;
}

/* What could not be read through one thread may be readable through the next. */
size_t code_flow_close(struct code_flow *self)
{
	size_t effort = self->steps + (size_t)HASH_COUNT(self->blocks) * BLOCK_STEPS;
	bool failed = HASH_COUNT(self->blocks) > 0;

	for (const struct block *block = self->blocks; block; block = block->hh.next)
		failed &= !block->readable;
	if (failed || HASH_COUNT(self->answers) > ANSWERS_MAX)
		HASH_FREE(self->answers);
	HASH_FREE(self->blocks);
	return effort;
}

/* INSTRUCTION_BYTES of them; or NULL. */
static const unsigned char *bytes_at(struct code_flow *self, uint64_t address)
{
	uint64_t start = address - address % BLOCK_SIZE;
	struct block *block;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->blocks, &start, sizeof(start), block);
	if (!block && HASH_COUNT(self->blocks) < BLOCKS_MAX) {
		block = xcalloc(1, sizeof(*block));
		block->start = start;
		block->readable =
			self->reader(self->context, start, block->bytes, sizeof(block->bytes));
		HASH_ADD(hh, self->blocks, start, sizeof(start), block);
	}
	return block && block->readable ? block->bytes + address % BLOCK_SIZE : NULL;
}

/* Its length is 0 if it can't be read. */
static struct instruction decode(struct code_flow *self, uint64_t address)
{
	const unsigned char *code = bytes_at(self, address);

	return code ? DECODE(code, address) : (struct instruction){ .flow = FLOW_TRAP };
}

/* 0 if it is unknown. */
static uint64_t target_of(struct code_flow *self, const struct instruction *instruction)
{
	uint64_t target = instruction->target;
	const unsigned char *pointer =
		instruction->indirect && target ? bytes_at(self, target) : NULL;

	if (pointer)
		memcpy(&target, pointer, sizeof(target));
	return instruction->indirect && !pointer ? 0 : target;
}

static bool seeks_return(const struct search *self)
{
	return self->question.goal == GOAL_RETURN || self->question.goal == GOAL_RETURN_AFTER_CALL;
}

static void add_layout(struct search *self, struct frame_layout layout)
{
	struct code_paths *found = &self->found;

	for (size_t i = 0; i < found->count; i++)
		if (found->layouts[i].address == layout.address &&
		    found->layouts[i].cfa == layout.cfa &&
		    found->layouts[i].return_at == layout.return_at &&
		    found->layouts[i].slack == layout.slack)
			return;
	if (found->count < LAYOUTS_MAX)
		found->layouts[found->count++] = layout;
	else
		found->incomplete = true;
}

static int64_t distance(int64_t place, int64_t sp)
{
	return place == NOT_ON_STACK || place < sp ? NOT_ON_STACK : place - sp;
}

static void arrive(struct search *self, const struct path *path)
{
	int64_t sp = path->at.sp;

	if (sp <= 0)
		add_layout(self,
			   (struct frame_layout){
				   path->at.address, PUSHED_BY_CALL - sp,
				   distance(PUSHED_BY_CALL ? 0 : path->link.saved_at, sp),
				   distance(path->caller_fp.saved_at, sp), path->at.slack,
				   path->fp != UNSET && path->fp == path->caller_fp.saved_at });
}

/*
 * A function that makes a call has a frame to give back. A path that gives none has run on past a
 * call that never returns, into the next function.
 */
static void leave(struct search *self, const struct path *path)
{
	int64_t sp = path->at.sp;

	if (!path->at.slack && sp >= 0 && sp > path->call_sp)
		add_layout(self,
			   (struct frame_layout){
				   self->question.start, sp + PUSHED_BY_CALL,
				   distance(PUSHED_BY_CALL ? sp : path->link.restored_from, 0),
				   distance(path->caller_fp.restored_from, 0), 0, false });
}

static void note_access(struct saved_register *saved, struct stack_access access, int64_t sp)
{
	int64_t at = sp + access.offset;

	if (access.kind == ACCESS_SAVE && saved->saved_at == NOT_ON_STACK)
		saved->saved_at = at;
	else if (access.kind == ACCESS_RESTORE && saved->saved_at == at)
		saved->saved_at = NOT_ON_STACK;
	else if (access.kind == ACCESS_RESTORE)
		saved->restored_from = at;
}

/* Returns whether the path can be followed further. */
static bool move_stack(struct search *self, struct path *path, const struct instruction *step)
{
	struct position *at = &path->at;

	if (step->effect == STACK_FROM_FP) {
		if (path->fp == UNSET) {
			self->found.uses_fp = self->found.incomplete = true;
			return false;
		}
		at->sp = path->fp + step->amount;
		at->slack = path->fp_slack;
	} else if (step->effect == STACK_SET_FP) {
		path->fp = at->sp + step->amount;
		path->fp_slack = at->slack;
	} else if (at->slack == ANY_SLACK) {
		return true;
	} else if (step->effect == STACK_ADD) {
		at->sp += step->amount;
	} else if (step->effect == STACK_ALIGN) {
		at->slack += step->amount;
	} else if (step->effect == STACK_SET_LIMIT) {
		path->limit = at->sp + step->amount;
	} else if (step->effect == STACK_REACH_LIMIT && path->limit != UNSET) {
		at->sp = path->limit;
	} else {
		at->slack = ANY_SLACK;
	}
	note_access(&path->caller_fp, step->fp, at->sp);
	note_access(&path->link, step->link, at->sp);
	return true;
}

static void branch_to(struct search *self, struct path path, uint64_t address)
{
	struct visit *visit;

	path.at.address = address;
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->visits, &path.at, sizeof(path.at), visit);
	if (visit)
		return;
	visit = xcalloc(1, sizeof(*visit));
	visit->at = path.at;
	HASH_ADD(hh, self->visits, at, sizeof(visit->at), visit);
	APPEND(self->pending, self->pending_count, path);
}

static bool is_before_goal(const struct search *self, uint64_t address)
{
	return self->question.goal == GOAL_ADDRESS_IN_FUNCTION && address > self->question.start &&
	       address <= self->question.address;
}

/* With its frame given back, it is a tail call. Otherwise it is through a table. */
static void jump_anywhere(struct search *self, const struct path *path)
{
	if (seeks_return(self) && path->call_sp != UNSET)
		leave(self, path);
	else if (path->at.sp < 0 && is_before_goal(self, path->at.address))
		self->table_jump = *path;
	self->found.incomplete = true;
}

static void follow(struct search *self, struct path path)
{
	while (self->steps++ < STEPS_MAX && self->flow->steps++ < ALL_STEPS_MAX) {
		if (self->question.goal != GOAL_CALLS && path.at.address == self->question.address)
			arrive(self, &path);

		struct instruction step = decode(self->flow, path.at.address);
		uint64_t target = step.flow > FLOW_NEXT ? target_of(self->flow, &step) : 0;

		path.at.address += step.length;
		if (!step.length)
			break;
		if (!move_stack(self, &path, &step))
			return;
		if (step.flow == FLOW_CALL) {
			path.call_sp = MAX(path.call_sp, path.at.sp);
			if (self->question.goal == GOAL_CALLS && target &&
			    code_flow_from_entry(self->flow, target, self->question.address, false)
				    .count)
				arrive(self, &path);
		}
		if (step.flow == FLOW_NEXT || step.flow == FLOW_CALL)
			continue;
		if (step.flow == FLOW_BRANCH)
			branch_to(self, path, path.at.address);
		else if (is_before_goal(self, path.at.address))
			APPEND(self->cases, self->case_count, path.at.address);
		if (step.flow == FLOW_RETURN && seeks_return(self))
			leave(self, &path);
		else if (step.flow == FLOW_JUMP && !target)
			jump_anywhere(self, &path);
		else if (step.flow == FLOW_JUMP || step.flow == FLOW_BRANCH)
			branch_to(self, path, target);
		return;
	}
	self->found.incomplete = self->found.unseen = true;
}

static struct code_paths explore(struct code_flow *flow, struct question question)
{
	struct search self = { .flow = flow, .question = question };

	branch_to(&self,
		  (struct path){ .fp = UNSET,
				 .limit = UNSET,
				 .caller_fp = { NOT_ON_STACK, NOT_ON_STACK },
				 .link = { NOT_ON_STACK, NOT_ON_STACK },
				 .call_sp = question.goal == GOAL_RETURN_AFTER_CALL ? 0 : UNSET },
		  question.start);
	/* Breadth first, so that the limit on steps leaves out the longest paths. */
	for (size_t next = 0; next < self.pending_count;) {
		follow(&self, self.pending[next++]);
		while (next == self.pending_count && !self.found.count &&
		       self.table_jump.at.address && self.case_count)
			branch_to(&self, self.table_jump, self.cases[--self.case_count]);
	}
	HASH_FREE(self.visits);
	free(self.pending);
	free(self.cases);
	return self.found;
}

static struct call_site find_call(struct code_flow *self, uint64_t address)
{
	const unsigned char *code = bytes_at(self, address);
	struct call_site site = { .of_signal = code && memcmp(code, signal_return,
							      sizeof(signal_return)) == 0,
				  .unseen = !code };

	for (size_t i = 0; i < ARRAY_SIZE(call_lengths); i++) {
		struct instruction call = decode(self, address - call_lengths[i]);

		if (call.flow != FLOW_CALL || call.length != call_lengths[i])
			continue;
		site.indirect |= call.indirect;
		if (call.target)
			*(call.indirect ? &site.pointed : &site.target) = target_of(self, &call);
	}
	return site;
}

static const struct answer *ask(struct code_flow *self, struct question question)
{
	struct answer *answer;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->answers, &question, sizeof(question), answer);
	if (answer)
		return answer;
	answer = xcalloc(1, sizeof(*answer));
	answer->question = question;
	if (question.goal == GOAL_CALL_SITE)
		answer->call = find_call(self, question.address);
	else
		answer->paths = explore(self, question);
	HASH_ADD(hh, self->answers, question, sizeof(question), answer);
	return answer;
}

struct call_site code_flow_call_before(struct code_flow *self, uint64_t address)
{
	return ask(self, (struct question){ GOAL_CALL_SITE, 0, address })->call;
}

struct code_paths code_flow_to_return(struct code_flow *self, uint64_t address, bool after_call)
{
	enum goal goal = after_call ? GOAL_RETURN_AFTER_CALL : GOAL_RETURN;

	return ask(self, (struct question){ goal, address, UINT64_MAX })->paths;
}

struct code_paths code_flow_from_entry(struct code_flow *self, uint64_t entry, uint64_t address,
				       bool in_one_function)
{
	enum goal goal = in_one_function ? GOAL_ADDRESS_IN_FUNCTION : GOAL_ADDRESS;

	return ask(self, (struct question){ goal, entry, address })->paths;
}

struct code_paths code_flow_to_calls(struct code_flow *self, uint64_t entry, uint64_t address)
{
	return ask(self, (struct question){ GOAL_CALLS, entry, address })->paths;
}
