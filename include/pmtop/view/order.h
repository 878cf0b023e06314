/* The order of a table's lines. */
#ifndef PMTOP_VIEW_ORDER_H
#define PMTOP_VIEW_ORDER_H

#include "pmtop/view/table.h"

/* Sorts the lines from `first` on. Ties go by id, so that the order is total. */
void order_sort(struct table *table, size_t first);

/* Then moves each process under its parent, keeping the order among siblings. */
void order_forest(struct table *table, size_t first);

/* The branches to draw before a line's name. */
void order_branches(const struct line *line, char *out, size_t size);

#endif
