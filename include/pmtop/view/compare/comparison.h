/* The repeated runs of several commands, measure by measure. The first command is the baseline. */
#ifndef PMTOP_VIEW_COMPARE_COMPARISON_H
#define PMTOP_VIEW_COMPARE_COMPARISON_H

#include "pmtop/base/statistics.h"
#include "pmtop/view/compare/measure.h"
#include "pmtop/view/table/order.h"

/* Every comparison starts with these. The set's events and metrics follow. */
enum {
	MEASURE_DURATION,
	MEASURE_USER_TIME,
	MEASURE_SYSTEM_TIME,
	MEASURE_PEAK_RSS,
	MEASURES_BUILT_IN
};

/* One measure of one command. */
struct series {
	double *values;
	size_t count;	      /* of the runs that gave a value */
	struct cell accuracy; /* the worst of any run; it has no value */
	const char *reason;   /* why a run gave no value, or an inexact one; or NULL */
};

struct comparison {
	struct layout *layout;
	const char *const *commands;
	size_t command_count, runs;
	bool through_shell;
	struct measure *measures;
	size_t measure_count;
	/* Private. */
	struct columns columns;
	const struct column **sources; /* by measure, for those of the set */
	struct series *series;
};

/* It borrows the layout and the commands. */
void comparison_init(struct comparison *self, struct layout *layout, const char *const *commands,
		     size_t command_count, size_t runs);
void comparison_free(struct comparison *self);

void comparison_add(struct comparison *self, size_t command, const struct frame *summary,
		    const struct cell built_in[MEASURES_BUILT_IN]);

const struct series *comparison_series(const struct comparison *self, size_t command,
				       size_t measure);

/* In any letter case. NO_INDEX if there is none. */
size_t comparison_find(const struct comparison *self, const char *name);

/* Both fail unless every run gave a value. The second also fails where one is only a bound. */
bool comparison_statistics(const struct comparison *self, size_t command, size_t measure,
			   struct statistics *statistics);
bool comparison_ratio(const struct comparison *self, size_t command, size_t measure,
		      struct ratio *ratio);

/* How many of a command's runs took far more or less time than the others. */
size_t comparison_outliers(const struct comparison *self, size_t command);

#endif
