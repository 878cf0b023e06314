/* The columns of a table: one for each field, event and metric. */
#ifndef PMTOP_VIEW_TABLE_COLUMN_H
#define PMTOP_VIEW_TABLE_COLUMN_H

#include "pmtop/model/settings.h"
#include "pmtop/view/table/cell.h"

enum column_kind {
	COLUMN_FIELD,
	COLUMN_EVENT,
	COLUMN_METRIC
};

struct column;

struct cell_source {
	const struct frame *frame;
	const struct settings *settings;
	const struct column *column;
	const struct row *row;
};

struct column {
	const char *name; /* as --sort takes it */
	char label[96];
	const char *help;
	enum cell_style style;
	int width;
	int priority;	/* on a narrow screen the highest numbers go first */
	bool ascending; /* names and ids sort upward, measurements downward */
	struct cell (*get)(const struct cell_source *source);
	enum column_kind kind;
	const struct field *field; /* only of a COLUMN_FIELD */
	bool hidden;
	bool inclusive; /* in a profile: an event's share with the function's callees */
	size_t index;	/* of its event or metric in the set */
	size_t *slots;	/* a metric's, by event */
};

struct columns {
	struct column *items; /* the last one names the row, and takes the width that is left */
	size_t count;
};

/* The columns borrow from the layout, so it must outlive them. */
void columns_build(struct columns *columns, const struct layout *layout, enum row_by by);

/* For --total: with counts in place of rates, and with CPU seconds. */
void columns_build_totals(struct columns *columns, const struct layout *layout, enum row_by by);
void columns_free(struct columns *columns);

/* In any letter case. NULL if there is none. */
const struct column *columns_find(const struct columns *columns, const char *name);

/* Every column of the field table, whichever kinds of row have it. */
void columns_build_fields(struct columns *columns);

/* May be NULL. */
const char *column_event_help(const struct set_event *event);

/* Whether the total of all rows has a number in this column that is worth a graph. */
bool column_is_figure(const struct column *column, const struct layout *layout);

/* A cell's value for a graph: 0 for the events of a task that slept, and NaN if there is none. */
double column_plotted(const struct cell_source *source);

#endif
