#include "engine/totals.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/hash.h"

#define ABSENT_MAX 16384

struct absent_task {
	struct task_key {
		uint64_t pid, tid, start_ns;
	} key;
	struct row *last;
	UT_hash_handle hh;
};

static struct task_key key_of(const struct row *row)
{
	return (struct task_key){ (uint64_t)row->task->pid, (uint64_t)row->task->tid,
				  row->task->start_ns };
}

static void forget(struct totals *totals, struct absent_task *task)
{
	HASH_DEL(totals->absent, task); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	row_unref(task->last);
	free(task);
}

/* A copy of a row of the previous frame, in which a sleeper's totals are up to date. */
static struct row *settle(const struct totals *totals, struct row *row)
{
	if (!row->sleepers)
		return row_ref(row);

	struct row *settled = row_copy(row);

	for (size_t slot = 0; slot < row->slot_count; slot++)
		settled->readings[slot] = frame_reading(totals->previous, row, slot);
	settled->sleepers = 0;
	return settled;
}

static void note_absent(struct totals *totals, struct row *last)
{
	if (last->exited)
		return;

	struct absent_task *task = xcalloc(1, sizeof(*task));

	task->key = key_of(last);
	task->last = settle(totals, last);
	HASH_ADD(hh, totals->absent, key, sizeof(task->key), task);
	if (HASH_COUNT(totals->absent) > ABSENT_MAX)
		forget(totals, totals->absent);
}

/* For a task that the last frame lacked. */
static void start_or_resume(struct totals *totals, struct row *row)
{
	struct task_key key = key_of(row);
	struct absent_task *task;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, totals->absent, &key, sizeof(key), task);
	row_carry_totals(row, task ? task->last : NULL);
	if (task)
		forget(totals, task);
}

static void carry_latest(struct row *row, struct row **latest)
{
	if (!row)
		return;
	row_carry_totals(row, *latest);
	row_unref(*latest);
	*latest = row_ref(row);
}

/* Both frames are in order. A sleeping task has the same row in both, which is skipped unread. */
static void add_tasks(struct totals *totals, struct frame *frame, size_t count)
{
	struct row *const *before = totals->previous ? totals->previous->rows : NULL;
	size_t before_count = before ? totals->task_count : 0, at = 0;

	for (size_t i = 0; i < count; i++) {
		struct row *row = frame->rows[i];
		int order = 1;

		if (at < before_count && before[at] != row)
			rows_prefetch(before, at, before_count);
		while (at < before_count &&
		       (order = before[at] == row ? 0 : frame_compare_rows(before[at], row)) < 0)
			note_absent(totals, before[at++]);
		if (order) {
			start_or_resume(totals, row);
		} else if (before[at] != row) {
			struct row *settled = settle(totals, before[at]);

			row_carry_totals(row, settled);
			row_unref(settled);
		}
		if (order || before[at] != row)
			row->asleep_since_ns = frame->elapsed_ns - frame->span_ns;
		at += !order;
	}
	while (at < before_count)
		note_absent(totals, before[at++]);
}

void totals_add_rows(struct totals *totals, struct frame *frame, bool recorded)
{
	const struct frame *previous = totals->previous;

	if (previous &&
	    (previous->layout != frame->layout || previous->generation != frame->generation))
		totals_clear(totals, false);
	if (recorded)
		return;
	frame->elapsed_ns =
		add_capped(totals->previous ? totals->previous->elapsed_ns : 0, frame->span_ns);

	size_t count = frame->row_count;

	for (; count && row_is_pseudo(frame->rows[count - 1]); count--)
		carry_latest(frame->rows[count - 1],
			     &totals->by_kind[frame->rows[count - 1]->kind]);
	add_tasks(totals, frame, count);
	totals->task_count = count;
	for (size_t i = 0; i < frame->cpu_count; i++) {
		while (totals->cpus.count <= (size_t)frame->cpus[i]->cpu)
			APPEND(totals->cpus.items, totals->cpus.count, NULL);
		carry_latest(frame->cpus[i], &totals->cpus.items[frame->cpus[i]->cpu]);
	}
	carry_latest(frame->total, &totals->by_kind[frame->total->kind]);
	carry_latest(frame->machine, &totals->machine);
}

void totals_clear(struct totals *totals, bool after_seek)
{
	frame_unref(totals->previous);
	for (size_t i = 0; i < ARRAY_SIZE(totals->by_kind); i++)
		row_unref(totals->by_kind[i]);
	row_unref(totals->machine);
	while (totals->absent)
		forget(totals, totals->absent);
	row_list_free(&totals->cpus);
	*totals = (struct totals){ .after_seek = after_seek };
}
