/*
 * Finds the loops of a listing. Most jumps backwards only return from code that was placed out of
 * the way, so a loop is a strongly connected component of the flow of control. Those inside it are
 * the components that remain without the jumps to its entries.
 */
#ifndef PMTOP_MODEL_LOOPS_H
#define PMTOP_MODEL_LOOPS_H

#include "pmtop/model/listing.h"

void loops_find(struct listing *listing);

#endif
