#include "sources/sampler/perf_record.h"

#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/symbols/registers.h"

#define TRAILER_WORDS 3 /* pid and tid, time, and event id; they end every record but a sample */
#define MAP_WORDS 8	/* the words of an mmap record before its path */

/* Returns one of the two 32-bit ids that a word holds. */
static pid_t id_in_word(const uint64_t *word, size_t which)
{
	uint32_t ids[2];

	memcpy(ids, word, sizeof(ids));
	return (pid_t)ids[which];
}

static enum record_mode mode_of(const struct perf_event_header *header)
{
	switch (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return MODE_USER;
	case PERF_RECORD_MISC_GUEST_KERNEL:
	case PERF_RECORD_MISC_GUEST_USER:
		return MODE_GUEST;
	default:
		return MODE_KERNEL;
	}
}

struct words {
	const uint64_t *items;
	size_t count;
};

/* Takes the next words. Returns NULL, from then on, if there are too few. */
static const uint64_t *take(struct words *words, uint64_t count)
{
	const uint64_t *taken = count <= words->count ? words->items : NULL;

	*words = taken ? (struct words){ taken + count, words->count - (size_t)count }
		       : (struct words){ 0 };
	return taken;
}

static uint64_t take_one(struct words *words)
{
	const uint64_t *word = take(words, 1);

	return word ? *word : 0;
}

/* A call chain has marks that say which mode the addresses after them are in. */
static size_t copy_chain(uint64_t *out, const uint64_t *chain, size_t count, uint64_t wanted)
{
	uint64_t context = 0;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (chain[i] >= (uint64_t)PERF_CONTEXT_MAX)
			context = chain[i];
		else if (context == wanted)
			out[kept++] = chain[i];
	}
	return kept;
}

/* The record has room for the most that may be copied of the stack. Only what was used is kept. */
static struct sample_stacks *decode_stacks(struct words *words)
{
	uint64_t chain_count = take_one(words);
	const uint64_t *chain = take(words, chain_count);
	uint64_t abi = SAMPLED_REGISTERS ? take_one(words) : 0;
	size_t register_count = abi ? (size_t)__builtin_popcountll(SAMPLED_REGISTERS) : 0;
	const uint64_t *registers = take(words, register_count);
	uint64_t room = (SAMPLED_REGISTERS ? take_one(words) : 0) / sizeof(uint64_t);
	const uint64_t *bytes = take(words, room);
	uint64_t used = room ? take_one(words) / sizeof(uint64_t) : 0;

	if (!words->items || used > room)
		return NULL;

	struct sample_stacks *stacks = xresize(
		NULL, 1,
		sizeof(*stacks) + (size_t)(register_count + used + chain_count) * sizeof(uint64_t));
	uint64_t *user = stacks->words + register_count + used;
	size_t user_count =
		copy_chain(user, chain, (size_t)chain_count, (uint64_t)PERF_CONTEXT_USER);
	uint64_t *kernel = user + user_count;

	*stacks =
		(struct sample_stacks){ .kernel = kernel,
					.has_user = abi || !SAMPLED_REGISTERS,
					.registers = abi == PERF_SAMPLE_REGS_ABI_64 ? stacks->words
										    : NULL,
					.bytes = (const char *)(stacks->words + register_count),
					.size = (size_t)used * sizeof(uint64_t),
					.is_full = used == room,
					.chain_count = user_count };
	memcpy(stacks->words, registers, register_count * sizeof(uint64_t));
	memcpy(stacks->words + register_count, bytes, stacks->size);
	stacks->kernel_count =
		copy_chain(kernel, chain, (size_t)chain_count, (uint64_t)PERF_CONTEXT_KERNEL);
	return stacks;
}

static bool decode_sample(const struct perf_event_header *header, bool has_stacks,
			  struct words words, struct perf_record *record)
{
	const uint64_t *start = take(&words, 4);

	if (!start)
		return false;
	*record = (struct perf_record){ .kind = RECORD_SAMPLE,
					.id = start[0],
					.address = start[1],
					.pid = id_in_word(&start[2], 0),
					.tid = id_in_word(&start[2], 1),
					.time = start[3],
					.mode = mode_of(header) };
	record->stacks = has_stacks ? decode_stacks(&words) : NULL;
	return true;
}

/* The idle task, and tasks outside this PID namespace, have no id. */
static bool decode_switch(const struct perf_event_header *header, const uint64_t *trailer,
			  struct perf_record *record)
{
	*record = (struct perf_record){ .kind = header->misc & PERF_RECORD_MISC_SWITCH_OUT
							? RECORD_SWITCH_OUT
							: RECORD_SWITCH_IN,
					.pid = id_in_word(trailer, 0),
					.tid = id_in_word(trailer, 1),
					.time = trailer[1] };
	return record->tid > 0;
}

