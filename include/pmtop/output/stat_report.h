/* The report of pmtop stat, in the layouts of perf stat or as JSON. */
#ifndef PMTOP_OUTPUT_STAT_REPORT_H
#define PMTOP_OUTPUT_STAT_REPORT_H

#include <stdio.h>

#include "pmtop/view/compare/stat_mean.h"

/* An event as the command line lists it. One event can be on several lines. */
struct stat_line {
	size_t event;
	const char *cgroup; /* may be NULL */
};

struct stat_layout {
	struct stat_line *lines;
	size_t line_count;
	const char *title;
	const char *separator; /* of -x; or NULL */
	bool json, thousands, by_cgroup;
	bool repeated;	/* with -r, which adds a column */
	size_t printed; /* intervals so far */
};

/* The command's own CPU time. */
struct stat_usage {
	uint64_t user_ns, system_ns;
};

/* Prints an interval or a summary. `usage` may be NULL. */
void stat_print(FILE *file, struct stat_layout *layout, const struct stat_mean *mean,
		const struct stat_usage *usage);

#endif
