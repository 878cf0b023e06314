/* A profile, as a table for people. */
#ifndef PMTOP_OUTPUT_TEXT_PROFILE_H
#define PMTOP_OUTPUT_TEXT_PROFILE_H

#include "pmtop/output/output.h"

void text_print_profile(struct output *output, const struct profile *profile,
			const struct profile_print *print);

#endif
