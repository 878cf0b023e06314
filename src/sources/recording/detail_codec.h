/* A row's details in a recording. */
#ifndef PMTOP_SOURCES_RECORDING_DETAIL_CODEC_H
#define PMTOP_SOURCES_RECORDING_DETAIL_CODEC_H

#include <jansson.h>

#include "pmtop/model/row.h"

/* `span_ns` is the time that a sleeper's threads are given. */
void encode_details(json_t *object, const struct row *row, uint64_t span_ns);

/* Returns the key of one that is wrong, or NULL. */
const char *decode_details(const json_t *object, struct row *row);

#endif
