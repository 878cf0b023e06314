#include "model/packed_row.h"

#include <endian.h>
#include <string.h>

#include "pmtop/base/alloc.h"

/*
 * A packed row is its task's address, a byte of these flags, and then each of its structs. Of every
 * eight words of a struct there is a byte that says which are not 0. Each of those words is a byte
 * with the lengths of its two halves, and then those halves without their leading zero bytes.
 *
 * Of its details only the waits are packed, as every row of some sets has them. The others are
 * shared with the row.
 */
enum {
	HAS_WAITS = 1,
	HOLDS_REFERENCES = 2 /* besides that to its task */
};

#define WORD sizeof(uint64_t)

/* Returns how many of the four bytes that it writes are needed. */
static size_t put_half(unsigned char *out, uint32_t half)
{
	uint32_t little = htole32(half);

	memcpy(out, &little, sizeof(little));
	return (size_t)(70 - __builtin_clzll((uint64_t)half << 1 | 1)) / 8;
}

static unsigned char *put(unsigned char *out, const void *data, size_t size)
{
	unsigned char *words_present = out;

	for (size_t i = 0; i < size / WORD; i++) {
		uint64_t word;

		memcpy(&word, (const char *)data + i * WORD, WORD);
		if (i % 8 == 0) {
			words_present = out++;
			*words_present = 0;
		}
		if (!word)
			continue;

		unsigned char *lengths = out++;
		size_t low = put_half(out, (uint32_t)word);
		size_t high = put_half(out + low, (uint32_t)(word >> 32));

		*lengths = (unsigned char)(low | high << 4);
		out += low + high;
		*words_present |= (unsigned char)(1U << i % 8);
	}
	return out;
}

static const unsigned char *get(const unsigned char *in, void *data, size_t size)
{
	unsigned words_present = 0;

	for (size_t i = 0; i < size / WORD; i++) {
		uint64_t word = 0;

		words_present = i % 8 ? words_present >> 1 : *in++;

		unsigned lengths = words_present & 1 ? *in++ : 0;

		for (unsigned byte = 0; byte < (lengths & 15); byte++)
			word |= (uint64_t)*in++ << 8 * byte;
		for (unsigned byte = 0; byte < lengths >> 4; byte++)
			word |= (uint64_t)*in++ << (32 + 8 * byte);
		memcpy((char *)data + i * WORD, &word, WORD);
	}
	return in;
}

_Static_assert((sizeof(struct row) | sizeof(struct reading) | sizeof(struct waits) |
		sizeof(struct wait) | sizeof(struct preemptor)) %
			       WORD ==
		       0,
	       "only whole words are packed");

static size_t shares_size(const struct row *row)
{
	return (size_t)row->slot_count * row->core_count * sizeof(struct core_share);
}

size_t packed_row_size_max(const struct row *row)
{
	const struct waits *waits = row->waits;

	return 2 * (row_size(row->slot_count, row->core_count) + sizeof(*waits) +
		    (waits ? waits->count * sizeof(struct wait) +
				     waits->preemptor_count * sizeof(struct preemptor)
			   : 0));
}

/* Takes a reference to each task that they name. Returns whether there is any. */
static bool ref_tasks(const struct waits *waits)
{
	if (waits->throttler)
		task_ref(waits->throttler);
	for (size_t i = 0; i < waits->preemptor_count; i++)
		task_ref(waits->preemptors[i].task);
	return waits->throttler || waits->preemptor_count;
}

static unsigned char *put_waits(unsigned char *out, const struct waits *waits)
{
	struct waits head = { 0 };

	COPY_FROM_MEMBER(&head, waits, queued_ns);
	head.items = NULL;
	head.preemptors = NULL;
	out = put(out, &head, sizeof(head));
	out = put(out, waits->items, waits->count * sizeof(struct wait));
	return put(out, waits->preemptors, waits->preemptor_count * sizeof(struct preemptor));
}

static struct waits *get_waits(const unsigned char *in)
{
	struct waits *waits = waits_new();

	in = get(in, waits, sizeof(*waits));
	waits->references = 1;
	waits->items = xcalloc(waits->count + 1, sizeof(struct wait));
	waits->preemptors = xcalloc(waits->preemptor_count + 1, sizeof(struct preemptor));
	in = get(in, waits->items, waits->count * sizeof(struct wait));
	get(in, waits->preemptors, waits->preemptor_count * sizeof(struct preemptor));
	return waits;
}

size_t packed_row_shared_size(const struct row *row)
{
	return row_details_size(row) -
	       (row->waits ? detail_types[DETAIL_WAITS].size(row->waits) : 0);
}

size_t packed_row_write(unsigned char *packed, const struct row *row)
{
	const struct waits *waits = row->waits;
	struct task *task = task_ref(row->task);
	unsigned char *out = mempcpy(packed, &task, sizeof(task));
	struct row head = { 0 };

	COPY_FROM_MEMBER(&head, row, kind);
	head.task = NULL;
	head.waits = NULL;
	*out++ = (unsigned char)((waits ? HAS_WAITS : 0) |
				 (row_share_details(&head) ? HOLDS_REFERENCES : 0) |
				 (waits && ref_tasks(waits) ? HOLDS_REFERENCES : 0));
	out = put(out, &head, sizeof(head));
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading reading = row->readings[slot];

		/* Each of these pairs is equal as a rule. */
		reading.count ^= reading.raw;
		reading.running_ns ^= reading.enabled_ns;
		reading.enabled_ns ^= slot ? row->readings[slot - 1].enabled_ns : 0;
		out = put(out, &reading, sizeof(reading));
	}
	out = put(out, row_shares(row, 0), shares_size(row));
	return (size_t)((waits ? put_waits(out, waits) : out) - packed);
}

struct task *packed_row_task(const unsigned char *packed)
{
	struct task *task;

	memcpy(&task, packed, sizeof(task));
	return task;
}

/* Without `share`, it takes over the packed row's references, except that to its task. */
static struct row *unpack(const unsigned char *packed, bool share)
{
	struct row head;
	const unsigned char *in = get(packed + sizeof(struct task *) + 1, &head, sizeof(head));

	head.task = packed_row_task(packed);

	struct row *row = row_allocate(head.slot_count, head.core_count, head.kind, head.task);

	COPY_FROM_MEMBER(row, &head, kind);
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		in = get(in, reading, sizeof(*reading));
		reading->enabled_ns ^= slot ? row->readings[slot - 1].enabled_ns : 0;
		reading->running_ns ^= reading->enabled_ns;
		reading->count ^= reading->raw;
	}
	in = get(in, row_shares(row, 0), shares_size(row));
	if (share)
		row_share_details(row);
	row->waits = packed[sizeof(struct task *)] & HAS_WAITS ? get_waits(in) : NULL;
	if (share && row->waits)
		ref_tasks(row->waits);
	return row;
}

struct row *packed_row_read(const unsigned char *packed)
{
	return unpack(packed, true);
}

void packed_row_release(const unsigned char *packed)
{
	if (packed[sizeof(struct task *)] & HOLDS_REFERENCES)
		row_unref(unpack(packed, false));
	task_unref(packed_row_task(packed));
}
