/* One value of a table, with what is known about its accuracy. */
#ifndef PMTOP_VIEW_TABLE_CELL_H
#define PMTOP_VIEW_TABLE_CELL_H

#include <math.h>

#include "pmtop/base/number.h"
#include "pmtop/model/field.h"
#include "pmtop/model/frame.h"

enum level {
	LEVEL_PLAIN,
	LEVEL_GOOD,
	LEVEL_WARN
};

struct cell {
	enum status status;
	double value;	  /* NaN if there is none */
	const char *text; /* instead of the value, where a column holds words; borrowed */
	size_t text_length;
	double coverage;
	enum caveat caveat;
	bool estimate; /* scaled, or otherwise inexact */
	bool lower_bound, upper_bound;
	bool weak; /* based on too little data to trust */
	enum level level;
};

static inline struct cell cell_of_number(double value)
{
	return (struct cell){ .status = STATUS_OK, .value = value, .coverage = 1 };
}

/* One without a value. */
static inline struct cell cell_of_status(enum status status)
{
	return (struct cell){ .status = status, .value = NAN, .coverage = 1 };
}

/* An event's rate a second, from one slot. */
struct cell cell_of_event(const struct frame *frame, const struct row *row, size_t slot);

/* What a metric's formula is evaluated on. */
struct metric_inputs {
	uint64_t counts[EVENTS_MAX]; /* by event; only the formula's are set */
	uint64_t cpu_ns;
	struct cell cell; /* the accuracy of the inputs; it has no value yet */
};

/* For both, `slots` is by event, from layout_choose_slots(). */
void cell_metric_inputs(const struct frame *frame, const struct row *row, struct mask events,
			const size_t *slots, struct metric_inputs *inputs);
struct cell cell_of_metric(const struct frame *frame, const struct row *row,
			   const struct metric *metric, const size_t *slots);

/*
 * The lowest coverage among the row's events, in percent. A lost count or CPU time has none, and a
 * lower bound that lacks an unknown share makes it an upper bound.
 */
struct cell cell_of_coverage(const struct frame *frame, const struct row *row);

struct cell cell_of_cpu(const struct frame *frame, const struct row *row);
struct cell cell_of_cpu_seconds(const struct frame *frame, const struct row *row);

/* In percent of the interval. `pressure` may be NULL. */
struct cell cell_of_pressure(const struct frame *frame, const struct pressure *pressure,
			     enum resource resource);

/* The value as a person reads it, or the sign of its status. Returns `out` or the cell's text. */
const char *cell_format(const struct cell *cell, enum cell_style style, char out[NUMBER_TEXT]);

/* The sign that a cell with this status shows in place of a number. */
const char *cell_sign(enum status status);

/* What goes before a number to say that it is an estimate or a bound; or "". */
const char *cell_mark(const struct cell *cell);

/* The same for programs: lower-bound, upper-bound or approximate, or else the status's name. */
const char *cell_status_name(const struct cell *cell);

bool cell_is_exact(double coverage);

/* Coverage in percent. It reads 100 only if the count is exact. */
double cell_percent(double coverage);

/* An event's whole count with separators, or its value with its unit. Times are in milliseconds. */
const char *cell_count(const struct layout *layout, size_t index, uint64_t count,
		       char out[NUMBER_TEXT]);

/* A cell of nanoseconds, with three digits and the unit that suits them. */
const char *cell_time(const struct cell *cell, char out[NUMBER_TEXT]);

/* Whether its coverage says how much it lacks. A lower bound may lack an unknown share. */
static inline bool cell_has_coverage(const struct cell *cell)
{
	return !cell->lower_bound || !cell_is_exact(cell->coverage);
}

static inline bool cell_is_approximate(const struct cell *cell)
{
	return cell->estimate || cell->lower_bound || cell->upper_bound;
}

#endif
