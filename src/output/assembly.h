/* The instructions of a profile's functions, as --asm prints them. */
#ifndef PMTOP_OUTPUT_ASSEMBLY_H
#define PMTOP_OUTPUT_ASSEMBLY_H

#include <jansson.h>

#include "pmtop/view/profile/function_list.h"

/* For after the list of functions, which is `sorted` by `event`. */
void assembly_print(FILE *file, const struct profile *profile,
		    const struct profile_function *const *sorted, size_t event);

/* Adds `instructions` to the JSON of a function that has samples. */
void assembly_put_json(json_t *object, const struct profile *profile, const struct columns *columns,
		       const struct profile_function *function);

/* Adds `skid` to each of a profile's `events`. */
void assembly_put_skid(json_t *events, const struct profile *profile);

#endif
