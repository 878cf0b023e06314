/* What must hold for any input, tried on many from a fixed seed. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/view/table/table.h"
#include "sources/recording/codec.h"
#include "unit.h"

#define ROUNDS 200

/* Returns a number of any magnitude, and often an extreme one. */
static uint64_t any_number(void)
{
	uint64_t bits = (uint64_t)random() << 33 ^ (uint64_t)random() << 11 ^ (uint64_t)random();

	return random() % 8 == 0 ? UINT64_MAX * (random() % 2) : bits >> random() % 64;
}

static void scaling_never_overflows_or_shrinks(UNUSED void **state)
{
	for (int round = 0; round < 100 * ROUNDS; round++) {
		struct accumulator accumulator = { 0 };

		for (long i = random() % 4; i >= 0; i--) {
			struct reading reading =
				reading_make(any_number(), any_number(), any_number());

			assert_in_range(reading.count, reading.raw, INT64_MAX);
			assert_true(reading_coverage(&reading) >= 0 &&
				    reading_coverage(&reading) <= 1);
			accumulator_add(&accumulator, &reading);
		}

		struct reading sum = accumulator_finish(&accumulator);

		assert_in_range(sum.count, sum.status == STATUS_OK ? sum.raw : 0, INT64_MAX);
	}
}

static struct row *any_row(const struct layout *layout, pid_t pid)
{
	static const char *const names[] = { "a", "b", "a2", "a10", "é\"" };
	struct task *task = task_new(&(struct task){ .pid = pid,
						     .ppid = (pid_t)(random() % 40),
						     .command = names[random() % 5],
						     .user = names[random() % 2],
						     .cgroup = names[random() % 3] });
	bool ran = random() % 3;
	struct row *row = row_new(layout, ROW_TASK, task, ran ? STATUS_PENDING : STATUS_IDLE);

	task_unref(task);
	row->ran = ran;
	row->state = 'S';
	field_set_number(field_find("rss"), row, (uint64_t)random() % 3);
	row->cpu_ns = ran ? (uint64_t)(random() % 4) * NS_PER_MS / 2 : 0;
	for (size_t slot = 0; ran && slot < row->slot_count; slot++)
		if (random() % 5)
			row->readings[slot] = reading_make((uint64_t)random() % 4, 100,
							   50 * (uint64_t)(1 + random() % 2));
	return row;
}

static struct frame *any_frame(void)
{
	struct eventset *set = eventset_new("test");
	struct error error;

	eventlist_parse(set, "cycles,instructions", &error);
	eventset_add_automatic(set, NULL, NULL);

	struct layout *layout = layout_provisional(set);
	struct frame *frame = frame_new(layout);

	layout->events[0].status = layout->events[1].status = STATUS_OK;
	frame->span_ns = 1 + any_number() % INT64_MAX;
	frame->time_ns = 1 + any_number() % INT64_MAX;
	for (pid_t pid = 1, count = (pid_t)(random() % 40); pid <= count; pid++)
		frame_add(frame, any_row(layout, pid));
	frame_finish(frame);
	layout_unref(layout);
	eventset_unref(set);
	return frame;
}

/* Whether `a` comes first in a table of only these two. */
static bool comes_first(const struct table *table, struct row *a, struct row *b)
{
	struct frame *pair = frame_new(table->frame->layout);

	pair->span_ns = table->frame->span_ns;
	frame_add(pair, row_ref(a));
	frame_add(pair, row_ref(b));
	frame_sort(pair);

	struct table *small = table_new(pair, &table->settings);
	bool first = small->lines[0].row == a;

	table_free(small);
	frame_unref(pair);
	return first;
}

static void sorting_is_a_total_order(UNUSED void **state)
{
	static const char *const columns[] = { "ipc",	  "cycles",   "cpu", "rss",
					       "command", "coverage", "pid" };

	for (int round = 0; round < ROUNDS; round++) {
		struct frame *frame = any_frame();
		struct settings settings = { .idle = true, .reverse = random() % 2 };

		strcpy(settings.sort, columns[round % (int)ARRAY_SIZE(columns)]);

		struct table *table = table_new(frame, &settings);

		assert_int_equal(table->count, frame->row_count);
		for (size_t i = 0; i < table->count; i++)
			for (size_t j = i + 1; j < table->count; j++)
				assert_true(comes_first(table, table->lines[i].row,
							table->lines[j].row));
		table_free(table);
		/* A forest loses no row either, though these parents form cycles. */
		settings.forest = true;
		table = table_new(frame, &settings);
		for (size_t i = 0; i < frame->row_count; i++)
			assert_int_not_equal(table_find(table, frame->rows[i]), NO_INDEX);
		table_free(table);
		frame_unref(frame);
	}
}

