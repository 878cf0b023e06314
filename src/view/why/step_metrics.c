#include "pmtop/view/why/step_metrics.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* PLACEHOLDER: its owner replaces all of this. */
size_t step_metrics(const struct frame *frame, const struct why_step *step,
		    struct step_metric out[STEP_METRICS_MAX])
{
	return 0;
}

bool step_metrics_describe(const struct frame *frame, const struct why_step *step,
			   char out[CAPTION_MAX])
{
	return false;
}
