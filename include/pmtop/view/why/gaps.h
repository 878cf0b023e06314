/* What an answer lacks, and what would show it. */
#ifndef PMTOP_VIEW_WHY_GAPS_H
#define PMTOP_VIEW_WHY_GAPS_H

#include "pmtop/model/why.h"

/* Of all its steps. */
unsigned gaps_of_finding(const struct finding *finding);

/* Takes out the most important gap, and returns a sentence about it; or NULL if none is left. */
const char *gaps_take_note(unsigned *gaps);

#endif
