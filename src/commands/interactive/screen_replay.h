/* Does what the screen asks of a recording. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_SCREEN_REPLAY_H
#define PMTOP_COMMANDS_INTERACTIVE_SCREEN_REPLAY_H

#include "commands/run.h"
#include "pmtop/engine/overview_job.h"
#include "pmtop/engine/range_job.h"
#include "pmtop/engine/worker.h"
#include "pmtop/linux/pseudofile.h"
#include "pmtop/tui/backend.h"

struct screen_replay {
	struct tui_replay tui;
	const struct run *run;
	int wake;
	struct worker *worker; /* borrowed */
	struct names formulas; /* those that were added on the screen */

	/* Each job is NULL until it is needed, and after a formula is added. */
	struct overview_job *overview;
	struct range_job *range;
};

void screen_replay_init(struct screen_replay *self, const struct run *run, int wake);

/* Both also take one that is all zeros. */
void screen_replay_drop_range(struct screen_replay *self);
void screen_replay_stop(struct screen_replay *self);

#endif
