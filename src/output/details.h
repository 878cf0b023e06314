/* A row's details in the formats for programs. */
#ifndef PMTOP_OUTPUT_DETAILS_H
#define PMTOP_OUTPUT_DETAILS_H

#include <jansson.h>

#include "pmtop/view/table/table.h"

/* Prints one number out of a detail, as a line of CSV. */
typedef void figure_printer(FILE *file, const struct table *table, const struct row *row,
			    const char *name, struct cell cell);

void details_put_json(json_t *object, const struct table *table, const struct row *row);
void details_put_figures(FILE *file, const struct table *table, const struct row *row,
			 figure_printer *print);

#endif
