/* A quantity that is compared between commands or recordings, and how its values are written. */
#ifndef PMTOP_VIEW_COMPARE_MEASURE_H
#define PMTOP_VIEW_COMPARE_MEASURE_H

#include "pmtop/view/table/column.h"

struct measure {
	const char *name;
	enum cell_style style;
	bool is_time; /* in nanoseconds */
};

/* For a column of an event or a metric. */
struct measure measure_of_column(const struct layout *layout, const struct column *column);

const char *measure_format(const struct measure *measure, const struct cell *cell,
			   char out[NUMBER_TEXT]);

#endif
