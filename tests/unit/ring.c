/* Reading a sample ring. */
#include <stdlib.h>
#include <string.h>

#include "sources/sampler/cpu_rings.h"
#include "sources/sampler/stack_namer.h"
#include "unit.h"

#define SIZE 256

static struct perf_event_mmap_page *page;
static char *data;

static int map_ring(UNUSED void **state)
{
	page = xcalloc((size_t)getpagesize() + SIZE, 1);
	data = (char *)page + getpagesize();
	return 0;
}

static struct record_batch drain(void)
{
	struct cpu_rings rings = { .items = &(struct cpu_ring){ .map = page },
				   .count = 1,
				   .data_size = SIZE };
	struct record_batch batch = { 0 };

	cpu_rings_drain(&rings, &batch);
	assert_int_equal(page->data_tail, page->data_head);
	return batch;
}

static void write_record(uint32_t type, uint16_t size, const uint64_t *words)
{
	char bytes[SIZE];

	memcpy(bytes, &(struct perf_event_header){ type, PERF_RECORD_MISC_USER, size }, 8);
	memcpy(bytes + 8, words, size - 8U);
	for (size_t i = 0; i < size; i++)
		data[page->data_head++ % SIZE] = bytes[i];
}

static void records_decode_whole_wherever_they_wrap(UNUSED void **state)
{
	uint64_t map[13] = { 7, 0x1000, 0x2000, 0x30, 0, 99, [11] = 1234 };

	memcpy(&map[8], "/a/long/path", 13);
	/* The positions wrap too. */
	for (uint64_t start = -(uint64_t)SIZE; start != SIZE; start += 8) {
		page->data_head = page->data_tail = start;
		write_record(PERF_RECORD_SAMPLE, 40, (uint64_t[]){ 5, 0xabc, 7, 1000 });
		write_record(PERF_RECORD_MMAP2, 8 + sizeof(map), map);
		write_record(PERF_RECORD_LOST, 48, (uint64_t[]){ 5, 42, 7, 1300, 5 });

		struct record_batch batch = drain();
		const struct perf_record *records = batch.records;

		assert_int_equal(batch.damaged, 0);
		assert_int_equal(batch.count, 3);
		assert_true(records[0].id == 5 && records[0].address == 0xabc &&
			    records[0].time == 1000);
		assert_true(records[1].time == 1234 && records[1].inode == 99 &&
			    records[1].offset == 0x30);
		assert_string_equal(records[1].path, "/a/long/path");
		assert_int_equal(records[2].lost, 42);
		record_batch_free(&batch);
	}
}

static void a_guests_samples_are_not_taken_for_the_hosts(UNUSED void **state)
{
	static const struct {
		uint16_t mode;
		const char *object;
	} cases[] = { { PERF_RECORD_MISC_USER, "/bin/qemu" },
		      { PERF_RECORD_MISC_KERNEL, "[kernel]" },
		      { PERF_RECORD_MISC_GUEST_USER, "[guest]" },
		      { PERF_RECORD_MISC_GUEST_KERNEL, "[guest]" } };
	struct stack_frames frames = { 0 };
	struct processes processes = { .target = &(struct profile_target){ 0 },
				       .objects.frames = &frames };
	struct perf_record exec = { .kind = RECORD_EXEC, .pid = 7, .command = "qemu" };
	struct stack_namer namer;
	struct named_stack stack;
	struct perf_record record;
	char path[] = "/bin/qemu";

	stack_namer_init(&namer, &processes);
	processes_note_pending_exec(&processes, &exec);
	processes_follow(&processes, &exec, 0);
	processes_follow(
		&processes,
		&(struct perf_record){
			.kind = RECORD_MAP, .pid = 7, .length = 0x1000, .inode = 1, .path = path },
		0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct {
			struct perf_event_header header;
			uint64_t words[4];
		} sample = { { PERF_RECORD_SAMPLE, cases[i].mode, sizeof(sample) },
			     { 5, 0xabc, 7, 1000 } };

		assert_true(perf_record_decode(&sample.header, false, &record));
		stack_namer_name(&namer, processes_get(&processes, 7), &record, &stack);
		assert_string_equal(stack.frames[0]->object, cases[i].object);
		named_stack_free(&stack);
	}
	stack_namer_free(&namer);
	processes_free(&processes);
}

static void damage_is_skipped_and_told(UNUSED void **state)
{
	memset(data, 0, SIZE);
	page->data_tail = 0;
	page->data_head = 64;

	struct record_batch batch = drain();

	assert_int_equal(batch.damaged, 1);
	assert_int_equal(page->data_tail, 64);
	assert_int_equal(batch.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_decode_whole_wherever_they_wrap),
		cmocka_unit_test(a_guests_samples_are_not_taken_for_the_hosts),
		cmocka_unit_test(damage_is_skipped_and_told),
	};

	return cmocka_run_group_tests(tests, map_ring, NULL);
}
