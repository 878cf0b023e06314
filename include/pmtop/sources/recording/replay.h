/* The source of -r: a recording in place of the kernel. */
#ifndef PMTOP_SOURCES_RECORDING_REPLAY_H
#define PMTOP_SOURCES_RECORDING_REPLAY_H

#include "pmtop/model/source.h"
#include "pmtop/sources/recording/reader.h"

/* Takes over the reader, and continues from its current position. */
struct source *replay_new(struct reader *reader);

#endif
