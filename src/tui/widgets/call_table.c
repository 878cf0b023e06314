#include "tui/widgets/call_table.h"

#include "pmtop/base/text.h"
#include "pmtop/view/table/call_lines.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/paint.h"

#define SYSCALL_WIDTH 23
#define BAR_WIDTH_MAX 30

/* A path that is too long loses its start, as its end tells the most. */
static void draw_path(const char *path)
{
	int excess = text_width(path) - (paint_width() - paint_column());

	if (excess > 0)
		paint_text(ATTR_DIM, paint_glyph("…", "<"));
	for (int lost = 0, columns; excess > 0 && lost <= excess && *path; lost += columns)
		text_next(&path, &columns);
	paint_text(ATTR_BOLD, path);
}

static void draw_syscall(const struct call_line *line)
{
	paint_text(ATTR_BOLD, line->name);
	paint_spaces(ATTR_PLAIN, SYSCALL_WIDTH - text_width(line->name));
	paint_spaces(ATTR_PLAIN, 1);

	int width = MIN(paint_width() - paint_column(), BAR_WIDTH_MAX);

	if (width > 0)
		bar_draw_filled(ATTR_ACCENT, 100 * line->share, width);
}

size_t call_table_draw(struct list *list, const struct row *row, enum row_detail detail,
		       size_t most)
{
	struct call_line line = call_lines_heading(detail);
	size_t count = MIN(call_lines_count(row, detail), most);

	list_add_paragraph(list, 0, ATTR_WARN, call_lines_note(row, detail));
	if (!count)
		return 0;
	list_add_line(list);
	paint_format(ATTR_UNDERLINE, "%s%s", line.figures, line.name);
	paint_pad_to(ATTR_UNDERLINE, paint_width());
	for (size_t i = 0; i < count; i++) {
		line = call_lines_get(row, detail, i);
		list_add_line(list);
		paint_text(ATTR_PLAIN, line.figures);
		if (detail == DETAIL_FILES)
			draw_path(line.name);
		else
			draw_syscall(&line);
	}
	return count;
}
