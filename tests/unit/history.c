/* The history gives back the frames that it was given, for long enough, in little memory. */
#include "pmtop/model/history.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/events/eventlist.h"
#include "unit.h"

static struct layout *make_layout(size_t core_count)
{
	struct eventset *set = eventset_new("test");

	assert_true(eventlist_parse(set, "a,b,c,d,e,f", &(struct error){ 0 }));

	struct layout *layout = layout_provisional(set);

	layout->core_count = core_count;
	eventset_unref(set);
	return layout;
}

static uint64_t any_count(void)
{
	return (uint64_t)random() * (uint64_t)random() >> random() % 64;
}

static struct row *odd_row(const struct layout *layout, struct task *task)
{
	struct row *row = row_new(layout, ROW_TASK, task, STATUS_OK);

	row->ran = random() % 2;
	row->cpu_ns = any_count();
	row->stat.items[3] = any_count();
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		row->readings[slot] = reading_make(any_count(), any_count(), any_count());
		row->readings[slot].total = any_count();
		row_shares(row, slot)[1].running_ns = any_count();
	}
	row_set_pressure(row, &(struct pressure){ random() % 2, { any_count() } });
	row->waits = random() % 2 ? waits_new() : NULL;
	if (row->waits)
		waits_add(row->waits, &(struct wait){ .function = "futex", .ns = any_count() });
	if (row->waits && random() % 2)
		waits_add_preemptor(row->waits, task, any_count());
	return row;
}

static void assert_same_row(const struct row *a, const struct row *b)
{
	assert_ptr_equal(a->task, b->task);
	assert_true(a->ran == b->ran && a->cpu_ns == b->cpu_ns);
	assert_memory_equal(&a->stat, &b->stat, sizeof(a->stat));
	assert_memory_equal(a->readings, b->readings,
			    a->slot_count *
				    (sizeof(struct reading) + 2 * sizeof(struct core_share)));
	assert_true(!a->pressure == !b->pressure && !a->waits == !b->waits);
	if (a->pressure && b->pressure)
		assert_int_equal(a->pressure->some_ns[0], b->pressure->some_ns[0]);
	if (!a->waits || !b->waits)
		return;
	assert_string_equal(a->waits->items[0].function, b->waits->items[0].function);
	assert_int_equal(a->waits->items[0].ns, b->waits->items[0].ns);
	assert_int_equal(a->waits->preemptor_count, b->waits->preemptor_count);
	if (a->waits->preemptor_count)
		assert_ptr_equal(a->waits->preemptors[0].task, b->waits->preemptors[0].task);
}

static struct frame *new_frame(struct layout *layout, uint64_t number, uint64_t span_ns)
{
	struct frame *frame = frame_new(layout);

	frame->span_ns = span_ns;
	frame->time_ns = (number + 1) * span_ns;
	return frame;
}

#define TASKS 40
#define FRAMES 60

/* Tasks come and go, and a row is shared for as long as its task doesn't change. */
static void every_frame_comes_back_as_it_was(UNUSED void **state)
{
	struct layout *layout = make_layout(2);
	struct history *history = history_new(FRAMES, 0);
	struct frame *frames[FRAMES];
	struct task *tasks[TASKS];
	struct row *rows[TASKS] = { 0 };

	for (pid_t pid = 0; pid < TASKS; pid++)
		tasks[pid] = task_new(&(struct task){ .pid = pid + 1 });
	for (size_t i = 0; i < FRAMES; i++) {
		frames[i] = new_frame(layout, i, NS_PER_S);
		for (size_t t = 0; t < TASKS; t++) {
			if (random() % 4 == 0) {
				row_unref(rows[t]);
				rows[t] = random() % 4 ? odd_row(layout, tasks[t]) : NULL;
			}
			if (rows[t])
				frame_add(frames[i], row_ref(rows[t]));
		}
		APPEND(frames[i]->cgroups.items, frames[i]->cgroups.count,
		       odd_row(layout, tasks[0]));
		frame_finish(frames[i]);
		history_add(history, frames[i]);
	}
	for (size_t i = 0; i < FRAMES; i++) {
		size_t age = history_age_of(history, frames[i]);
		struct history_reader *reader = history_reader_new(history);
		const struct row *last = frames[i]->rows[frames[i]->row_count - 1];
		struct frame *whole = history_frame(history, age);
		struct frame *part = history_read(reader, age, &last->task->pid, 1);

		assert_int_equal(age, FRAMES - 1 - i);
		assert_int_equal(whole->row_count, frames[i]->row_count);
		for (size_t row = 0; row < whole->row_count; row++)
			assert_same_row(whole->rows[row], frames[i]->rows[row]);
		assert_same_row(whole->cgroups.items[0], frames[i]->cgroups.items[0]);
		assert_same_row(frame_find(part, last), last);
		history_reader_free(reader);
		frame_unref(whole);
		frame_unref(part);
		frame_unref(frames[i]);
	}
	history_free(history);
	for (size_t t = 0; t < TASKS; t++)
		row_unref(rows[t]);
	for (size_t t = 0; t < TASKS; t++) {
		assert_int_equal(tasks[t]->references, 1);
		task_unref(tasks[t]);
	}
	layout_unref(layout);
}

/* Each of 2,000 processes has a thousandth of a CPU, with counts to match. */
static struct row *typical_row(const struct layout *layout, struct task *task)
{
	struct row *row = row_new(layout, ROW_TASK, task, STATUS_OK);

	row->ran = true;
	row->state = 'S';
	row->cpu_ns = NS_PER_MS + 12345;
	row->stat = (struct stat_values){ { 123 << 20, 4 } };
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		row->readings[slot] = reading_make(3456789 >> 2 * slot, row->cpu_ns, row->cpu_ns);
		row->readings[slot].total = 601 * row->readings[slot].raw;
	}
	return row;
}

/* Returns the bytes that it takes. */
static size_t reach_ten_minutes(size_t processes, size_t active, uint64_t span_ns)
{
	struct layout *layout = make_layout(0);
	struct history *history = history_new(600, 600 * NS_PER_S);
	struct task *task = task_new(&(struct task){ .pid = 1 });
	struct frame *before = NULL;

	for (uint64_t i = 0; i * span_ns < 630 * NS_PER_S; i++) {
		struct frame *frame = new_frame(layout, i, span_ns);

		for (size_t row = 0; row < processes; row++)
			frame_add(frame, before && row >= active ? row_ref(before->rows[row])
								 : typical_row(layout, task));
		frame->total = typical_row(layout, task);
		history_add(history, frame);
		before = frame;
		frame_unref(frame);
	}

	size_t bytes = history_bytes(history);

	assert_int_equal(history_count(history), 600 * NS_PER_S / span_ns + 1);
	history_free(history);
	task_unref(task);
	layout_unref(layout);
	return bytes;
}

static void it_reaches_ten_minutes(UNUSED void **state)
{
	assert_true(reach_ten_minutes(2000, 40, NS_PER_S) < 4 << 20);
	assert_true(reach_ten_minutes(2000, 2000, NS_PER_S) < HISTORY_BYTES_MAX);
	reach_ten_minutes(200, 4, NS_PER_S / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_frame_comes_back_as_it_was),
		cmocka_unit_test(it_reaches_ten_minutes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
