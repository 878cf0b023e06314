#include "pmtop/model/history.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

#define BYTES_MAX ((size_t)2 << 20)
#define KEPT_MIN 8 /* however large they are */

/* The rows of sleeping tasks are shared between frames, so each costs only a pointer. */
static size_t size_of(const struct frame *frame)
{
	size_t row = sizeof(struct row) + frame->layout->slot_count * sizeof(struct reading);
	size_t waits = frame->layout->accounts & ACCOUNTS_WAITING
			       ? sizeof(struct waits) + 4 * sizeof(struct wait)
			       : 0;
	size_t aggregates = 0;

	for (size_t i = 0; i < frame->aggregate_total_count; i++)
		aggregates += frame->aggregate_totals[i].rows.count;

	return sizeof(*frame) + (frame->row_count + aggregates) * sizeof(struct row *) +
	       (frame->rows_ran + frame->cgroups.count + 1) * (row * 2 + waits);
}

static void drop_oldest(struct history *history)
{
	frame_unref(history->frames[history->oldest]);
	history->total_bytes -= history->bytes[history->oldest];
	history->oldest = (history->oldest + 1) % HISTORY_MAX;
	history->count--;
}

void history_add(struct history *history, struct frame *frame)
{
	size_t bytes = size_of(frame);

	while (history->count == HISTORY_MAX ||
	       (history->count >= KEPT_MIN && history->total_bytes + bytes > BYTES_MAX))
		drop_oldest(history);

	size_t place = (history->oldest + history->count++) % HISTORY_MAX;

	history->frames[place] = frame_ref(frame);
	history->bytes[place] = bytes;
	history->total_bytes += bytes;
}

void history_clear(struct history *history)
{
	while (history->count)
		drop_oldest(history);
}

struct frame *history_at(const struct history *history, size_t age)
{
	if (age >= history->count)
		return NULL;
	return history->frames[(history->oldest + history->count - 1 - age) % HISTORY_MAX];
}

struct history *history_new(void)
{
	return xcalloc(1, sizeof(struct history));
}

void history_free(struct history *history)
{
	if (history)
		history_clear(history);
	free(history);
}

struct history *history_copy(const struct history *history)
{
	for (size_t age = 0; history && age < history->count; age++)
		frame_ref(history_at(history, age));
	return history ? xmemdup(history, sizeof(*history)) : NULL;
}
