/* Decides which files of two profiles are builds of one program, library or script. */
#ifndef PMTOP_VIEW_COMPARE_BUILD_PAIRS_H
#define PMTOP_VIEW_COMPARE_BUILD_PAIRS_H

#include "pmtop/base/util.h"
#include "pmtop/view/compare/side.h"

struct code_function {
	const char *name;
	double weight;	  /* of its own samples */
	bool is_real;	  /* it was not only inlined */
	bool commonplace; /* private */
};

struct code_file {
	const char *path;
	struct code_function *functions; /* by name, each once */
	size_t count;
	/* Filled in by build_pairs_find(). */
	double weight;
	struct code_file *partner; /* on the other side, or NULL */
};

struct code_files {
	struct code_file *items; /* by path, each once */
	size_t count;
};

/* Returns whether the busiest programs of the two sides are a pair. */
bool build_pairs_find(struct code_files files[SIDE_COUNT]);

#endif
