#include "pmtop/model/history.h"

#include <stdlib.h>

#include "model/packed_row.h"
#include "pmtop/base/alloc.h"

/* A frame's lists of rows are numbered. Those of its aggregates' totals come last. */
enum {
	LIST_TASKS,
	LIST_CPUS,
	LIST_CGROUPS,
	LIST_AGGREGATES
};

/* The next rows of a list. */
struct slice {
	uint32_t list : 8;
	uint32_t shared : 24; /* this many are in the next frame's list; or 0 for one packed row */
	uint32_t from;	      /* their index there, or the offset of the packed row */
};

struct difference {
	struct frame *head;
	size_t sorted_count,
		kept_count; /* of its tasks: those in order of PID, and the last ones */
	struct slice *slices;
	size_t slice_count;
	unsigned char *packed;
	size_t packed_length, packed_capacity;
	size_t bytes;
};

struct history {
	size_t frames_min;
	uint64_t span_min_ns;
	struct frame *newest;
	struct difference **older; /* oldest first */
	size_t older_count, bytes;
	uint64_t span_ns;
};

static size_t list_count(const struct frame *frame)
{
	return LIST_AGGREGATES + frame->aggregate_total_count;
}

static struct row_list list_of(const struct frame *frame, size_t list)
{
	if (list == LIST_TASKS)
		return (struct row_list){ frame->rows, frame->row_count };
	if (list == LIST_CPUS)
		return (struct row_list){ frame->cpus, frame->cpu_count };
	if (list == LIST_CGROUPS)
		return frame->cgroups;
	return list < list_count(frame) ? frame->aggregate_totals[list - LIST_AGGREGATES].rows
					: (struct row_list){ 0 };
}

static void add_to_list(struct frame *frame, size_t list, struct row *row)
{
	struct row_list *rows = list < LIST_AGGREGATES
					? &frame->cgroups
					: &frame->aggregate_totals[list - LIST_AGGREGATES].rows;

	if (list == LIST_TASKS)
		frame_add(frame, row);
	else if (list == LIST_CPUS)
		APPEND(frame->cpus, frame->cpu_count, row);
	else
		APPEND(rows->items, rows->count, row);
}

static size_t count_sorted(const struct frame *frame)
{
	size_t count = frame->row_count - frame->kept_count;

	while (count && frame->rows[count - 1]->kind != ROW_TASK)
		count--;
	return count;
}

static void pack_row(struct difference *self, size_t list, const struct row *row)
{
	size_t needed = self->packed_length + packed_row_size_max(row);

	if (needed > self->packed_capacity) {
		self->packed_capacity = 2 * needed;
		self->packed = xresize(self->packed, self->packed_capacity, 1);
	}
	APPEND(self->slices, self->slice_count,
	       (struct slice){ list & 0xff, 0, (uint32_t)self->packed_length });
	self->packed_length += packed_row_write(self->packed + self->packed_length, row);
	self->bytes += packed_row_shared_size(row);
	/* Nothing else holds on to a task that has exited. */
	if (row->exited)
		self->bytes +=
			sizeof(struct task) + (row->task->cmdline ? strlen(row->task->cmdline) : 0);
}

static void prefetch_ahead(struct row_list rows, size_t index)
{
	rows_prefetch(rows.items, index, rows.count);
	if (index + 2 >= rows.count)
		return;

	const struct waits *next = rows.items[index + 1]->waits,
			   *later = rows.items[index + 2]->waits;

	if (later) {
		__builtin_prefetch(later);
		__builtin_prefetch(&later->count);
	}
	if (next && next->count) {
		__builtin_prefetch(next->items);
		__builtin_prefetch(&next->items->ns);
	}
}

