/* Prints what pmtop diff found. */
#ifndef PMTOP_OUTPUT_DIFFERENCE_REPORT_H
#define PMTOP_OUTPUT_DIFFERENCE_REPORT_H

#include <stdio.h>

#include "pmtop/view/compare/difference.h"

void difference_print_text(FILE *file, const struct difference *difference);
void difference_print_json(FILE *file, const struct difference *difference);

#endif
