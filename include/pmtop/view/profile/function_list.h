/* The values in a list of hot functions. */
#ifndef PMTOP_VIEW_PROFILE_FUNCTION_LIST_H
#define PMTOP_VIEW_PROFILE_FUNCTION_LIST_H

#include "pmtop/model/profile.h"
#include "pmtop/view/table/caption.h"

#define COLUMN_INCLUSIVE "inclusive"

/* A column of such a list: an event's share, or a metric. */
struct cell function_list_cell(const struct profile *profile, const struct column *column,
			       const struct profile_function *function);

/* Such a cell's text. An inlined function's own share is in brackets, being part of another's. */
const char *function_list_format(const struct cell *cell, const struct column *column,
				 const struct profile_function *function, char out[NUMBER_TEXT]);

/* A cell for any counts of the profile, such as those of a line or of a node of the call tree. */
struct cell function_list_cell_of(const struct profile *profile, const struct column *column,
				  const struct profile_count *counts);

/*
 * The columns that can have a value, or everything, labelled for shares. The first is that of
 * `event`, and where the profile has stacks the second is its inclusive share.
 */
void function_list_columns(const struct profile *profile, size_t event, struct columns *columns,
			   bool everything);

struct function_order {
	/* An event, a metric or COLUMN_INCLUSIVE. Any other name, or NULL, gives the lead event. */
	const char *column;
	bool reverse;
	bool inclusive; /* by the event's share with callees */
};

/* The event that an order goes by, or else the lead event. */
size_t function_list_event(const struct profile *profile, const struct function_order *order);

/*
 * The profile's functions in that order, highest first. The caller frees the array. Unless it is
 * inclusive, what was inlined from a standard library comes last, as it would crowd out the rest.
 */
const struct profile_function **function_list_sort(const struct profile *profile,
						   const struct function_order *order);

#endif
