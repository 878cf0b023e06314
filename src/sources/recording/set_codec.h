/* The key "set" of a recording's lines: an event set and its layout. */
#ifndef PMTOP_SOURCES_RECORDING_SET_CODEC_H
#define PMTOP_SOURCES_RECORDING_SET_CODEC_H

#include <jansson.h>

#include "pmtop/events/layout.h"

json_t *encode_layout(const struct layout *layout);

/*
 * NULL if it is malformed. `metrics` are more NAME=FORMULA to add; events that they name and the
 * recording lacks become unsupported, in slots after the recorded ones.
 */
struct layout *decode_layout(const json_t *json, char *const *metrics, size_t metric_count);

size_t recorded_slot_count(const json_t *json);

#endif
