/* Adds up the samples of each function by source line and by address. */
#ifndef PMTOP_MODEL_PROFILE_LINES_H
#define PMTOP_MODEL_PROFILE_LINES_H

#include "pmtop/model/profile.h"

/*
 * For a profile that has its functions and `by_line`; `lines_of` is as for stack_report(). It
 * changes the order of the functions.
 */
void profile_lines_list(struct profile *profile, const char *lines_of);

/* By file, line and inlined function. No line comes last. */
int compare_source_lines(const struct frame_source *a, const struct frame_source *b);
int compare_function_names(const struct profile_function *a, const struct profile_function *b);

#endif
