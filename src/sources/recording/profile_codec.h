/* The profile in a line of a recording. doc/recording.md gives the format. */
#ifndef PMTOP_SOURCES_RECORDING_PROFILE_CODEC_H
#define PMTOP_SOURCES_RECORDING_PROFILE_CODEC_H

#include "sources/recording/codec.h"

/* Prints the keys that a profile adds to its frame's line, each after a comma. */
void encode_profile(FILE *file, const struct profile *profile);

/* Gives a frame its profile. Returns the key of a value that is wrong or too large, or NULL. */
const char *decode_profile(const struct parsed_line *line, struct frame *frame, size_t memory_max);

#endif
