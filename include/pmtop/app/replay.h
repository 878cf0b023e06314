/* -r: a recording in place of the kernel, in batch or on the screen. */
#ifndef PMTOP_APP_REPLAY_H
#define PMTOP_APP_REPLAY_H

#include "pmtop/base/time_spec.h"
#include "pmtop/cli/options.h"
#include "pmtop/store/reader.h"
#include "pmtop/tui/tui.h"

struct replay {
	struct reader *reader;
	struct settings *settings;
	struct timeline timeline;
	struct frame *current; /* NULL before the first */
	bool recorded_sticky;
};

/* Opens it, lays the flags over the recorded view, and stands at --from. Close it either way. */
bool replay_open(struct replay *replay, const struct options *options, struct error *error);
void replay_close(struct replay *replay);

/* The next frame or the one before, which the replay keeps until the next call; or NULL. */
struct frame *replay_step(struct replay *replay, bool forward);

/* Shows the frame at a time, after those before it that its sparklines need. */
void replay_jump(struct replay *replay, struct tui *tui, uint64_t time_ns);

/* Checks a formula against the set being shown, and adds it. */
bool replay_add_metric(struct replay *replay, const char *definition, struct error *error);

/* Prints all of it. */
bool replay_print(struct replay *replay, const struct options *options, struct error *error);

#endif
