#include "tui/widgets/column_fit.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* A bar takes the place of columns of this priority and beyond. */
#define BELOW_BAR_PRIORITY 700
#define SCROLLED_PRIORITY_MAX 2 /* the ids, and the CPU time */
#define BAR_WIDTH_MAX 30
#define HISTORY_WIDTH_MIN 10
#define HISTORY_WIDTH_MAX 30
#define NAME_WIDTH 16
#define CMDLINE_WIDTH_MIN 16

/* Drops columns of at least that priority, last first, until so much is spare. Returns what is. */
static int make_room(const struct table *table, int *widths, int spare, int wanted, int priority)
{
	const struct column *columns = table->columns.items;
	size_t count = table->columns.count;

	while (spare < wanted) {
		size_t least = count;

		for (size_t i = 0; i + 1 < count; i++)
			if (widths[i] && &columns[i] != table->sort &&
			    columns[i].priority >= priority &&
			    (least == count || columns[i].priority > columns[least].priority))
				least = i;
		if (least == count)
			break;
		spare += widths[least] + 1;
		widths[least] = 0;
	}
	return spare;
}

static int add_bar(struct column_fit *fit, const struct table *table, int spare)
{
	int wanted = breakdown_width(fit->breakdown) + 2;
	AUTO_FREE int *widths = xmemdup(fit->widths, table->columns.count * sizeof(*widths));
	int found = make_room(table, widths, spare, wanted, BELOW_BAR_PRIORITY);

	if (found >= wanted) {
		memcpy(fit->widths, widths, table->columns.count * sizeof(*widths));
		fit->bar_width = wanted - 2;
		spare = make_room(table, fit->widths, found - wanted, NAME_WIDTH / 2,
				  BELOW_BAR_PRIORITY);
	}
	return spare;
}

/*
 * A heading that fills its column has the mark of the sort in the gap after it, unless it widens.
 */
static int widen_headings(struct column_fit *fit, const struct table *table, int spare)
{
	for (size_t i = 0; spare > 0 && i + 1 < table->columns.count; i++) {
		if (fit->widths[i] == text_width(table->columns.items[i].label)) {
			fit->widths[i]++;
			spare--;
		}
	}
	return spare;
}

static int use_spare(struct column_fit *fit, const struct table *table, int spare)
{
	int for_name = MAX(NAME_WIDTH - table->columns.items[table->columns.count - 1].width, 0);
	bool has_cmdline = row_by_kinds[table->settings.by].single_task;

	if (fit->breakdown)
		spare = add_bar(fit, table, spare);
	spare = widen_headings(fit, table, spare);

	/* A share of what is left goes to the pictures, and the rest to the command line. */
	int room = spare - for_name;

	if (room > HISTORY_WIDTH_MIN + 1 && !frame_is_total(table->frame)) {
		fit->history_width = MIN(MAX(room / 4, HISTORY_WIDTH_MIN), HISTORY_WIDTH_MAX);
		spare -= fit->history_width + 2;
	}
	if (fit->bar_width) {
		int more = MIN(MAX(room - 2 * CMDLINE_WIDTH_MIN, 0) / 6,
			       BAR_WIDTH_MAX - fit->bar_width);

		fit->bar_width += more;
		spare -= more;
	}
	fit->cmdline = has_cmdline && spare - for_name >= CMDLINE_WIDTH_MIN;
	return spare;
}

struct column_fit column_fit_make(const struct table *table, int width, bool scrolled)
{
	const struct column *columns = table->columns.items;
	size_t count = table->columns.count;
	struct column_fit fit = { xcalloc(count, sizeof(int)), .breakdown = breakdown_of(table) };
	int spare = width + 1;

	for (size_t i = 0; i < count; i++) {
		if (!columns[i].hidden || &columns[i] == table->sort)
			fit.widths[i] = MAX(columns[i].width, text_width(columns[i].label));
		spare -= fit.widths[i] ? fit.widths[i] + 1 : 0;
	}
	if (scrolled)
		spare = make_room(table, fit.widths, spare, width, SCROLLED_PRIORITY_MAX + 1);
	spare = make_room(table, fit.widths, spare, 0, 0);
	spare = scrolled ? widen_headings(&fit, table, spare) : use_spare(&fit, table, spare);
	fit.widths[count - 1] = MAX(fit.widths[count - 1] + spare, 1);
	return fit;
}

const struct column *column_fit_at(const struct column_fit *fit, const struct table *table, int x)
{
	size_t last = table->columns.count - 1;

	for (size_t i = 0; i < last; i++)
		if (fit->widths[i] && (x -= fit->widths[i] + 1) < 0)
			return &table->columns.items[i];
	x -= (fit->bar_width ? fit->bar_width + 2 : 0) +
	     (fit->history_width ? fit->history_width + 2 : 0);
	return x < 0 ? NULL : &table->columns.items[last];
}
