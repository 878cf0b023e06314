/* Building and printing the JSON of every output. */
#ifndef PMTOP_OUTPUT_JSON_WRITE_H
#define PMTOP_OUTPUT_JSON_WRITE_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "pmtop/view/table/cell.h"

/* Takes over the value. NULL, which jansson makes of NaN, gives null. */
void json_put(json_t *object, const char *key, json_t *value);
void json_put_count(json_t *object, const char *key, uint64_t count);

/* For a cell that is inexact: says so, and whether it is a bound. */
void json_put_marks(json_t *object, const struct cell *cell);

/* Takes over the value, and prints it with no line break. `flags` are jansson's. */
void json_print(FILE *file, json_t *value, size_t flags);

#endif
