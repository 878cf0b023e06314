/* The machine's usage in a recording. doc/recording.md gives the format. */
#ifndef PMTOP_SOURCES_RECORDING_USAGE_CODEC_H
#define PMTOP_SOURCES_RECORDING_USAGE_CODEC_H

#include <jansson.h>

#include "pmtop/base/machine_usage.h"

/*
 * Both are given the address of a pointer to a struct machine_usage. It stays NULL if the JSON is
 * malformed, which is no error, as the rest of the interval is still good.
 */
json_t *encode_usage(const void *member);
bool decode_usage(const json_t *json, void *member);

#endif
