/* The JSON line of a profile. */
#ifndef PMTOP_OUTPUT_JSON_PROFILE_H
#define PMTOP_OUTPUT_JSON_PROFILE_H

#include "pmtop/output/output.h"

void json_print_profile(struct output *output, const struct profile *profile,
			const struct profile_print *print);

#endif
