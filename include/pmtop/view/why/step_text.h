/* One step of a finding, in words. */
#ifndef PMTOP_VIEW_WHY_STEP_TEXT_H
#define PMTOP_VIEW_WHY_STEP_TEXT_H

#include "pmtop/model/why.h"
#include "pmtop/view/table/caption.h"

/* For programs. NULL for none. */
const char *step_link_name(enum why_link link);
const char *step_object_name(enum why_object on);

/* What goes before a task of a chain, such as "held by". */
const char *step_link_phrase(enum why_link link);

/* The rest append to `out`. "nginx (41)", or "thread flush (43) of postgres (41)". */
void step_text_task(const struct why_step *step, bool with_process, char out[CAPTION_MAX]);

/* "waits for the mutex accounts, in pay at bank.c:41" */
void step_text_action(const struct why_step *step, char out[CAPTION_MAX]);

#endif
