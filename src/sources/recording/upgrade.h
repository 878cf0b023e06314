/* What only the lines of an earlier pmtop need, which lack some keys or have them elsewhere. */
#ifndef PMTOP_SOURCES_RECORDING_UPGRADE_H
#define PMTOP_SOURCES_RECORDING_UPGRADE_H

#include <jansson.h>

#include "pmtop/model/recorded_target.h"

/* Completes a frame that has been read from this line. */
void upgrade_frame(const json_t *line, struct frame *frame);

/* For a line with no "target": what its frame can say. */
enum target_kind upgrade_target_kind(const struct frame *frame);

#endif
