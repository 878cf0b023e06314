/* The machine's usage in a recording. doc/recording.md gives the format. */
#ifndef PMTOP_SOURCES_RECORDING_USAGE_CODEC_H
#define PMTOP_SOURCES_RECORDING_USAGE_CODEC_H

#include <jansson.h>

#include "pmtop/base/machine_usage.h"

json_t *encode_usage(const struct machine_usage *usage);

/* NULL if it is absent or malformed; the rest of the interval is still good then. */
struct machine_usage *decode_usage(const json_t *json);

#endif
