/* What the screen needs done by the rest of pmtop. */
#ifndef PMTOP_TUI_HOST_H
#define PMTOP_TUI_HOST_H

#include "pmtop/base/scrollback.h"
#include "pmtop/base/time_spec.h"
#include "pmtop/model/catalog.h"
#include "pmtop/model/setlist.h"
#include "pmtop/view/table.h"

/* The extent of a recording that is being replayed. */
struct timeline {
	struct timespan span;
	const char *machine;
};

/* The screen shows a failure, and goes on. */
struct tui_host {
	void *context;
	struct settings *settings; /* the screen edits these two, and then calls apply */
	struct setlist *sets;
	const struct scrollback *output; /* NULL without a launched command */

	/* Returns the generation that frames will have from now on. */
	unsigned (*apply)(void *context, const struct viewport *viewport, bool paused);

	/* Checks an edited set's events, and adds its automatic metrics and labels. */
	bool (*complete_set)(void *context, struct eventset *set, struct error *error);

	/*
	 * Returns NULL until the catalog is ready. Each call also asks for the entries that are
	 * marked as wanted to be probed.
	 */
	struct catalog *(*catalog)(void *context);

	/* Returns the path, which the caller frees; or NULL. */
	char *(*save)(void *context, struct error *error);

	/*
	 * profile_start takes over the target's array. The profile that profile_latest returns is
	 * valid until its next call.
	 */
	void (*profile_start)(void *context, const struct profile_target *target);
	const struct profile *(*profile_latest)(void *context, struct error *error);
	void (*profile_rate)(void *context, bool faster);
	void (*profile_stop)(void *context);

	/*
	 * NULL unless replaying. The three calls below it are only for a replay, and the frame that
	 * they ask for arrives later.
	 */
	const struct timeline *timeline;
	void (*step)(void *context, bool forward);
	void (*jump)(void *context, uint64_t position);
	bool (*add_metric)(void *context, const struct frame *shown, const char *definition,
			   struct error *error);

	bool (*is_gone)(const struct task *task);
	bool (*signal)(const struct task *task, int number, struct error *error);

	/* Ends pmtop, or first the launched command. */
	void (*quit)(void *context);
};

#endif
