/*
 * The boxes of a flame graph. Siblings are in the order of their names, so a box keeps its place as
 * samples are added.
 */
#ifndef PMTOP_VIEW_PROFILE_FLAME_H
#define PMTOP_VIEW_PROFILE_FLAME_H

#include "pmtop/view/profile/function_list.h"

struct flame_box {
	uint32_t node;
	int left, width; /* in columns */
};

/* In the order of the nodes, so the boxes at one depth go from left to right. */
struct flame {
	struct flame_box *boxes; /* the caller frees them */
	size_t count;
};

/* The node `zoom` and its callers take all the width. A node that gets no column has no box. */
struct flame flame_layout(const struct profile *profile, size_t event, uint32_t zoom, int width);

/* A node's names from the root, which find the same node in a later profile. */
struct stack_path {
	struct profile_name *names;
	size_t count;
};

void stack_path_set(struct stack_path *path, const struct profile *profile, uint32_t node);
void stack_path_free(struct stack_path *path);

/* The path's node, or else the nearest of its callers that the profile has. */
uint32_t stack_path_find(const struct stack_path *path, const struct profile *profile);

enum ratio_level {
	RATIO_UNKNOWN,
	RATIO_BETTER,
	RATIO_AVERAGE,
	RATIO_WORSE
};

/* How a metric's value for a part of a profile compares with that for the whole. */
enum ratio_level flame_compare_ratio(const struct metric *metric, const struct cell *part,
				     const struct cell *whole);

/*
 * Whether a node's event is less (better) or more frequent than in a baseline of the same layout.
 * With `includes_baseline`, the profile has grown from that, and only what was added since counts.
 */
enum ratio_level flame_compare_baseline(const struct profile *profile, uint32_t node, size_t slot,
					const struct profile *baseline, bool includes_baseline);

#endif
