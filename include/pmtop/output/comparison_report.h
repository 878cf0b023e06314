/* Prints what pmtop compare found. */
#ifndef PMTOP_OUTPUT_COMPARISON_REPORT_H
#define PMTOP_OUTPUT_COMPARISON_REPORT_H

#include <stdio.h>

#include "pmtop/view/compare/comparison.h"

void comparison_print_text(FILE *file, const struct comparison *comparison);
void comparison_print_json(FILE *file, const struct comparison *comparison);

#endif
