#include "pmtop/view/compare/measure.h"

#include "pmtop/events/generic.h"

struct measure measure_of_column(const struct layout *layout, const struct column *column)
{
	return (struct measure){ column->name, column->style,
				 column->kind == COLUMN_EVENT &&
					 generic_is_time(layout->set->events[column->index].spec) };
}

const char *measure_format(const struct measure *measure, const struct cell *cell,
			   char out[NUMBER_TEXT])
{
	return measure->is_time ? cell_time(cell, out) : cell_format(cell, measure->style, out);
}
