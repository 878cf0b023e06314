/*
 * Arbitrary registers and stack bytes, unwound by the call frame information of this process's own
 * files. Random words would seldom be in code or on the stack, so some are turned into such.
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

	struct sample_stacks stacks = { .has_user = true,
					.registers = words,
					.bytes = (char *)(words + REGISTER_WORDS),
					.size = (count - REGISTER_WORDS) * sizeof(*words) };
	struct registers registers;

	registers_load(&registers, words);
	namer.searches = size % 2;
	stack_namer_name(&namer, self,
			 &(struct perf_record){ .pid = getpid(),
						.tid = getpid(),
						.address = registers.pc,
						.stacks = &stacks },
			 &stack);
	if (stack.count < 2 || stack.count > ARRAY_SIZE(stack.frames))
		abort();
	named_stack_free(&stack);
	free(words);
	return 0;
}
