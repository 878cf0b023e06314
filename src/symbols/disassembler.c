#include "pmtop/symbols/disassembler.h"

#if HAVE_CAPSTONE

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "symbols/arm64_syntax.h"
#include "symbols/att_syntax.h"
#include "symbols/instruction.h"

#define QUOTED(number) #number
#define SONAME_OF(major) "libcapstone.so." QUOTED(major)
#define SONAME SONAME_OF(CS_API_MAJOR)

#if CS_API_MAJOR >= 6
#define CS_ARCH_ARM64 CS_ARCH_AARCH64
#endif

#define TEXT_MAX 512
#define NAME_BYTES_MAX 256

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool installed;

static struct {
	typeof(cs_open) *open;
	typeof(cs_option) *option;
	typeof(cs_malloc) *malloc;
	typeof(cs_disasm_iter) *disasm_iter;
	typeof(cs_free) *free;
	typeof(cs_close) *close;
} cs;

#define FIND(library, name) (cs.name = (typeof(cs.name))dlsym(library, "cs_" #name))

static void start(void)
{
	void *library = dlopen(SONAME, RTLD_LAZY);

	installed = library && FIND(library, open) && FIND(library, option) &&
		    FIND(library, malloc) && FIND(library, disasm_iter) && FIND(library, free) &&
		    FIND(library, close);
}

const char *disassembler_problem(void)
{
	pthread_once(&once, start);
	return installed ? NULL : SONAME " can't be loaded; install capstone";
}

struct decoder {
	const struct machine_code *code;
	csh handle;
	cs_insn *decoded;

	/* Of the instruction in hand. */
	uint64_t address;
	unsigned char bytes[INSTRUCTION_BYTES];
	size_t left; /* of the function */
	struct instruction shape;
	bool is_known;
	char text[TEXT_MAX];
};

static bool decode(struct decoder *self)
{
	const uint8_t *bytes = self->bytes;
	size_t size = MIN(self->left, sizeof(self->bytes));
	uint64_t address = self->address;

	return cs.disasm_iter(self->handle, &bytes, &size, &address, self->decoded);
}

/* As objdump has it: 1139 <main+0x10>. */
static void append_address(struct decoder *self, uint64_t address)
{
	uint64_t start;
	const char *name = self->code->function_at(self->code->context, address, &start);

	text_append(self->text, TEXT_MAX, "%" PRIx64, address);
	if (!name)
		return;
	text_append(self->text, TEXT_MAX, " <%.*s", NAME_BYTES_MAX, name);
	if (address != start)
		text_append(self->text, TEXT_MAX, "+0x%" PRIx64, address - start);
	text_append(self->text, TEXT_MAX, ">");
}

static bool has_target(const struct instruction *shape)
{
	return !shape->indirect &&
	       (shape->flow == FLOW_BRANCH || shape->flow == FLOW_JUMP || shape->flow == FLOW_CALL);
}

/* The target is the last operand. */
static void name_target(struct decoder *self)
{
	char *space = strrchr(self->text, ' ');

	if (!has_target(&self->shape) || !space)
		return;
	space[1] = '\0';
	append_address(self, self->shape.target);
}

static void note_relative_address(struct decoder *self)
{
	const char *at = strstr(self->text, "(%rip)");

	if (!at)
		return;
	while (at > self->text && strchr("0123456789abcdefx-", at[-1]))
		at--;

	uint64_t address = self->address + self->shape.length + (uint64_t)strtoll(at, NULL, 16);

	text_append(self->text, TEXT_MAX, "  # ");
	append_address(self, address);
}

/* In AVX-512, capstone 4 can give an address a vector for its index, as only gathers have. */
static bool has_false_index(const cs_insn *decoded)
{
	const char *address = strchr(decoded->op_str, '(');

	return address && memmem(address, strcspn(address, ")"), "mm", 2) &&
	       !strstr(decoded->mnemonic, "gather") && !strstr(decoded->mnemonic, "scatter");
}

/* Where the two disagree on a length, capstone has taken a new instruction for an old one. */
static void decode_x86(struct decoder *self)
{
	self->shape = instruction_decode_x86(self->bytes, self->address);
	self->is_known =
		decode(self) && !has_false_index(self->decoded) &&
		(self->shape.flow == FLOW_TRAP || self->decoded->size == self->shape.length);
	if (!self->is_known) {
		self->shape.length =
			MIN(self->shape.flow == FLOW_TRAP ? 1 : self->shape.length, self->left);
		for (size_t i = 0; i < self->shape.length; i++)
			text_append(self->text, TEXT_MAX, "%s0x%02x", i ? "," : ".byte  ",
				    self->bytes[i]);
		return;
	}
	self->shape.length = self->decoded->size;
	att_syntax_print(self->text, TEXT_MAX, self->decoded->mnemonic, self->decoded->op_str,
			 self->bytes, self->shape.length);
	name_target(self);
	note_relative_address(self);
}

