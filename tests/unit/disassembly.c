/*
 * Instructions and their loops, on both architectures whichever this one is. Given the arguments
 * FILE OFFSET ADDRESS SIZE, it prints that stretch of an ELF file instead.
 */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/symbols/disassembler.h"
#include "unit.h"

#define START 0x1000
#define ABORT 0x2000

static const char *function_at(UNUSED void *context, uint64_t address, uint64_t *start)
{
	*start = address & ~UINT64_C(0xfff);
	return *start == START ? "own" : *start == ABORT ? "abort@plt" : NULL;
}

static struct listing *list_at(uint64_t address, unsigned machine, const void *bytes, size_t size)
{
	struct listing *listing = listing_new("own", "/program", NULL, 1, address);
	struct machine_code code = { machine, bytes, size, .function_at = function_at };

	return listing_finish(listing, disassemble(&code, listing));
}

/* Each line is an instruction, after the depth of its loop. Frees the listing. */
static void check(struct listing *listing, const char *expected)
{
	char text[4096] = "";

	assert_null(listing->problem);
	for (const struct listed_instruction *at = listing->instructions;
	     at < listing->instructions + listing->count; at++)
		text_append(text, sizeof(text), "%u %s\n", listing->loops[at->loop].depth,
			    at->text);
	assert_string_equal(text, expected);
	listing_unref(listing);
}

#define X86(bytes) list_at(START, EM_X86_64, bytes, sizeof(bytes) - 1)

static void arm64_has_nested_loops_and_named_targets(UNUSED void **state)
{
	static const uint32_t words[] = { 0xaa0503e2, 0xf8408403, 0x8b030042, 0xf1000421,
					  0x54ffffa1, 0x37180082, 0xb5ffff44, 0xffffffff,
					  0xd65f03c0, 0x940003f7, 0x17fffff6 };

	check(list_at(START, EM_AARCH64, words, sizeof(words)), "1 mov    x2, x5\n"
								"2 ldr    x3, [x0], #8\n"
								"2 add    x2, x2, x3\n"
								"2 subs   x1, x1, #0x1\n"
								"2 b.ne   1004 <own+0x4>\n"
								"1 tbnz   w2, #3, 1024 <own+0x24>\n"
								"1 cbnz   x4, 1000 <own>\n"
								"0 .inst  0xffffffff\n"
								"0 ret\n"
								"0 bl     2000 <abort@plt>\n"
								"0 b      1000 <own>\n");
}

static void a_jump_back_from_cold_code_is_no_loop(UNUSED void **state)
{
	check(X86("\x85\xff\x74\x03\xff\xc0\xc3\x31\xc0\xeb\xf9"), "0 test   %edi,%edi\n"
								   "0 je     1007 <own+0x7>\n"
								   "0 inc    %eax\n"
								   "0 ret\n"
								   "0 xor    %eax,%eax\n"
								   "0 jmp    1004 <own+0x4>\n");
}

static void cold_code_and_padding_are_in_their_loop(UNUSED void **state)
{
	check(X86("\xeb\x03\x90\xff\xc0\x78\x05\xff\xcf\x75\xf8\xc3\x31\xc0\xeb\xf7"),
	      "0 jmp    1005 <own+0x5>\n"
	      "0 nop\n"
	      "1 inc    %eax\n"
	      "1 js     100c <own+0xc>\n"
	      "1 dec    %edi\n"
	      "1 jne    1003 <own+0x3>\n"
	      "0 ret\n"
	      "1 xor    %eax,%eax\n"
	      "1 jmp    1007 <own+0x7>\n");
}

static void a_table_of_jumps_makes_a_loop(UNUSED void **state)
{
	check(X86("\x48\x8b\x07\xff\xe0\xff\xc1\xeb\xf7\x90\xff\xc9\xeb\xf2\xc3"),
	      "1 mov    (%rdi),%rax\n"
	      "1 jmp    *%rax\n"
	      "1 inc    %ecx\n"
	      "1 jmp    1000 <own>\n"
	      "1 nop\n"
	      "1 dec    %ecx\n"
	      "1 jmp    1000 <own>\n"
	      "0 ret\n");
}

/* The second is of AVX512-FP16, which no capstone before 6 has. The last is cut short. */
static void unknown_bytes_leave_the_rest_in_step(UNUSED void **state)
{
	check(X86("\xf3\x0f\x1e\xfa\x62\xf5\x7c\x48\x58\x47\x01\x06\x48\x83\x47\x08\xff\xeb\xfe"
		  "\xb8"),
	      "0 endbr64\n"
	      "0 .byte  0x62,0xf5,0x7c,0x48,0x58,0x47,0x01\n"
	      "0 .byte  0x06\n"
	      "0 addq   $0xffffffffffffffff,0x8(%rdi)\n"
	      "1 jmp    1011 <own+0x11>\n"
	      "0 .byte  0xb8\n");
}

static void other_architectures_are_refused(UNUSED void **state)
{
	struct listing *listing = list_at(START, EM_386, "\x40\xc3", 2);

	assert_int_equal(listing->count, 0);
	assert_non_null(strstr(listing->problem, "x86-64 and arm64"));
	listing_unref(listing);
}

static void any_bytes_are_listed_whole(UNUSED void **state)
{
	unsigned char bytes[4001];
	unsigned seed = 1;

	for (int round = 0; round < 10; round++) {
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (unsigned char)rand_r(&seed);

		struct listing *listing =
			list_at(START, round % 2 ? EM_AARCH64 : EM_X86_64, bytes, sizeof(bytes));

		assert_int_equal(listing->end, START + sizeof(bytes));
		listing_unref(listing);
	}
}

static int print_stretch(char **arguments)
{
	size_t size = strtoul(arguments[3], NULL, 0);
	AUTO_FREE unsigned char *bytes = xcalloc(size, 1);
	AUTO_CLOSE int fd = open(arguments[0], O_RDONLY);
	Elf64_Ehdr header;

	if (read(fd, &header, sizeof(header)) != sizeof(header) ||
	    pread(fd, bytes, size, strtol(arguments[1], NULL, 0)) != (ssize_t)size)
		return 1;

	struct listing *listing =
		list_at(strtoull(arguments[2], NULL, 0), header.e_machine, bytes, size);

	for (size_t i = 0; i < listing->count; i++)
		printf("%" PRIx64 ":\t%s\n", listing->instructions[i].address,
		       listing->instructions[i].text);
	listing_unref(listing);
	return 0;
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arm64_has_nested_loops_and_named_targets),
		cmocka_unit_test(a_jump_back_from_cold_code_is_no_loop),
		cmocka_unit_test(cold_code_and_padding_are_in_their_loop),
		cmocka_unit_test(a_table_of_jumps_makes_a_loop),
		cmocka_unit_test(unknown_bytes_leave_the_rest_in_step),
		cmocka_unit_test(other_architectures_are_refused),
		cmocka_unit_test(any_bytes_are_listed_whole),
	};

	return count == 5 ? print_stretch(arguments + 1)
			  : cmocka_run_group_tests(tests, NULL, NULL);
}
