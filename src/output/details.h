/* A row's details in the formats for programs. */
#ifndef PMTOP_OUTPUT_DETAILS_H
#define PMTOP_OUTPUT_DETAILS_H

#include <jansson.h>

#include "pmtop/view/table/table.h"

/* One number out of a detail, for a line of CSV. */
struct detail_figure {
	char name[32];
	struct cell cell;
};

struct detail_figures {
	struct detail_figure *items; /* the caller's to free */
	size_t count;
};

void details_put_json(json_t *object, const struct table *table, const struct row *row);
struct detail_figures details_figures(const struct table *table, const struct row *row);

#endif
