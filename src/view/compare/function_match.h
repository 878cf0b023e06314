/*
 * Finds the same function in two profiles, which may be of two builds. First their files are
 * paired, and then the functions of each pair, so that a name in an unrelated file stays apart.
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
};

struct function_match {
	struct matched_function *items;
	size_t count;
	bool same_program; /* the busiest program of each is a build of the other */
};

struct function_match function_match(struct profile *const profiles[SIDE_COUNT]);
void function_match_free(struct function_match *self);

#endif
