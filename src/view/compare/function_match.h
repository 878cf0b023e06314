/*
 * Finds the same function in two profiles, which may be of two builds. First their files are
 * paired, and then the functions of each pair, so that a name in an unrelated file stays apart.
 * A function that is real in either profile takes the samples of its inlined copies in both, or it
 * would seem to have gone, and its caller to have grown.
 */
#ifndef PMTOP_VIEW_COMPARE_FUNCTION_MATCH_H
#define PMTOP_VIEW_COMPARE_FUNCTION_MATCH_H

#include "pmtop/model/profile.h"
#include "pmtop/view/compare/side.h"

/* A function with all its copies and parts. The side that has no samples in it has NULLs. */
struct matched_function {
	char *name;
	const char *objects[SIDE_COUNT]; /* borrowed from the profiles */
	struct profile_count *counts[SIDE_COUNT];
	bool has_offset_names;	  /* it adds up functions whose names hold for one build only */
	bool inlined[SIDE_COUNT]; /* some of those samples are in inlined copies */
};

struct function_match {
	struct matched_function *items;
	size_t count;
	bool same_program; /* the busiest program of each is a build of the other */
};

struct function_match function_match(struct profile *const profiles[SIDE_COUNT]);
void function_match_free(struct function_match *self);

#endif
