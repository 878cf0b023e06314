/* Turns a table of stacks into the call tree and the list of functions of a profile. */
#ifndef PMTOP_MODEL_STACK_REPORT_H
#define PMTOP_MODEL_STACK_REPORT_H

#include "pmtop/model/stack_table.h"

/*
 * The profile must have its layout, detail and lead event. This gives it names, nodes, functions
 * and totals, and lines for the functions of one object, of EVERY_OBJECT, or for "" of none.
 */
void stack_report(const struct stack_table *table, struct profile *profile, const char *lines_of);

/* The same, and what no sample stands for is under SYMBOL_UNSAMPLED. That may be NULL. */
void stack_report_with(const struct stack_table *table, const struct sample_sum *unsampled,
		       struct profile *profile, const char *lines_of);

/* Makes them again from the profile's own stacks, after a change of its detail. */
void stack_report_again(struct profile *profile);

#endif
