/* Two totals side by side, matched by command, user, cgroup or function. */
#ifndef PMTOP_VIEW_DIFFERENCE_H
#define PMTOP_VIEW_DIFFERENCE_H

#include "pmtop/view/measure.h"
#include "pmtop/view/table.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT
};

struct difference_line {
	char *name;
	const char *object;		/* of a function; or NULL */
	struct cell *cells[SIDE_COUNT]; /* by measure; NULL on the side that lacks the line */
	double change;			/* of the first measure; NaN if it is not known */
};

/* It borrows from what it was made of. */
struct difference {
	const char *key; /* what the lines are matched by */
	bool per_second; /* counts and times are, because the recordings are not of whole runs */
	uint64_t span_ns[SIDE_COUNT];
	struct measure *measures; /* those that both have, with the one to sort by first */
	size_t measure_count;
	char left_out[512]; /* a list of the measures that only one has, or that differ in modes */
	struct difference_line all, *lines; /* the largest change first */
	size_t count;
};

/* `sort` may be NULL. They fail if the two have no such measure in common. */
bool difference_of_tables(struct difference *self, struct table *const tables[SIDE_COUNT],
			  bool per_second, const char *sort, struct error *error);
bool difference_of_profiles(struct difference *self, struct profile *const profiles[SIDE_COUNT],
			    bool per_second, const char *sort, struct error *error);
void difference_free(struct difference *self);

#endif
