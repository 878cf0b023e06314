/* A function's source lines, as its author knows them. */
#ifndef PMTOP_VIEW_PROFILE_LINE_LIST_H
#define PMTOP_VIEW_PROFILE_LINE_LIST_H

#include "pmtop/model/profile.h"

/* It owns the lines and their counts, and borrows their text from the profile. */
struct line_list {
	struct profile_line *items;
	size_t count;
};

/*
 * The lines of a function's own samples, by file and line. A library's inlined code counts at the
 * user's line that led to it. In an inlined function, all inlined code counts at the line of its
 * call.
 */
struct line_list line_list_of(const struct profile *profile,
			      const struct profile_function *function);
void line_list_free(struct line_list *self);

/* Whether a function's line is a library's, and counts at this line of the list. */
bool line_leads_to(const struct profile_line *line, const struct profile_line *listed);

/* The hottest first, and the samples that have no line last. The caller frees the array. */
const struct profile_line **lines_hottest_first(const struct profile_line *lines, size_t count,
						size_t slot);

#endif
