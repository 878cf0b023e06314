/* A recording as a source. It reads either way, in memory that doesn't grow with its length. */
#ifndef PMTOP_SOURCES_RECORDING_READER_H
#define PMTOP_SOURCES_RECORDING_READER_H

#include "pmtop/model/source.h"

/* The path must outlive the source. Returns NULL on failure. */
struct source *reader_open(const char *path, struct error *error);

/* Whether the file starts as a recording that this pmtop can read. */
bool reader_check(const char *path, struct error *error);

#endif
