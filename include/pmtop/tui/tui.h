/* The interactive screen, as the event loop sees it. It never blocks, and starts no thread. */
#ifndef PMTOP_TUI_TUI_H
#define PMTOP_TUI_TUI_H

#include "pmtop/base/scrollback.h"
#include "pmtop/base/time_spec.h"
#include "pmtop/model/catalog.h"
#include "pmtop/model/profile.h"
#include "pmtop/model/setlist.h"
#include "pmtop/view/table.h"

/* Which part of the table is in sight. */
struct viewport {
	size_t first, height;
	struct row *followed; /* it is kept in sight; may be NULL */
};

/* The extent of a recording that is being replayed. */
struct timeline {
	struct timespan span;
	const char *machine;
};

/* What the screen needs done. Failures are shown, and the screen goes on. */
struct tui_host {
	void *context;
	struct settings *settings; /* the screen edits these two, and then calls apply */
	struct setlist *sets;
	const struct scrollback *output; /* NULL without a launched command */

	/* Returns the generation that frames will carry from now on. */
	unsigned (*apply)(void *context, const struct viewport *viewport);

	/* Checks the spelling of an edited set's events, and adds its automatic metrics and labels.
	 */
	bool (*complete_set)(void *context, struct eventset *set, struct error *error);

	/* NULL until it is ready. Each call has the entries that are marked as wanted tried. */
	struct catalog *(*catalog)(void *context);

	/* Returns the path, which the caller frees; or NULL. */
	char *(*save)(void *context, struct error *error);

	/* Starting takes over the target's tasks. A report lasts until the next is asked for. */
	void (*profile_start)(void *context, const struct profile_target *target);
	struct profile *(*profile_latest)(void *context, struct error *error);
	void (*profile_rate)(void *context, bool faster);
	void (*profile_stop)(void *context);

	/* NULL unless replaying. Then these take the place of all that needs a live machine. */
	const struct timeline *timeline;
	void (*step)(void *context, bool forward);
	void (*jump)(void *context, uint64_t time_ns);
	bool (*add_metric)(void *context, const char *definition, struct error *error);

	bool (*find_user)(const char *name, uid_t *uid);
	bool (*signal)(const struct task *task, int number, struct error *error);

	/* Ends pmtop, or first the launched command. */
	void (*quit)(void *context);
};

struct tui;

/* The terminal must be open. */
struct tui *tui_new(const struct tui_host *host, struct frame *first);
void tui_free(struct tui *tui);

/* Ignores a frame of an earlier generation. */
void tui_show(struct tui *tui, struct frame *frame);

/* Empties the history, after a jump in time. */
void tui_forget(struct tui *tui);

bool tui_paused(const struct tui *tui);
void tui_pause(struct tui *tui);

/* Shows a message until the next key. */
void tui_complain(struct tui *tui, const struct error *error);

/* Handles all waiting keys. Returns whether there was any. */
bool tui_read_keys(struct tui *tui);

/* Whether the launched command's output is in sight. */
bool tui_shows_output(const struct tui *tui);

void tui_draw(struct tui *tui);

#endif
