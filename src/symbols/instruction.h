/* What one machine instruction does to the flow of control and to the stack. */
#ifndef PMTOP_SYMBOLS_INSTRUCTION_H
#define PMTOP_SYMBOLS_INSTRUCTION_H

#include "pmtop/base/util.h"

#define INSTRUCTION_BYTES 32 /* a decoder may look at this many, whatever they are */

enum control_flow {
	FLOW_TRAP, /* also what can't be decoded */
	FLOW_NEXT,
	FLOW_BRANCH, /* to the target, or to the next */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN
};

enum stack_effect {
	STACK_ADD,	  /* sp += amount */
	STACK_ALIGN,	  /* sp is lowered by less than the amount */
	STACK_VARIABLE,	  /* sp changes by what the code doesn't tell, as in alloca() */
	STACK_SET_FP,	  /* fp = sp + amount */
	STACK_FROM_FP,	  /* sp = fp + amount */
	STACK_SET_LIMIT,  /* a loop that probes a large frame will end at sp + amount */
	STACK_REACH_LIMIT /* that loop's test */
};

struct stack_access {
	enum {
		ACCESS_NONE,
		ACCESS_SAVE,
		ACCESS_RESTORE
	} kind;
	int64_t offset; /* from the stack pointer, as the instruction leaves it */
};

struct instruction {
	size_t length;
	enum control_flow flow;
	bool indirect;
	uint64_t target; /* if indirect, the address of a pointer to that; or 0 if it is unknown */
	enum stack_effect effect;
	int64_t amount;
	struct stack_access fp, link; /* of the frame pointer, and of Arm's link register */
};

struct instruction instruction_decode_x86(const unsigned char *code, uint64_t address);

/* It looks at only 8 bytes. An entry of a PLT is taken for one jump. */
struct instruction instruction_decode_arm64(const unsigned char *code, uint64_t address);

#endif
