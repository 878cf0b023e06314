/* -r with -w: copies a part of a recording to another. */
#ifndef PMTOP_COMMANDS_EXCERPT_H
#define PMTOP_COMMANDS_EXCERPT_H

#include "commands/flags/options.h"

bool excerpt_write(const struct options *options, struct error *error);

#endif
