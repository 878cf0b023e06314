/* What the screen needs done by the rest of pmtop. */
#ifndef PMTOP_TUI_HOST_H
#define PMTOP_TUI_HOST_H

#include "pmtop/base/scrollback.h"
#include "pmtop/base/time_spec.h"
#include "pmtop/events/catalog.h"
#include "pmtop/events/setlist.h"
#include "pmtop/events/topdown_tree.h"
#include "pmtop/view/table/overview.h"
#include "pmtop/view/table/table_total.h"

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

	/* False if none of its events can be counted here. */
	bool (*can_count)(void *context, struct eventset *set);

	/* Adds metrics, or groups of them, as -M does. */
	bool (*add_metrics)(void *context, struct eventset *set, const char *names,
			    struct error *error);

	/*
	 * Returns NULL until the catalog is ready. Each call also asks for the entries that are
	 * marked as wanted to be probed.
	 */
	struct catalog *(*catalog)(void *context);

	/* Returns the path, which the caller frees; or NULL. */
	char *(*save)(void *context, struct error *error);

	/*
	 * profile_start takes over the target's array and aggregate. It samples exactly `set`, or
	 * with NULL the current one. The frame that profile_latest returns, or NULL, is valid until
	 * its next call.
	 */
	void (*profile_start)(void *context, const struct profile_target *target,
			      struct eventset *set, bool off_cpu);
	struct frame *(*profile_latest)(void *context, struct error *error);
	void (*profile_rate)(void *context, bool faster);
	void (*profile_lines)(void *context, const char *object); /* "" for none */
	void (*profile_stop)(void *context);
	/* Writes a new file, in the format that its name suggests. Returns that format's name, or
	 * NULL. */
	const char *(*profile_export)(const struct profile *profile, size_t event, const char *path,
				      struct error *error);

	/* The caller frees the tree. The other three count one task, in the way of a profile. */
	struct topdown_tree (*topdown_nodes)(void *context);
	void (*topdown_count)(void *context, struct task *task, struct eventset *set);
	struct frame *(*topdown_latest)(void *context, struct error *error);
	void (*topdown_stop)(void *context);

	/* These list the threads of one process, in the same way. */
	void (*threads_start)(void *context, struct task *process);
	struct frame *(*threads_latest)(void *context);
	void (*threads_stop)(void *context);

	/*
	 * NULL unless replaying. The six calls below it are only for a replay, and a frame that
	 * they ask for arrives later.
	 */
	const struct timeline *timeline;
	void (*step)(void *context, bool forward);
	void (*jump)(void *context, uint64_t position);
	/* From now on, profiles are added up from this position; or with 0 they are not. */
	void (*mark_range)(void *context, uint64_t start, uint64_t shown);
	bool (*add_metric)(void *context, const struct frame *shown, const char *definition,
			   struct error *error);
	/* What has been read so far of a column's series over the recording. */
	void (*series)(void *context, const char *name, struct time_series *series);
	/*
	 * What is new of the total of the tables between two positions. The caller frees its table.
	 */
	struct range_total (*range_total)(void *context, uint64_t first, uint64_t last);

	bool (*is_gone)(const struct task *task);
	bool (*signal)(const struct task *task, int number, struct error *error);

	/* Ends pmtop, or first the launched command. */
	void (*quit)(void *context);
};

#endif
