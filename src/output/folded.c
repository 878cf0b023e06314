/* Folded stacks, as flamegraph.pl and speedscope read them: command;root;...;leaf WEIGHT. */
#include <inttypes.h>
#include <stdio.h>

#include "pmtop/output/output.h"
#include "pmtop/view/profile/symbol.h"

/* The format has no way to quote a semicolon. */
static void put_stack(FILE *file, const struct profile *profile, uint32_t node)
{
	char buffer[SYMBOL_TEXT];
	const char *label = symbol_label(profile_node_name(profile, node), buffer);

	if (profile->nodes[node].parent) {
		put_stack(file, profile, profile->nodes[node].parent);
		fputc(';', file);
	}
	for (const char *at = *label ? label : SYMBOL_UNKNOWN; *at; at++)
		fputc_unlocked(*at == ';' ? ':' : *at, file);
}

static void write_profile(struct output *output, const struct profile *profile,
			  const struct profile_print *print)
{
	size_t slot = profile->layout->events[function_list_event(profile, &print->order)].slot;

	for (uint32_t node = 1; node < profile->node_count; node++) {
		uint64_t weight = sample_sum_finish(profile_node_self(profile, node)[slot]).weight;

		if (weight) {
			put_stack(output->file, profile, node);
			fprintf(output->file, " %" PRIu64 "\n", weight);
		}
	}
}

const struct format format_folded = { .name = "folded",
				      .for_programs = true,
				      .profile = write_profile };
