#include <string.h>

#include "symbols/instruction.h"

#define LENGTH_MAX 15
#define PREFIXES_MAX 12

enum {
	RSP = 4,
	RBP = 5,
	R11 = 11,
	RIP = 16,
	NO_BASE
};

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

/*
 * What follows each opcode: nothing (.), a ModRM operand (m), an immediate of 1 byte (b), of 2 (w),
 * of the operand's size up to 4 (z) or up to 8 (v), or an address (a). A capital has a ModRM
 * operand first. An x traps, or is in no compiled code.
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "xxxxxxxxxxxxxxxx"
				     "................"
				     "xxxmxxxxzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "aaaa....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZx.xxxbxx"
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbzzxb...."
				     "xxxxx.mm......mm";

/* The same after 0F. */
static const char two_byte_forms[] = "mmmmx.....xxxm.B"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmm"
				     "mmmmmmmmmxBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmx";

struct decoding {
	const unsigned char *at;
	unsigned rex;
	bool short_operand, short_address;
	unsigned map, opcode; /* the map is 0 for one byte, 1 after 0F, 2 after 0F 38, and so on */
	unsigned reg, rm;     /* for a memory operand, `rm` is its only register, or NO_BASE */
	bool in_memory;
	int64_t displacement, immediate;
};

static int64_t take_signed(struct decoding *self, size_t size)
{
	uint64_t value = 0, sign = size ? UINT64_C(1) << (8 * size - 1) : 0;

	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)*self->at++ << 8 * i;
	return (int64_t)((value ^ sign) - sign);
}

static void take_prefixes(struct decoding *self)
{
	static const unsigned char prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
						  0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	for (int i = 0; i < PREFIXES_MAX && memchr(prefixes, *self->at, sizeof(prefixes)); i++) {
		self->short_operand |= *self->at == 0x66;
		self->short_address |= *self->at++ == 0x67;
	}
	if (*self->at >> 4 == 4)
		self->rex = *self->at++;
}

/* Returns its form. */
static char take_opcode(struct decoding *self)
{
	unsigned first = *self->at++;
	size_t vex_bytes = first == 0xc5 ? 1 : first == 0xc4 ? 2 : first == 0x62 ? 3 : 0;

	if (vex_bytes) {
		self->map = vex_bytes == 1 ? 1 : *self->at & 7;
		self->at += vex_bytes;
	} else if (first == 0x0f) {
		self->map = *self->at == 0x38 ? 2 : *self->at == 0x3a ? 3 : 1;
		self->at += self->map > 1;
	} else {
		self->opcode = first;
		return one_byte_forms[first];
	}
	self->opcode = *self->at++;
	if (self->map == 1)
		return two_byte_forms[self->opcode];
	return (char)(!self->map ? 'x' : self->map == 3 ? 'B' : 'm');
}

static void take_operand(struct decoding *self)
{
	unsigned modrm = *self->at++, mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == RSP, has_index = false;

	if (has_sib) {
		has_index = (*self->at >> 3 & 7) != RSP || self->rex & REX_X;
		base = *self->at++ & 7;
	}

	bool is_fixed = !mode && base == RBP;

	self->reg = (modrm >> 3 & 7) | (self->rex & REX_R ? 8 : 0);
	self->rm = has_index || (is_fixed && has_sib) ? NO_BASE
		   : is_fixed			      ? RIP
						      : base | (self->rex & REX_B ? 8 : 0);
	self->in_memory = mode != 3;
	self->displacement = take_signed(self, mode == 1 ? 1 : mode == 2 || is_fixed ? 4 : 0);
}

static size_t immediate_size(const struct decoding *self, char form)
{
	size_t operand = self->rex & REX_W ? 8 : self->short_operand ? 2 : 4;

	/* Of this group, only TEST has one. */
	if (!self->map && (self->opcode | 1) == 0xf7 && self->reg % 8 < 2)
		form = self->opcode & 1 ? 'z' : 'b';
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'z':
	case 'Z':
		return MIN(operand, 4);
	case 'v':
		return operand;
	case 'a':
		return self->short_address ? 4 : 8;
	default:
		return 0;
	}
}

