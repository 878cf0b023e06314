/* JSON that is no part of a format. */
#ifndef PMTOP_OUTPUT_JSON_H
#define PMTOP_OUTPUT_JSON_H

#include <stdio.h>

#include "pmtop/view/compare/stat_mean.h"

/* A summary line for each part. */
void json_print_stat(FILE *file, const struct stat_mean *mean);

#endif
