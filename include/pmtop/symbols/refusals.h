/* The files that were not read in a whole run of the profiler, and why. Zero-initialize it. */
#ifndef PMTOP_SYMBOLS_REFUSALS_H
#define PMTOP_SYMBOLS_REFUSALS_H

#include "pmtop/model/profile.h"

struct refusals {
	struct refusal {
		char *object, *note;
	} * items;
	size_t count;
};

/* `path` was wanted for the code of `object`, and may be that itself. */
void refusals_add(struct refusals *self, const char *object, const char *path, const char *why);

/* Takes over the notes of another, which is left empty. */
void refusals_move(struct refusals *self, struct refusals *from);

/* Gives a profile the notes on the objects that it has. */
void refusals_report(const struct refusals *self, struct profile *profile);
void refusals_free(struct refusals *self);

#endif