static void aggregates_sum_to_their_members(UNUSED void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct frame *frame = any_frame();
		struct table *table = table_new(
			frame, &(struct settings){ .by = BY_COMMAND + round % 3, .idle = true });
		size_t members = 0;

		for (const struct line *line = table->lines; line < table->lines + table->count;
		     line++) {
			uint64_t raw = 0, cpu_ns = 0, ran = 0;

			for (size_t i = 0; i < frame->row_count; i++) {
				const struct row *row = frame->rows[i];

				if (strcmp(aggregate_key(row, table->settings.by),
					   aggregate_key(line->row, table->settings.by)) != 0)
					continue;
				members++;
				raw += row->readings[1].raw;
				cpu_ns += row->cpu_ns;
				ran += row->ran;
			}
			assert_true(line->row->readings[1].raw == raw &&
				    line->row->cpu_ns == cpu_ns && line->row->tasks == ran);
		}
		assert_int_equal(members, frame->row_count);
		table_free(table);
		frame_unref(frame);
	}
}

/* The caller frees the text. */
static char *encode(const struct frame *frame, struct parsed_line *line)
{
	char *text;
	size_t length;
	FILE *file = xmemstream(&text, &length);

	encode_frame(file, frame, &(struct settings){ .idle = true }, &(struct line_place){ 0 });
	fclose(file);
	assert_true(decode_line((struct json_text){ text, length }, line));
	return text;
}

static void a_recording_round_trips(UNUSED void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct frame *frame = any_frame();

		for (size_t i = 0; i < frame->row_count; i++) {
			frame->rows[i]->readings[0] =
				reading_make(any_number(), any_number(), any_number());
			frame->rows[i]->readings[0].caveat = (enum caveat)(random() % CAVEAT_COUNT);
		}

		struct parsed_line line;
		struct error error;
		char *text = encode(frame, &line);
		struct layout *layout = decode_layout(json_object_get(line.head, "set"), NULL, 0);
		struct frame *copy = decode_frame(&line, layout, SIZE_MAX,
						  &(struct sleepers_change){ 0 }, &error);

		assert_true(copy->row_count == frame->row_count &&
			    copy->time_ns == frame->time_ns && copy->span_ns == frame->span_ns);
		for (size_t i = 0; i < copy->row_count; i++) {
			assert_true(row_same(copy->rows[i], frame->rows[i]));
			assert_string_equal(copy->rows[i]->task->command,
					    frame->rows[i]->task->command);
			assert_memory_equal(copy->rows[i]->readings, frame->rows[i]->readings,
					    2 * sizeof(struct reading));
		}
		json_decref(line.head);
		free(text);
		layout_unref(layout);
		frame_unref(copy);
		frame_unref(frame);
	}
}

static void small_numbers_are_written_as_printf_would(UNUSED void **state)
{
	char ours[NUMBER_TEXT], theirs[NUMBER_TEXT];

	/* Every other one is a tie at some number of decimals, or as near as a double gets. */
	for (int i = 0; i < 20000; i++) {
		double value = i % 2 ? (double)(random() % 199000 - 1000) / 200
				     : (double)random() / RAND_MAX * 999 / (1 << i % 20);
		int decimals = (int)(random() % 4);

		snprintf(theirs, sizeof(theirs), "%.*f", decimals, value);
		assert_string_equal(number_fixed(ours, value, decimals), theirs);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scaling_never_overflows_or_shrinks),
		cmocka_unit_test(sorting_is_a_total_order),
		cmocka_unit_test(aggregates_sum_to_their_members),
		cmocka_unit_test(a_recording_round_trips),
		cmocka_unit_test(small_numbers_are_written_as_printf_would),
	};

	srandom(1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
