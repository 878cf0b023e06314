/* What the encoder and the decoder of a profile share. */
#ifndef PMTOP_SOURCES_RECORDING_PROFILE_KEYS_H
#define PMTOP_SOURCES_RECORDING_PROFILE_KEYS_H

#include "sources/recording/codec.h"

extern const struct key profile_figure_keys[];
extern const char *const unnamed_reasons[UNNAMED_COUNT];

#endif
