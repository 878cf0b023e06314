/* Prints what pmtop why found. The frame is a FRAME_WHY. */
#ifndef PMTOP_OUTPUT_WHY_REPORT_H
#define PMTOP_OUTPUT_WHY_REPORT_H

#include <stdio.h>

#include "pmtop/model/frame.h"

void why_print_text(FILE *file, const struct frame *frame);
void why_print_json(FILE *file, const struct frame *frame);

#endif
