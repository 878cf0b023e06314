#include "symbols/arm64_syntax.h"

#include <ctype.h>
#include <inttypes.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* Their immediates are in hexadecimal. Offsets and the numbers of bits are in decimal. */
static const char with_hex[] = "add,adds,sub,subs,cmp,cmn,and,ands,orr,eor,bic,tst,ccmp,ccmn,fccmp,"
			       "fccmpe,mov,movz,movn,movk,movi,mvni,svc,brk,hlt,hint";

static void print_operands(char *out, size_t size, const char *mnemonic, const char *operands)
{
	for (const char *at = operands; *at;) {
		bool is_number = *at == '#' && isdigit((unsigned char)at[1 + (at[1] == '-')]);
		bool is_shift = at - operands >= 2 && at[-2] != ',';
		char *end = NULL;
		/* A negative number wraps around. */
		uint64_t value = is_number ? strtoull(at + 1, &end, 0) : 0;

		if (!is_number || *end == '.') {
			text_append(out, size, "%c", *at++);
			continue;
		}
		if (text_lists("adr,adrp", mnemonic))
			text_append(out, size, "%" PRIx64, value);
		else if (text_lists(with_hex, mnemonic) && !is_shift)
			text_append(out, size, "#0x%" PRIx64,
				    *operands == 'w' ? (uint32_t)value : value);
		else
			text_append(out, size, "#%" PRId64, (int64_t)value);
		at = end;
	}
}

/* Several instructions only put a constant in a register. Returns whether this is one. */
static bool print_move(char *out, size_t size, const char *mnemonic, const char *operands)
{
	const char *number = strchr(operands, '#'), *shift = strstr(operands, "lsl #");

	if (!number || !(text_lists("movz,movn", mnemonic) ||
			 (text_equal(mnemonic, "orr") && strstr(operands, "zr, #"))))
		return false;

	uint64_t value = (uint64_t)strtoull(number + 1, NULL, 0)
			 << (shift ? strtoul(shift + strlen("lsl #"), NULL, 0) % 64 : 0);

	value = text_equal(mnemonic, "movn") ? ~value : value;
	snprintf(out, size, "mov    %.*s, #0x%" PRIx64, (int)strcspn(operands, ","), operands,
		 *operands == 'w' ? (uint32_t)value : value);
	return true;
}

/* Two conditions have two names each. `end` is just after the word. */
static void rename_condition(const char *text, char *end)
{
	if (end - text < 3 || !strchr(". ", end[-3]))
		return;
	if (text_starts(end - 2, "hs") || text_starts(end - 2, "lo")) {
		end[-1] = end[-2] == 'h' ? 's' : 'c';
		end[-2] = 'c';
	}
}

void arm64_syntax_print(char *out, size_t size, const char *mnemonic, const char *operands)
{
	if (print_move(out, size, mnemonic, operands))
		return;
	snprintf(out, size, *operands ? "%-6s " : "%s",
		 text_equal(mnemonic, "ins") ? "mov" : mnemonic);
	print_operands(out, size, mnemonic, operands);
	rename_condition(out, out + (text_starts(out, "b.") ? strcspn(out, " ") : strlen(out)));
}
