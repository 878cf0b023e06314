/*
 * Arbitrary registers, stack bytes and chains, unwound by the tables and the code of this process's
 * own files. Random words would seldom be in code or on the stack, so some are turned into such.
 */
#include <unistd.h>

#include "fuzz.h"
#include "sources/sampler/stack_namer.h"

#define STACK_ADDRESS UINT64_C(0x7ffe00000000)
#define REGISTER_WORDS 33

static uint64_t make_likely(uint64_t word, const struct mappings *code)
{
	const struct mapping *mapping = &code->items[(word >> 32 & 0xff) % code->count];

	switch (word >> 62) {
	case 1:
		return mapping->start + (uint32_t)word % (mapping->end - mapping->start);
	case 2:
		return STACK_ADDRESS + (word & 0xfff);
	default:
		return word;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct stack_frames frames;
	static struct profile_target target;
	static struct processes processes = { .target = &target, .objects = { &frames, true } };
	static struct stack_namer namer;
	size_t count = size / sizeof(uint64_t);
	struct named_stack stack;

	if (count < REGISTER_WORDS)
		return 0;
	if (!namer.processes)
		stack_namer_init(&namer, &processes);

	struct process *self = processes_get(&processes, getpid());
	const struct mappings *code = process_mappings(&processes, self, getpid());
	uint64_t *words = xmemdup(data, count * sizeof(*words));

	for (size_t i = 0; i < count; i++)
		words[i] = make_likely(words[i], code);

	size_t chain_count = size / 2 % 4 * (count - REGISTER_WORDS) / 4;
	struct sample_stacks stacks = { .has_user = true,
					.registers = words,
					.bytes = (char *)(words + REGISTER_WORDS),
					.size = (count - REGISTER_WORDS - chain_count) *
						sizeof(*words),
					.is_full = count % 2,
					.chain_count = chain_count };
	struct registers registers;

	/* No file here is Go's, so the leaf may be made out to be a function of that. */
	registers_load(&registers, words);

	const struct mapping *leaf = mappings_find(code, registers.pc & ADDRESS_MASK);
	struct code_site *site = NULL, own = { 0 };

	if (words[0] & 1 && leaf && leaf->object && mapping_load(leaf, getpid())) {
		site = (struct code_site *)object_describe(
			leaf->object, mapping_file_address(leaf, registers.pc & ADDRESS_MASK));
		own = *site;
		site->rule.kind = words[0] & 2 ? UNWIND_SWITCH : UNWIND_SIMPLE;
		site->rule.keeps_fp = words[0] & 4;
	}
	namer.searches = size % 2;
	stack_namer_name(&namer, self,
			 &(struct perf_record){ .pid = getpid(),
						.tid = getpid(),
						.address = registers.pc,
						.stacks = &stacks },
			 &stack);
	if (stack.count < 2 || stack.count > ARRAY_SIZE(stack.frames))
		abort();
	if (site)
		((struct code_site *)object_describe(leaf->object, own.address))->rule = own.rule;
	named_stack_free(&stack);
	free(words);
	return 0;
}
