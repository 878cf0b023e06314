#include "pmtop/model/listing.h"

/* PLACEHOLDER */
void listings_unref(UNUSED struct listings *self)
{
}

void listings_add(UNUSED struct listings **sum, UNUSED struct listings *more)
{
}
