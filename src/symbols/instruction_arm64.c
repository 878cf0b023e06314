#include <string.h>

#include "symbols/instruction.h"

enum {
	FP = 29,
	LR = 30,
	SP = 31
};

static unsigned bits(uint32_t word, unsigned first, unsigned count)
{
	return word >> first & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned first, unsigned count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return ((int64_t)bits(word, first, count) ^ sign) - sign;
}

/* An entry of a PLT starts with: adrp x16, page; ldr x17, [x16, offset] */
static bool decode_plt_entry(const uint32_t *words, uint64_t address, struct instruction *out)
{
	if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
		return false;

	int64_t pages = signed_bits(words[0], 5, 19) * 4 + bits(words[0], 29, 2);

	out->flow = FLOW_JUMP;
	out->indirect = true;
	out->target = (address & ~UINT64_C(0xfff)) + ((uint64_t)pages << 12) +
		      (uint64_t)bits(words[1], 10, 12) * 8;
	return true;
}

static void decode_flow(uint32_t word, uint64_t address, struct instruction *out)
{
	static const enum control_flow by_register[8] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN };
	int64_t distance = 0;

	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		distance = signed_bits(word, 0, 26);
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		out->flow = FLOW_BRANCH;
		distance = signed_bits(word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		out->flow = FLOW_BRANCH;
		distance = signed_bits(word, 5, 14);
	} else if ((word & 0xfe000000) == 0xd6000000) {
		out->flow = by_register[bits(word, 21, 3)];
		out->indirect = true;
	} else if ((word & 0xffe00000) == 0xd4200000 || !(word >> 16)) { /* brk, udf */
		out->flow = FLOW_TRAP;
	}
	out->target = out->indirect ? 0 : address + (uint64_t)distance * 4;
}

static void decode_arithmetic(uint32_t word, struct instruction *out)
{
	unsigned to = bits(word, 0, 5), from = bits(word, 5, 5);

	/* These two add a register to sp, and align it. */
	if ((word & 0xbfe0001f) == 0x8b20001f || (word & 0xff80001f) == 0x9200001f)
		out->effect = STACK_VARIABLE;
	if ((word & 0xbf800000) != 0x91000000 || (to != SP && (to != FP || from != SP)))
		return;
	out->amount = ((int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1)) *
		      (bits(word, 30, 1) ? -1 : 1);
	out->effect = to == FP	   ? STACK_SET_FP
		      : from == SP ? STACK_ADD
		      : from == FP ? STACK_FROM_FP
				   : STACK_VARIABLE;
}

static void note_access(uint32_t word, unsigned number, int64_t offset, struct instruction *out)
{
	if (number == FP || number == LR)
		*(number == FP ? &out->fp : &out->link) =
			(struct stack_access){ bits(word, 22, 1) ? ACCESS_RESTORE : ACCESS_SAVE,
					       offset };
}

/* Loads and stores at sp, which they may move before or afterwards. */
static void decode_access(uint32_t word, struct instruction *out)
{
	unsigned size = bits(word, 30, 2);
	bool vector = bits(word, 26, 1);

	if ((word & 0x3a000000) == 0x28000000) { /* of a pair */
		int64_t offset = signed_bits(word, 15, 7) * (4 << (vector ? size : size / 2));

		if (bits(word, 23, 1)) {
			out->amount = offset;
			offset = bits(word, 24, 1) ? 0 : -offset;
		}
		if (!vector && size == 2) {
			note_access(word, bits(word, 0, 5), offset, out);
			note_access(word, bits(word, 10, 5), offset + 8, out);
		}
	} else if ((word & 0x3b200400) == 0x38000400) {
		out->amount = signed_bits(word, 12, 9);
		if (!vector && size == 3)
			note_access(word, bits(word, 0, 5), bits(word, 11, 1) ? 0 : -out->amount,
				    out);
	} else if ((word & 0xff800000) == 0xf9000000) {
		note_access(word, bits(word, 0, 5), (int64_t)bits(word, 10, 12) * 8, out);
	}
}

struct instruction instruction_decode_arm64(const unsigned char *code, uint64_t address)
{
	struct instruction out = { .length = sizeof(uint32_t), .flow = FLOW_NEXT };
	uint32_t words[2];

	memcpy(words, code, sizeof(words));
	if (decode_plt_entry(words, address, &out))
		return out;
	decode_flow(words[0], address, &out);
	decode_arithmetic(words[0], &out);
	if (bits(words[0], 5, 5) == SP)
		decode_access(words[0], &out);
	return out;
}
