/* Printing the text of tables for people. */
#ifndef PMTOP_OUTPUT_TEXT_WRITE_H
#define PMTOP_OUTPUT_TEXT_WRITE_H

#include <stdio.h>

#include "pmtop/view/table/column.h"

/* As the terminal can show it. */
void text_put(FILE *file, const char *text);

/* Pads it to the column's width, and adds a space; or ends the line after the last. */
void text_put_field(FILE *file, const struct column *column, const char *text, bool last);

#endif
