/* -r with -w: copies a part of a recording to another. */
#ifndef PMTOP_APP_EXCERPT_H
#define PMTOP_APP_EXCERPT_H

#include "pmtop/cli/options.h"

bool excerpt_write(const struct options *options, struct error *error);

#endif
