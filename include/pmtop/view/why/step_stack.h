/* A step's stack, as its reader wants it: the program's own functions first. */
#ifndef PMTOP_VIEW_WHY_STEP_STACK_H
#define PMTOP_VIEW_WHY_STEP_STACK_H

#include "pmtop/model/why.h"
#include "pmtop/view/profile/symbol.h"
#include "pmtop/view/table/caption.h"

/* As symbol_label(). */
const char *step_frame_label(const struct named_frame *frame, char out[SYMBOL_TEXT]);

/*
 * The frame to look at: of those outside the kernel and the C and C++ libraries, the innermost that
 * has a line, or else a name. NULL if there is none.
 */
const struct named_frame *step_own_frame(const struct why_step *step);

/* "main > serve > read", within `columns`. False if it would say no more than the step's text. */
bool step_stack_describe(const struct why_step *step, int columns, char out[CAPTION_MAX]);

#endif
