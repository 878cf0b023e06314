/* Draws the headings and the rows of the table of tasks. */
#ifndef PMTOP_TUI_WIDGETS_TASK_LINES_H
#define PMTOP_TUI_WIDGETS_TASK_LINES_H

#include "pmtop/view/table/trends.h"
#include "tui/state.h"
#include "tui/widgets/column_fit.h"

/* How far one step scrolls the command lines. The first step only makes room for them. */
#define COMMAND_SCROLL_STEP 24

void task_lines_draw_headings(const struct tui *tui, const struct column_fit *fit);

/* `trend` is needed only if the fit has a history. */
void task_lines_draw_row(const struct tui *tui, const struct column_fit *fit,
			 const struct line *line, const struct trend *trend, bool selected);

/* The column that each row's history is of. */
const struct column *task_lines_history_column(const struct table *table);

/* What is scrolled: a task's command line, or a cgroup's path. */
const char *task_lines_full_name(const struct task *task);

#endif