/* Rows that two frames share are in the same order in both. */
static void pack_list(struct difference *self, size_t list, struct row_list rows,
		      struct row_list next)
{
	for (size_t i = 0, from = 0; i < rows.count;) {
		size_t at = rows.items[i]->references > 1 ? from : next.count, shared = 0;

		while (at < next.count && next.items[at] != rows.items[i])
			at++;
		while (at + shared < next.count && i + shared < rows.count &&
		       next.items[at + shared] == rows.items[i + shared])
			shared++;
		if (!shared) {
			prefetch_ahead(rows, i);
			pack_row(self, list, rows.items[i++]);
			continue;
		}
		APPEND(self->slices, self->slice_count,
		       (struct slice){ list & 0xff, shared & 0xffffff, (uint32_t)at });
		i += shared;
		from = at + shared;
	}
}

/* A copy leaves no gaps in the heap, as shrinking would. */
static void *copy_to_fit(void *array, size_t size)
{
	void *copy = size ? xmemdup(array, size) : NULL;

	free(array);
	return copy;
}

static struct difference *difference_new(const struct frame *frame, const struct frame *next)
{
	struct difference *self = xcalloc(1, sizeof(*self));

	self->head = frame_copy_head(frame);
	self->sorted_count = count_sorted(frame);
	self->kept_count = frame->kept_count;
	for (size_t list = 0; list < list_count(frame); list++)
		pack_list(self, list, list_of(frame, list),
			  frame->layout == next->layout ? list_of(next, list)
							: (struct row_list){ 0 });
	self->packed = copy_to_fit(self->packed, self->packed_length);
	self->slices = copy_to_fit(self->slices, self->slice_count * sizeof(struct slice));
	self->bytes += sizeof(*self) + sizeof(*frame) + packed_row_size_max(frame->total) +
		       (frame->usage ? machine_usage_size(frame->usage->cpu_count) : 0) +
		       self->packed_length + self->slice_count * sizeof(struct slice);
	return self;
}

static void drop_oldest(struct history *self)
{
	struct difference *oldest = self->older[0];

	memmove(self->older, self->older + 1, --self->older_count * sizeof(*self->older));
	self->bytes -= oldest->bytes;
	self->span_ns -= oldest->head->span_ns;
	for (size_t i = 0; i < oldest->slice_count; i++)
		if (!oldest->slices[i].shared)
			packed_row_release(oldest->packed + oldest->slices[i].from);
	frame_unref(oldest->head);
	free(oldest->slices);
	free(oldest->packed);
	free(oldest);
}

void history_add(struct history *self, struct frame *frame)
{
	if (self->newest) {
		struct difference *difference = difference_new(self->newest, frame);

		APPEND(self->older, self->older_count, difference);
		self->bytes += difference->bytes;
		self->span_ns += self->newest->span_ns;
	}
	frame_unref(self->newest);
	self->newest = frame_ref(frame);
	while (self->bytes > HISTORY_BYTES_MAX ||
	       (self->older_count > self->frames_min &&
		self->span_ns - self->older[0]->head->span_ns >= self->span_min_ns))
		drop_oldest(self);
}

void history_clear(struct history *self)
{
	while (self->older_count)
		drop_oldest(self);
	frame_unref(self->newest);
	self->newest = NULL;
}

struct history *history_new(size_t frames, uint64_t span_ns)
{
	return xmemdup(&(struct history){ .frames_min = frames, .span_min_ns = span_ns },
		       sizeof(struct history));
}

void history_free(struct history *self)
{
	history_clear(self);
	free(self->older);
	free(self);
}

size_t history_count(const struct history *self)
{
	return self->newest ? self->older_count + 1 : 0;
}

size_t history_bytes(const struct history *self)
{
	return self->bytes;
}

const struct frame *history_head(const struct history *self, size_t age)
{
	if (age >= history_count(self))
		return NULL;
	return age ? self->older[self->older_count - age]->head : self->newest;
}

size_t history_age_of(const struct history *self, const struct frame *frame)
{
	size_t age = 0;

	for (const struct frame *head; (head = history_head(self, age)); age++)
		if (head->time_ns == frame->time_ns && head->position == frame->position &&
		    head->layout == frame->layout && head->span_ns == frame->span_ns)
			break;
	return age;
}

/* Where a row is kept: in the newest frame, or else packed. */
struct place {
	struct row *row;
	const unsigned char *packed;
};

