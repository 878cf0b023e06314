/* The part of the JSON output that says what tasks waited for. */
#ifndef PMTOP_OUTPUT_JSON_WAITS_H
#define PMTOP_OUTPUT_JSON_WAITS_H

#include <jansson.h>

#include "pmtop/view/table/table.h"

/* Adds nothing if the row's waits were not read. */
void json_waits_put(json_t *object, const struct table *table, const struct row *row);

json_t *json_waits_pressure(const struct frame *frame);

#endif
