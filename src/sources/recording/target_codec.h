/* The key "target" of a recording's lines: which tasks were watched. */
#ifndef PMTOP_SOURCES_RECORDING_TARGET_CODEC_H
#define PMTOP_SOURCES_RECORDING_TARGET_CODEC_H

#include <jansson.h>

#include "pmtop/model/recorded_target.h"

/* NULL for TARGET_UNKNOWN. */
json_t *encode_target(enum target_kind kind, const struct selection *selection);

/* `json` may be NULL or malformed; then the frame says what it can. The caller clears the result.
 */
struct recorded_target decode_target(const json_t *json, const struct frame *frame);

#endif