struct places {
	struct place *items;
	size_t count;
};

struct history_reader {
	const struct history *history;
	size_t age;
	struct places *lists; /* of the frame of that age */
	size_t list_count;
};

struct history_reader *history_reader_new(const struct history *history)
{
	struct history_reader *self = xcalloc(1, sizeof(*self));

	self->history = history;
	self->list_count = history->newest ? list_count(history->newest) : 0;
	self->lists = xcalloc(self->list_count + 1, sizeof(*self->lists));
	for (size_t list = 0; list < self->list_count; list++) {
		struct row_list rows = list_of(history->newest, list);

		self->lists[list] = (struct places){ xcalloc(rows.count + 1, sizeof(struct place)),
						     rows.count };
		for (size_t i = 0; i < rows.count; i++)
			self->lists[list].items[i].row = rows.items[i];
	}
	return self;
}

static void free_lists(struct history_reader *self)
{
	for (size_t list = 0; list < self->list_count; list++)
		free(self->lists[list].items);
	free(self->lists);
}

void history_reader_free(struct history_reader *self)
{
	if (self)
		free_lists(self);
	free(self);
}

static void step_back(struct history_reader *self, const struct difference *difference)
{
	const struct slice *end = difference->slices + difference->slice_count;
	size_t count = list_count(difference->head);
	struct places *lists = xcalloc(count, sizeof(*lists));

	for (const struct slice *slice = difference->slices; slice < end; slice++)
		lists[slice->list].count += slice->shared ? slice->shared : 1;
	for (size_t list = 0; list < count; list++)
		lists[list] =
			(struct places){ xresize(NULL, lists[list].count + 1, sizeof(struct place)),
					 0 };
	for (const struct slice *slice = difference->slices; slice < end; slice++) {
		struct places *list = &lists[slice->list];

		if (slice->shared)
			memcpy(list->items + list->count,
			       self->lists[slice->list].items + slice->from,
			       slice->shared * sizeof(struct place));
		else
			list->items[list->count] =
				(struct place){ NULL, difference->packed + slice->from };
		list->count += slice->shared ? slice->shared : 1;
	}
	free_lists(self);
	self->lists = lists;
	self->list_count = count;
}

static struct row *row_at(const struct place *place)
{
	return place->row ? row_ref(place->row) : packed_row_read(place->packed);
}

static pid_t pid_at(const struct place *place)
{
	return (place->row ? place->row->task : packed_row_task(place->packed))->pid;
}

static bool is_pid_lower(const void *place, const void *pid)
{
	return pid_at(place) < *(const pid_t *)pid;
}

static void add_process(struct frame *frame, const struct place *tasks, size_t count, pid_t pid)
{
	for (size_t i = bisect(tasks, count, sizeof(*tasks), &pid, is_pid_lower);
	     i < count && pid_at(&tasks[i]) == pid; i++)
		frame_add(frame, row_at(&tasks[i]));
}

struct frame *history_read(struct history_reader *self, size_t age, const pid_t *pids,
			   size_t pid_count)
{
	const struct history *history = self->history;

	if (age >= history_count(history))
		return NULL;
	if (!age)
		return frame_ref(history->newest);
	while (self->age < age)
		step_back(self, history->older[history->older_count - ++self->age]);

	const struct difference *difference = history->older[history->older_count - age];
	struct frame *frame = frame_copy_head(difference->head);

	for (size_t i = 0; pids && i < pid_count; i++)
		add_process(frame, self->lists[LIST_TASKS].items, difference->sorted_count,
			    pids[i]);
	for (size_t list = 0; !pids && list < self->list_count; list++)
		for (size_t i = 0; i < self->lists[list].count; i++)
			add_to_list(frame, list, row_at(&self->lists[list].items[i]));
	frame->kept_count = pids ? 0 : difference->kept_count;
	return frame;
}

struct frame *history_frame(const struct history *self, size_t age)
{
	struct history_reader *reader = history_reader_new(self);
	struct frame *frame = history_read(reader, age, NULL, 0);

	history_reader_free(reader);
	return frame;
}
