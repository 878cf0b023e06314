/* The instructions of functions. Their samples are the function's `addresses`. */
#ifndef PMTOP_MODEL_LISTING_H
#define PMTOP_MODEL_LISTING_H

#include "pmtop/model/profile.h"

/* PLACEHOLDER: its owner defines what they hold. Immutable, and shared by profiles. */
struct listings;

/* All of these take NULL. */
void listings_unref(struct listings *self);

/* Adds those of `more` that `*sum` lacks. It may replace `*sum`, which may be NULL. */
void listings_add(struct listings **sum, struct listings *more);

#endif
