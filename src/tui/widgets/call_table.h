/* A row's system calls or files, as lines of a list of text. */
#ifndef PMTOP_TUI_WIDGETS_CALL_TABLE_H
#define PMTOP_TUI_WIDGETS_CALL_TABLE_H

#include "pmtop/model/row.h"
#include "tui/widgets/list.h"

/* `detail` is DETAIL_SYSCALLS or DETAIL_FILES. Draws the longest `most`, and returns how many. */
size_t call_table_draw(struct list *list, const struct row *row, enum row_detail detail,
		       size_t most);

#endif