static void find_flow(const struct decoding *self, uint64_t next, struct instruction *out)
{
	unsigned opcode = self->opcode, group = self->reg % 8;

	out->flow = FLOW_NEXT;
	out->target = next + (uint64_t)self->immediate;
	if (self->map)
		out->flow = self->map == 1 && opcode >> 4 == 8 ? FLOW_BRANCH : FLOW_NEXT;
	else if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
		out->flow = FLOW_BRANCH;
	else if (opcode == 0xe8)
		out->flow = FLOW_CALL;
	else if (opcode == 0xe9 || opcode == 0xeb)
		out->flow = FLOW_JUMP;
	else if (opcode == 0xc2 || opcode == 0xc3)
		out->flow = FLOW_RETURN;
	else if (opcode == 0xff && group >= 2 && group <= 5) {
		out->flow = group == 2 ? FLOW_CALL : group == 4 ? FLOW_JUMP : FLOW_TRAP;
		out->indirect = true;
		out->target = self->rm == RIP ? next + (uint64_t)self->displacement : 0;
	}
}

static void set_effect(struct instruction *out, enum stack_effect effect, int64_t amount)
{
	out->effect = effect;
	out->amount = amount;
}

/* `to` = `from` + `amount` */
static void copy_register(struct instruction *out, unsigned to, unsigned from, int64_t amount)
{
	if (to == RSP)
		set_effect(out,
			   from == RSP	 ? STACK_ADD
			   : from == RBP ? STACK_FROM_FP
					 : STACK_VARIABLE,
			   amount);
	else if (from == RSP && (to == RBP || (to == R11 && amount < 0)))
		set_effect(out, to == RBP ? STACK_SET_FP : STACK_SET_LIMIT, amount);
}

static void apply_immediate(const struct decoding *self, struct instruction *out)
{
	enum {
		ADD = 0,
		AND = 4,
		SUB = 5,
		CMP = 7
	};

	if (self->reg == ADD || self->reg == SUB)
		set_effect(out, STACK_ADD, self->reg == ADD ? self->immediate : -self->immediate);
	else if (self->reg == AND && self->immediate < 0)
		set_effect(out, STACK_ALIGN, -self->immediate);
	else if (self->reg != CMP)
		set_effect(out, STACK_VARIABLE, 0);
}

static void find_arithmetic(const struct decoding *self, struct instruction *out)
{
	unsigned opcode = self->opcode, rm = self->in_memory ? NO_BASE : self->rm;
	unsigned to = opcode & 2 ? self->reg : rm, from = opcode & 2 ? rm : self->reg;

	if (opcode == 0x8d) /* lea */
		copy_register(out, self->reg, self->rm, self->displacement);
	else if (opcode == 0x89 || opcode == 0x8b) /* mov */
		copy_register(out, to, from, 0);
	else if ((opcode == 0x81 || opcode == 0x83) && rm == RSP)
		apply_immediate(self, out);
	else if ((opcode == 0x39 || opcode == 0x3b) && !self->in_memory &&
		 (to == RSP || from == RSP)) /* cmp */
		out->effect = from == R11 ? STACK_REACH_LIMIT : STACK_VARIABLE;
	else if (opcode < 0x38 && opcode % 8 < 4 && to == RSP)
		out->effect = STACK_VARIABLE;
}

static void find_effect(const struct decoding *self, struct instruction *out)
{
	unsigned opcode = self->opcode;
	bool of_fp = opcode % 8 == RBP && !(self->rex & REX_B);

	if (opcode >> 3 == 0x50 >> 3) {
		out->amount = -8;
		out->fp.kind = of_fp ? ACCESS_SAVE : ACCESS_NONE;
	} else if (opcode >> 3 == 0x58 >> 3) {
		out->amount = 8;
		out->fp = (struct stack_access){ of_fp ? ACCESS_RESTORE : ACCESS_NONE, -8 };
	} else if (opcode == 0xc9) { /* leave */
		set_effect(out, STACK_FROM_FP, 8);
		out->fp = (struct stack_access){ ACCESS_RESTORE, -8 };
	} else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
		   (opcode == 0xff && self->reg % 8 == 6)) {
		out->amount = -8;
	} else if (opcode == 0x8f || opcode == 0x9d) {
		out->amount = 8;
	} else if (self->rex & REX_W) {
		find_arithmetic(self, out);
	}
}

struct instruction instruction_decode_x86(const unsigned char *code, uint64_t address)
{
	struct decoding self = { .at = code };
	struct instruction out = { .length = 1 };

	take_prefixes(&self);

	char form = take_opcode(&self);

	if (form == 'm' || form == 'B' || form == 'Z')
		take_operand(&self);
	self.immediate = take_signed(&self, immediate_size(&self, form));
	out.length = (size_t)(self.at - code);
	if (form == 'x' || out.length > LENGTH_MAX)
		return out;
	find_flow(&self, address + out.length, &out);
	if (!self.map)
		find_effect(&self, &out);
	return out;
}
