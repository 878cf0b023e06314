#include "pmtop/model/row_detail.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/pressure.h"
#include "pmtop/model/waits.h"

static void *share_waits(void *waits)
{
	((struct waits *)waits)->references++;
	return waits;
}

static void release_waits(void *waits)
{
	waits_unref(waits);
}

static size_t size_of_waits(const void *detail)
{
	const struct waits *waits = detail;

	return sizeof(*waits) + waits->count * sizeof(struct wait) +
	       waits->preemptor_count * (sizeof(struct preemptor) + sizeof(struct task));
}

static void *add_waits(void *sum, const void *more, uint64_t asleep_ns)
{
	sum = sum ? sum : waits_new();
	waits_merge(sum, more, asleep_ns);
	return sum;
}

static void finish_waits(void *sum, size_t intervals, bool incomplete)
{
	struct waits *waits = sum;

	/* Unnamed threads were counted anew in each interval. */
	for (size_t i = 0; intervals && i < waits->count; i++)
		waits->items[i].threads = (uint32_t)MAX(waits->items[i].threads / intervals, 1);
	waits->incomplete |= incomplete;
	waits_sort(waits);
}

static void *copy_pressure(void *pressure)
{
	return xmemdup(pressure, sizeof(struct pressure));
}

static size_t size_of_pressure(UNUSED const void *pressure)
{
	return sizeof(struct pressure);
}

static void *add_pressure(void *sum, const void *more, UNUSED uint64_t asleep_ns)
{
	if (!sum)
		return xmemdup(more, sizeof(struct pressure));
	pressure_add(sum, more);
	return sum;
}

const struct detail_type detail_types[DETAIL_COUNT] = {
	[DETAIL_WAITS] = { share_waits, release_waits, size_of_waits, add_waits, finish_waits,
			   .of_tasks = true },
	[DETAIL_PRESSURE] = { copy_pressure, free, size_of_pressure, .add = add_pressure },
};
