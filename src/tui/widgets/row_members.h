/* The lists in a row's details: an aggregate's processes, or a process's threads. */
#ifndef PMTOP_TUI_WIDGETS_ROW_MEMBERS_H
#define PMTOP_TUI_WIDGETS_ROW_MEMBERS_H

#include "tui/state.h"

void row_members_draw_processes(const struct table *table, const struct row *aggregate,
				struct list *list);

/* `frame` has rows for threads. Only the busiest `most` are listed. */
void row_members_draw_threads(struct frame *frame, pid_t pid, size_t most, struct list *list);

#endif
