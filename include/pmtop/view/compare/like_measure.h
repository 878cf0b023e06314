/* Whether two recordings' columns of one name measure the same thing. */
#ifndef PMTOP_VIEW_COMPARE_LIKE_MEASURE_H
#define PMTOP_VIEW_COMPARE_LIKE_MEASURE_H

#include "pmtop/view/compare/side.h"
#include "pmtop/view/table/column.h"

enum unlike {
	ALIKE,
	UNLIKE_MODES,
	UNLIKE_EVENT,
	UNLIKE_FORMULA,
	UNLIKE_UNIT,
	UNLIKE_REACH,
	UNLIKE_CPU,
	UNLIKE_ABSENT,
	UNLIKE_COUNT
};

/* How one side was counted. */
struct counted_with {
	const struct layout *layout;
	const struct profile *profile; /* or NULL */
	const char *cpu;	       /* its id; NULL if it is not known */
};

/* Either column may be NULL. */
enum unlike like_measure(const struct counted_with sides[SIDE_COUNT], const struct column *before,
			 const struct column *after);

/* It follows "the recordings". */
const char *like_measure_reason(enum unlike unlike);

#endif
