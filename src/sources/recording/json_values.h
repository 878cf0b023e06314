/*
 * The counts in a recording's JSON. After arithmetic in jq a count may be written as a real, and is
 * then rounded. Anything else in its place is refused, as it would read as a counted 0.
 */
#ifndef PMTOP_SOURCES_RECORDING_JSON_VALUES_H
#define PMTOP_SOURCES_RECORDING_JSON_VALUES_H

#include <jansson.h>
#include <math.h>

#include "pmtop/base/util.h"

static inline bool json_value_is_count(const json_t *value)
{
	double number = json_number_value(value);

	return json_is_number(value) && number >= 0 && (json_is_integer(value) || number < 0x1p63);
}

/* Gives 0 for what is absent, or no count. */
static inline uint64_t json_value_count(const json_t *value)
{
	if (!json_value_is_count(value))
		return 0;
	return (uint64_t)(json_is_integer(value) ? json_integer_value(value)
						 : llround(json_real_value(value)));
}

#endif
