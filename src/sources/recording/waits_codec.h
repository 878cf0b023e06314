/* Waits and pressure in a recording. doc/recording.md gives the format. */
#ifndef PMTOP_SOURCES_RECORDING_WAITS_CODEC_H
#define PMTOP_SOURCES_RECORDING_WAITS_CODEC_H

#include <jansson.h>

#include "pmtop/model/row.h"

json_t *encode_waits(const struct row *row, uint64_t span_ns);
json_t *encode_pressure(const struct pressure *pressure);

/* All three take NULL, for a key that is absent. The last gives the memory that the first needs. */
struct waits *decode_waits(const json_t *json);
struct pressure decode_pressure(const json_t *json);
size_t decode_waits_size(const json_t *json);

#endif
