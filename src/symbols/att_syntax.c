#include "symbols/att_syntax.h"

#include <ctype.h>
#include <inttypes.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define MNEMONIC_MAX 40
#define MNEMONIC_WIDTH 6
#define SUFFIXES "bwlq"

/* Prefixes. */
#define OPERAND_SIZE 0x66
#define NOTRACK 0x3e
#define REPZ 0xf3

/* These keep the suffix of their size only where no register gives it. */
static const char sized[] =
	"mov,add,cmp,lea,test,xor,sub,and,or,adc,sbb,neg,not,inc,dec,imul,mul,div,idiv,movabs,xchg,"
	"xadd,cmpxchg,bt,btc,btr,bts,bsf,bsr,bswap,tzcnt,lzcnt,popcnt,movbe,movnti,andn,bextr,blsi,"
	"blsmsk,blsr,bzhi,mulx,pdep,pext,rorx,sarx,shlx,shrx,adcx,adox,shld,shrd,stos,lods,scas,"
	"rdrand,rdseed,cvtsi2sd,cvtsi2ss,vcvtsi2sd,vcvtsi2ss";
static const char shifts[] = "shl,shr,sar,sal,rol,ror,rcl,rcr";
static const char always_64_bits[] = "push,pop,call,ret,jmp,leave,pushf,popf";

/* Whether an operand is a general register. */
static bool has_register(const char *operands)
{
	bool found = false, in_address = false;

	for (const char *at = operands; *at; at++) {
		in_address = *at == '(' || (in_address && *at != ')');
		if (*at == '%' && !in_address) {
			size_t length = strcspn(at, ",:");

			if (at[length] != ':' && memmem(at, length, "mm", 2))
				continue;
			found |= at[length] != ':';
		}
	}
	return found;
}

static bool has_wide_register(const char *operands)
{
	const char *name = strstr(operands, "%r");

	return name && !strchr(operands, '(') && name[strcspn(name, ",") - 1] != 'd';
}

static bool is_suffix_needless(const char *stem, char suffix, const char *operands)
{
	if (text_lists(always_64_bits, stem))
		return suffix == 'q';
	if (text_lists(shifts, stem))
		return has_register(operands + (text_starts(operands, "%cl,") ? 4 : 0));
	/* There is also a movq for vector registers. */
	if (text_equal(stem, "mov") && strstr(operands, "mm"))
		return false;
	return (text_lists(sized, stem) || (text_starts(stem, "cmov") && stem[4])) &&
	       has_register(operands);
}

/* Returns the mask of the operands' size. */
static uint64_t print_mnemonic(char out[MNEMONIC_MAX], const char *mnemonic, const char *operands)
{
	text_copy(out, MNEMONIC_MAX, mnemonic);

	char *stem = strrchr(out, ' ') ? strrchr(out, ' ') + 1 : out;
	char *last = stem + subtract_capped(strlen(stem), 1);
	const char *suffix = *last ? strchr(SUFFIXES, *last) : NULL;

	/* With a register of 64 bits, capstone still says movd. */
	if (text_ends(stem, "movd") && has_wide_register(operands))
		*last = 'q';
	if (!suffix)
		return text_equal(stem, "xabort") ? UINT8_MAX : UINT64_MAX;
	*last = '\0';
	if (!is_suffix_needless(stem, *suffix, operands))
		*last = *suffix;
	return UINT64_MAX >> (64 - (8 << (suffix - SUFFIXES)));
}

/* Returns the end of the number. */
static const char *print_number(char *out, size_t size, const char *at, bool is_immediate,
				uint64_t mask)
{
	bool is_negative = *at == '-';
	char *end;
	uint64_t value = strtoull(at + is_negative, &end, 0);

	if (is_immediate && is_negative)
		text_append(out, size, "0x%" PRIx64, -value & mask);
	else
		text_append(out, size, "%s0x%" PRIx64, is_negative ? "-" : "", value);
	return end;
}

/* Capstone leaves out a displacement of 0. An address on rbp, r13 or no base has one. */
static bool has_displacement(const char *address, bool is_long_nop)
{
	return is_long_nop || address[1] == ',' || text_starts(address, "(%rbp") ||
	       text_starts(address, "(%r13");
}

static void print_operands(char *out, size_t size, const char *operands, uint64_t mask,
			   bool is_long_nop)
{
	char before = ',';
	int commas = -1; /* in the address that is open */

	for (const char *at = operands; *at;) {
		if (commas < 0 && strchr(",$:*", before) &&
		    isdigit((unsigned char)at[*at == '-'])) {
			at = print_number(out, size, at, before == '$', mask);
			before = '0';
			continue;
		}
		if (*at == '(' && before != '0' && has_displacement(at, is_long_nop))
			text_append(out, size, "0x0");
		if (*at == ')' && commas == 1)
			text_append(out, size, ",1");
		commas = *at == '(' ? 0 : *at == ')' ? -1 : commas + (*at == ',' && commas >= 0);
		if (*at != ' ') {
			before = *at;
			text_append(out, size, "%c", before);
		}
		at++;
	}
}

void att_syntax_print(char *out, size_t size, const char *mnemonic, const char *operands,
		      const unsigned char *bytes, size_t length)
{
	char name[MNEMONIC_MAX];
	bool is_nop = text_starts(mnemonic, "nop");
	uint64_t mask = print_mnemonic(name, mnemonic, operands);

	if (is_nop && length == 2 && *bytes == OPERAND_SIZE) {
		text_copy(out, size, "xchg   %ax,%ax");
		return;
	}
	*out = '\0';
	if (*bytes == NOTRACK && *operands == '*' && !strchr(name, ' '))
		text_append(out, size, "notrack ");
	if (*bytes == REPZ && text_equal(name, "ret"))
		text_append(out, size, "repz ");
	if (is_nop && text_starts(operands, "%cs:")) {
		for (size_t i = 1; i < length && bytes[i] == OPERAND_SIZE; i++)
			text_append(out, size, "data16 ");
		text_append(out, size, "cs ");
		operands += strlen("%cs:");
	}
	text_append(out, size, "%-*s", *operands && !*out ? MNEMONIC_WIDTH : 0, name);
	text_append(out, size, "%s", *operands ? " " : "");
	print_operands(out, size, operands, mask, is_nop && length > 3);
}
