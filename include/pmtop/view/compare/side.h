/* The two recordings of a difference. */
#ifndef PMTOP_VIEW_COMPARE_SIDE_H
#define PMTOP_VIEW_COMPARE_SIDE_H

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT
};

#endif