static void decode_arm64(struct decoder *self)
{
	uint32_t word;

	/* Without the next word, an entry of a PLT is not taken for one instruction. */
	memset(self->bytes + sizeof(word), 0, sizeof(word));
	memcpy(&word, self->bytes, sizeof(word));
	self->shape = instruction_decode_arm64(self->bytes, self->address);
	self->shape.length = MIN(self->shape.length, self->left);
	self->is_known = decode(self);
	if (!self->is_known) {
		snprintf(self->text, TEXT_MAX, ".inst  0x%08" PRIx32, word);
		return;
	}
	arm64_syntax_print(self->text, TEXT_MAX, self->decoded->mnemonic, self->decoded->op_str);
	name_target(self);
}

/*
 * The code after such a call is another path's, and joining the two would make up a loop. Go's
 * morestack starts the function again.
 */
static bool never_returns(const struct decoder *self)
{
	static const char *const patterns[] = { "abort",
						"exit",
						"_exit",
						"*longjmp*",
						"__stack_chk_fail*",
						"__assert_*fail",
						"_Unwind_Resume",
						"__cxa_*throw",
						"std::__throw_*",
						"std::terminate",
						"core::panicking::*",
						"core::*_fail",
						"core::*_failed",
						"alloc::*::handle_*error",
						"alloc::*::capacity_overflow",
						"runtime.morestack*",
						"runtime.panic[A-Zdms]*",
						"runtime.gopanic*",
						"runtime.throw" };
	uint64_t start;
	const char *name = self->code->function_at(self->code->context, self->shape.target, &start);
	AUTO_FREE char *plain = name ? xstrndup(name, strcspn(name, "@")) : NULL;

	for (size_t i = 0; plain && i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], plain, 0))
			return true;
	return false;
}

static bool is_nop(const char *text)
{
	return text_starts(text, "nop") || strstr(text, "cs nopw ") ||
	       text_equal(text, "xchg   %ax,%ax");
}

static enum successor successor_of(const struct decoder *self, bool stays_inside)
{
	const struct instruction *shape = &self->shape;

	switch (shape->flow) {
	case FLOW_NEXT:
		return is_nop(self->text) ? SUCCESSOR_PADDING : SUCCESSOR_NEXT;
	case FLOW_CALL:
		return !shape->indirect && never_returns(self) ? SUCCESSOR_NONE : SUCCESSOR_NEXT;
	case FLOW_BRANCH:
		return stays_inside ? SUCCESSOR_EITHER : SUCCESSOR_NEXT;
	case FLOW_JUMP:
		return stays_inside			   ? SUCCESSOR_TARGET
		       : shape->indirect && !shape->target ? SUCCESSOR_COMPUTED
							   : SUCCESSOR_NONE;
	default:
		return SUCCESSOR_NONE;
	}
}

static void add_instruction(struct decoder *self, struct listing *listing)
{
	size_t offset = (size_t)(listing->end - listing->start);

	self->address = listing->end;
	self->left = self->code->size - offset;
	*self->text = '\0';
	memset(self->bytes, 0, sizeof(self->bytes));
	memcpy(self->bytes, self->code->bytes + offset, MIN(self->left, sizeof(self->bytes)));
	(self->code->machine == EM_X86_64 ? decode_x86 : decode_arm64)(self);

	uint64_t target = self->shape.target - listing->start;
	bool stays_inside = has_target(&self->shape) && target < self->code->size;

	listing_add(listing,
		    (struct listed_instruction){ .text = self->text,
						 .length = (uint32_t)self->shape.length,
						 .successor = successor_of(self, stays_inside),
						 .target = stays_inside ? (uint32_t)target : 0 });
}

const char *disassemble(const struct machine_code *code, struct listing *listing)
{
	struct decoder self = { .code = code };
	bool is_x86 = code->machine == EM_X86_64;

	if (disassembler_problem())
		return disassembler_problem();
	if (!is_x86 && code->machine != EM_AARCH64)
		return "pmtop shows only those of x86-64 and arm64";
	if (cs.open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM,
		    &self.handle))
		return SONAME " was built without this architecture; install a full build";
	if (!is_x86 || !cs.option(self.handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT))
		self.decoded = cs.malloc(self.handle);
	while (self.decoded && listing->end - listing->start < code->size)
		add_instruction(&self, listing);
	if (self.decoded)
		cs.free(self.decoded, 1);
	cs.close(&self.handle);
	return self.decoded ? NULL : SONAME " was built without AT&T syntax; install a full build";
}

#else

const char *disassembler_problem(void)
{
	return "this pmtop was built without capstone; install its headers, and build again";
}

const char *disassemble(UNUSED const struct machine_code *code, UNUSED struct listing *listing)
{
	return disassembler_problem();
}

#endif