static bool decode_kernel_symbol(const uint64_t *words, size_t count, struct perf_record *record)
{
	struct {
		uint32_t length;
		uint16_t type, flags;
	} symbol;

	memcpy(&symbol, &words[1], sizeof(symbol));
	*record = (struct perf_record){
		.kind = symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? RECORD_KERNEL_UNLOAD
									    : RECORD_KERNEL_LOAD,
		.time = record->time,
		.address = words[0],
		.length = symbol.length,
		.path = xstrndup((const char *)(words + 2), (count - 2) * sizeof(*words))
	};
	return true;
}

/* The kernel's addresses come last in the stacks' one allocation. */
struct perf_record perf_record_copy_sample(const struct perf_record *record)
{
	const struct sample_stacks *from = record->stacks;
	struct perf_record copy = *record;

	if (!from)
		return copy;

	const char *start = (const char *)from;
	char *to =
		xmemdup(from, (size_t)((const char *)(from->kernel + from->kernel_count) - start));

	copy.stacks = (struct sample_stacks *)(void *)to;
	copy.stacks->kernel = copy.stacks->words + (from->kernel - from->words);
	copy.stacks->registers = from->registers ? copy.stacks->words : NULL;
	copy.stacks->bytes = to + (from->bytes - start);
	return copy;
}

void perf_record_free(struct perf_record *record)
{
	free(record->path);
	free(record->stacks);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct perf_record *)a)->time,
		       ((const struct perf_record *)b)->time);
}

void record_batch_apply(struct record_batch *batch, uint64_t until,
			void (*apply)(void *context, const struct perf_record *record,
				      uint64_t wall_ns),
			void *context)
{
	uint64_t now = clock_now(), wall_offset = clock_wall() - now;
	size_t kept = 0;

	sort_array(batch->records, batch->count, sizeof(*batch->records), compare_times);
	for (size_t i = 0; i < batch->count; i++) {
		struct perf_record *record = &batch->records[i];

		if (record->time > until) {
			batch->records[kept++] = *record;
		} else {
			apply(context, record, record->time + wall_offset);
			perf_record_free(record);
		}
	}
	batch->count = kept;
}

void record_batch_free(struct record_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		perf_record_free(&batch->records[i]);
	free(batch->records);
}

bool perf_record_decode(const struct perf_event_header *header, bool has_stacks,
			struct perf_record *record)
{
	const uint64_t *words = (const uint64_t *)(header + 1);
	size_t count = (header->size - sizeof(*header)) / sizeof(*words);

	if (header->type == PERF_RECORD_SAMPLE)
		return decode_sample(header, has_stacks, (struct words){ words, count }, record);
	if (header->type == PERF_RECORD_SWITCH || header->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return count >= TRAILER_WORDS &&
		       decode_switch(header, words + count - TRAILER_WORDS, record);
	if (count < TRAILER_WORDS + 2)
		return false;
	*record = (struct perf_record){ .time = words[count - 2],
					.pid = id_in_word(words, 0),
					.tid = id_in_word(words, 1) };
	count -= TRAILER_WORDS;
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		if (count <= MAP_WORDS)
			return false;
		record->kind = RECORD_MAP;
		record->address = words[1];
		record->length = words[2];
		record->offset = words[3];
		record->device = (uint64_t)(uint32_t)id_in_word(&words[4], 0) << 32 |
				 (uint32_t)id_in_word(&words[4], 1);
		record->inode = words[5];
		record->path = xstrndup((const char *)(words + MAP_WORDS),
					(count - MAP_WORDS) * sizeof(*words));
		return true;
	case PERF_RECORD_COMM:
		record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC
			       : record->pid == record->tid		 ? RECORD_RENAME
									 : RECORD_THREAD_RENAME;
		memcpy(record->command, words + 1,
		       MIN((count - 1) * sizeof(*words), sizeof(record->command) - 1));
		return true;
	case PERF_RECORD_FORK:
		record->parent = id_in_word(words, 1);
		record->kind = record->pid == record->parent ? RECORD_THREAD : RECORD_FORK;
		record->tid = id_in_word(&words[1], record->kind == RECORD_FORK);
		record->creator = id_in_word(&words[1], 1);
		return true;
	case PERF_RECORD_EXIT:
		record->tid = id_in_word(&words[1], 0);
		record->kind = record->pid == record->tid ? RECORD_EXIT : RECORD_THREAD_EXIT;
		return true;
	case PERF_RECORD_KSYMBOL:
		return decode_kernel_symbol(words, count, record);
	case PERF_RECORD_LOST:
		record->kind = RECORD_LOST;
		record->lost = words[1];
		return true;
	default:
		record->kind = RECORD_THROTTLE;
		return header->type == PERF_RECORD_THROTTLE;
	}
}
