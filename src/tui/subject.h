/*
 * The figures of a screen's subject. A task that the user has gone to from another need not be in
 * the table: that may add it up with others, or leave it out.
 */
#ifndef PMTOP_TUI_SUBJECT_H
#define PMTOP_TUI_SUBJECT_H

#include "tui/state.h"

/* It is valid for one drawing. */
struct subject {
	struct row *row;     /* a thread's may be that of its process. NULL if there is none */
	const char *absence; /* why there is none */
	const struct table *table;     /* that the row is of */
	const struct history *history; /* of that table's frames */
	struct table *own_table;       /* private */
};

/* `wanted` is a row of any frame, or only names a task. It must outlive any trends of the table. */
struct subject subject_find(const struct tui *tui, const struct row *wanted);
void subject_release(struct subject *self);

/* Has a side engine count this row's process, if the table doesn't. NULL stops that. */
void subject_keep_counted(struct tui *tui, struct row *row);

/* Whether the table has no line for it, so that its state and memory may go unread. */
bool subject_is_off_table(const struct tui *tui, const struct row *row);

/* Draws "Waits of nginx (41)" on the current line. */
void subject_draw_title(const char *what, const struct task *task);

#endif
