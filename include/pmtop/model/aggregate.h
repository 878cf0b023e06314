/* Rows that are sums of tasks: by command, user or cgroup, and processes from their threads. */
#ifndef PMTOP_MODEL_AGGREGATE_H
#define PMTOP_MODEL_AGGREGATE_H

#include "pmtop/model/frame.h"

/* Whether a frame's rows must be summed to give rows of this kind. */
bool aggregate_applies(const struct frame *frame, enum row_by by);

/* One row for each key among these rows of a frame, in the order of the keys. */
struct row_list aggregate_rows(const struct frame *frame, struct row *const *rows, size_t count,
			       enum row_by by);

/*
 * The same for the rows of a frame that the settings select, or with `only` just for its key. They
 * get the running totals that the engine has put in the frame.
 */
struct row_list aggregate_frame(const struct frame *frame, const struct settings *settings,
				const struct row *only);

/* Orders two rows by their keys. A task's row equals the aggregate that it is part of. */
int aggregate_compare(const struct row *a, const struct row *b, enum row_by by);

/* Whether a task's row is one of those that an aggregate adds up. */
bool aggregate_contains(const struct row *aggregate, const struct row *row,
			const struct settings *settings);

/* A row's key, as text. */
const char *aggregate_key(const struct row *row, enum row_by by);

/* The frame's running totals for a view, or NULL. */
const struct aggregate_totals *aggregate_find_totals(const struct frame *frame, enum row_by by,
						     const struct selection *selection);

/* Tells, for each of the totals, whether one of these rows has its key. The caller frees it. */
bool *aggregate_find_all(const struct aggregate_totals *totals, struct row *const *rows,
			 size_t count);

#endif
