#include "pmtop/model/row_detail.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/pressure.h"
#include "pmtop/model/call_list.h"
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

static void *share_calls(void *list)
{
	return call_list_ref(list);
}

static void release_calls(void *list)
{
	call_list_unref(list);
}

static size_t size_of_calls(const void *list)
{
	return call_list_size(list);
}

static void *add_calls(void *sum, const void *more, UNUSED uint64_t asleep_ns)
{
	sum = sum ? sum : call_list_new();
	call_list_merge(sum, more);
	return sum;
}

static void finish_calls(void *sum, UNUSED size_t intervals, bool incomplete)
{
	((struct call_list *)sum)->incomplete |= incomplete;
	call_list_sort(sum);
}

const struct detail_type detail_types[DETAIL_COUNT] = {
	[DETAIL_WAITS] = { share_waits, release_waits, size_of_waits, add_waits, finish_waits,
			   .of_tasks = true },
	[DETAIL_PRESSURE] = { copy_pressure, free, size_of_pressure, .add = add_pressure },
	[DETAIL_SYSCALLS] = { share_calls, release_calls, size_of_calls, add_calls, finish_calls,
			      .of_tasks = true, .on_demand = true },
	[DETAIL_FILES] = { share_calls, release_calls, size_of_calls, add_calls, finish_calls,
			   .of_tasks = true, .on_demand = true },
};
