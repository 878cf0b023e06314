/*
 * The order in which the screen last showed its first rows. The next table keeps it among rows with
 * nearly equal values. It never changes, so any thread may hold a reference.
 */
#ifndef PMTOP_VIEW_TABLE_SHOWN_ORDER_H
#define PMTOP_VIEW_TABLE_SHOWN_ORDER_H

#include "pmtop/view/table/order.h"

struct shown_order;

/* Of lines that were sorted by `by`. If `before` is the same order, it returns that. */
struct shown_order *shown_order_new(const struct line *lines, size_t count,
				    const struct cell_source *by, struct shown_order *before);

/* Both take NULL. */
struct shown_order *shown_order_ref(struct shown_order *self);
void shown_order_unref(struct shown_order *self);

/*
 * Reorders lines that order_sort() has sorted. No line comes before one that beats it by more than
 * 5%, or in a percentage by more than that and 0.3 points.
 */
void shown_order_keep(const struct shown_order *self, struct line *lines, size_t count,
		      const struct cell_source *by);

#endif
