/*
 * The values in a recording's JSON. After arithmetic in jq a count may be written as a real, and is
 * then rounded. Anything else in its place is refused, as it would read as a counted 0.
 */
#ifndef PMTOP_SOURCES_RECORDING_JSON_VALUES_H
#define PMTOP_SOURCES_RECORDING_JSON_VALUES_H

#include <jansson.h>

#include "pmtop/base/util.h"

bool json_value_is_count(const json_t *value);

/* Gives 0 for what is absent, or no count. */
uint64_t json_value_count(const json_t *value);

/* Each returns the key of a value that is of the wrong kind, or NULL if all are right. */
const char *json_values_check_interval(const json_t *line);
const char *json_values_check_row(const json_t *row, size_t slots);
const char *json_values_check_total(const json_t *total, size_t slots);

#endif
