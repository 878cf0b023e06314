#include "pmtop/collect/deltas.h"

size_t deltas_words(const struct plan *plan)
{
	return plan->group_count * GROUP_WORDS + plan->descriptors;
}

uint64_t deltas_tally(const struct plan *plan, const uint64_t *words, struct tally *tallies)
{
	uint64_t cpu_ns = 0;

	for (size_t g = 0; g < plan->group_count; g++) {
		const struct group *group = &plan->groups[g];

		for (size_t i = 0; i < group->count; i++) {
			struct reading reading =
				reading_make(words[GROUP_WORDS + i], words[GROUP_WORD_ENABLED],
					     words[GROUP_WORD_RUNNING]);

			if (group->members[i].slot != NO_SLOT && reading.enabled_ns)
				tally_add(&tallies[group->members[i].slot], &reading);
		}
		cpu_ns = MAX(cpu_ns, words[GROUP_WORD_ENABLED]);
		words += GROUP_WORDS + group->count;
	}
	return cpu_ns;
}

void deltas_store(const struct plan *plan, const struct tally *tallies, struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (plan_counts(plan, slot))
			row->readings[slot] = tally_finish(&tallies[slot]);
}
