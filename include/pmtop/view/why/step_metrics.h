/* The IPC and the top-down shares of a step that runs. */
#ifndef PMTOP_VIEW_WHY_STEP_METRICS_H
#define PMTOP_VIEW_WHY_STEP_METRICS_H

#include "pmtop/model/frame.h"
#include "pmtop/view/table/caption.h"
#include "pmtop/view/table/cell.h"

#define STEP_METRICS_MAX 8

struct step_metric {
	const char *name; /* as in the `metrics` of a row's JSON */
	struct cell cell;
};

/* Only those that have a value. */
size_t step_metrics(const struct frame *frame, const struct why_step *step,
		    struct step_metric out[STEP_METRICS_MAX]);

/* The same with their marks, as "IPC 0.42; 71% backend bound, 15% retiring". False for none. */
bool step_metrics_describe(const struct frame *frame, const struct why_step *step,
			   char out[CAPTION_MAX]);

#endif
