/* The main reason why a row is as slow as it is, in one sentence. */
#ifndef PMTOP_VIEW_WHY_CAUSE_H
#define PMTOP_VIEW_WHY_CAUSE_H

#include "pmtop/view/table/caption.h"

/* Returns false, and gives "", if no rule holds. */
bool cause_describe(const struct table *table, const struct row *row, char out[CAPTION_MAX]);

/* A task that took a row's CPU, as "x264 (4121)". */
const char *cause_name_preemptor(const struct row *row, const struct task *task,
				 char out[CAPTION_MAX]);

#endif
