/* The sentences around a profile, which the screen and the outputs share. */
#ifndef PMTOP_VIEW_PROFILE_PROFILE_CAPTION_H
#define PMTOP_VIEW_PROFILE_PROFILE_CAPTION_H

#include "pmtop/model/profile.h"
#include "pmtop/view/table/caption.h"

/* "5.0s at 997 Hz, 4,985 samples" */
void profile_caption_status(const struct profile *profile, char out[CAPTION_MAX]);

/* The target's CPU time that no sample stands for. */
uint64_t profile_caption_unsampled_ns(const struct profile *profile);

/*
 * Gives the note with this number, of those on what the profile lacks. Returns false past the last.
 */
bool profile_caption_note(const struct profile *profile, size_t number, char out[CAPTION_MAX]);

#endif
