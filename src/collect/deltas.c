#include "pmtop/collect/deltas.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

size_t deltas_words(const struct plan *plan)
{
	return plan->group_count * GROUP_WORDS + plan->descriptors;
}

struct sum {
	uint64_t raw, enabled_ns, running_ns;
};

/*
 * While a task is on one core type, its groups on the others are enabled but not running. So the
 * parts are added first, and only the time that none of them ran is made up for.
 */
static void add_part(struct sum *sum, const uint64_t *words, size_t member)
{
	sum->raw = add_capped(sum->raw, words[GROUP_WORDS + member]);
	sum->running_ns = add_capped(sum->running_ns, words[GROUP_WORD_RUNNING]);
	sum->enabled_ns = MAX(sum->enabled_ns, words[GROUP_WORD_ENABLED]);
}

static void tally_sum(const struct layout *layout, size_t slot, const struct sum *sum,
		      struct tally *tally)
{
	struct reading reading = reading_make(sum->raw, sum->enabled_ns, sum->running_ns);

	if (layout->events[layout->slots[slot].event].some_cores &&
	    reading.running_ns < reading.enabled_ns) {
		reading.count = reading.raw;
		reading.caveat = CAVEAT_ONE_CORE_TYPE;
	}
	if (reading.enabled_ns)
		tally_add(tally, &reading);
}

uint64_t deltas_tally(const struct plan *plan, const uint64_t *words, struct tally *tallies,
		      struct row *row)
{
	struct sum *sums = xcalloc(row->slot_count, sizeof(*sums));
	uint64_t cpu_ns = 0;

	for (const struct group *group = plan->groups; group < plan->groups + plan->group_count;
	     group++) {
		for (size_t i = 0; i < group->count; i++) {
			size_t slot = group->members[i].slot;

			if (slot == NO_SLOT)
				continue;
			add_part(&sums[slot], words, i);
			if (row->core_count && group->pmu && group->pmu->core) {
				struct core_share *share =
					&row_shares(row, slot)[group->pmu - plan->pmus.items];

				share->raw = add_capped(share->raw, words[GROUP_WORDS + i]);
				share->running_ns =
					add_capped(share->running_ns, words[GROUP_WORD_RUNNING]);
			}
		}
		cpu_ns = MAX(cpu_ns, words[GROUP_WORD_ENABLED]);
		words += GROUP_WORDS + group->count;
	}
	for (size_t slot = 0; slot < row->slot_count; slot++)
		tally_sum(plan->layout, slot, &sums[slot], &tallies[slot]);
	free(sums);
	return cpu_ns;
}

void deltas_store(const struct plan *plan, const struct tally *tallies, struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (plan_counts(plan, slot))
			row->readings[slot] = tally_finish(&tallies[slot]);
}
