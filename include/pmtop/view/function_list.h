/* The values in a list of hot functions. */
#ifndef PMTOP_VIEW_FUNCTION_LIST_H
#define PMTOP_VIEW_FUNCTION_LIST_H

#include "pmtop/model/profile.h"
#include "pmtop/view/caption.h"

/* A column of such a list: an event's share, or a metric. */
struct cell function_list_cell(const struct profile *profile, const struct column *column,
			       const struct profile_function *function);

/* The columns that can have a value, or everything, labelled for shares. */
void function_list_columns(const struct profile *profile, struct columns *columns, bool everything);

struct function_order {
	const char
		*column; /* an event or a metric. Any other name, or NULL, gives the lead event */
	bool reverse;
};

/* The profile's functions in that order, highest first. The caller frees the array. */
const struct profile_function **function_list_sort(const struct profile *profile,
						   const struct function_order *order);

/* "5.0s at 997 Hz, 4,985 samples" */
void function_list_status(const struct profile *profile, char out[CAPTION_MAX]);

/* The events' coverage, and each event that gave no samples and why, by number. */
bool function_list_note(const struct profile *profile, size_t number, char out[CAPTION_MAX]);

#endif
