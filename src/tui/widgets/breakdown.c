#include "tui/widgets/breakdown.h"

#include <math.h>
#include <string.h>

#include "pmtop/view/table/wait_summary.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/paint.h"

struct breakdown {
	size_t count;
	struct bar_part parts[BAR_PARTS_MAX];
	bool (*read)(const struct table *table, const struct row *row, double *shares);
};

static const char *const slot_metrics[] = { "retiring_percent", "frontend_bound_percent",
					    "backend_bound_percent", "bad_speculation_percent" };

static bool read_slots(const struct table *table, const struct row *row, double *shares)
{
	for (size_t i = 0; i < ARRAY_SIZE(slot_metrics); i++) {
		struct cell cell =
			table_cell(table, columns_find(&table->columns, slot_metrics[i]), row);

		if (isnan(cell.value) || cell.weak)
			return false;
		shares[i] = cell.value;
	}
	return true;
}

static bool read_waits(const struct table *table, const struct row *row, double *shares)
{
	struct wait_summary summary;
	bool known = wait_summary_make(table->frame, row, &summary);

	shares[0] = summary.running;
	shares[1] = summary.queued + summary.throttled;
	shares[2] = summary.blocked;
	return known;
}

const struct breakdown *breakdown_of(const struct table *table)
{
	static const struct breakdown slots = { 4,
						{ { "RET", ATTR_GOOD, TEXTURE_SOLID },
						  { "FE", ATTR_MATCH, TEXTURE_HOLLOW },
						  { "BE", ATTR_WARN, TEXTURE_SMALL },
						  { "BAD", ATTR_FAULT, TEXTURE_CROSS } },
						read_slots };
	static const struct breakdown waits = { 3,
						{ { "RUN", ATTR_GOOD, TEXTURE_SOLID },
						  { "QUEUE", ATTR_WARN, TEXTURE_SMALL },
						  { "BLOCK", ATTR_ACCENT, TEXTURE_LINE } },
						read_waits };
	size_t found = 0;

	while (found < ARRAY_SIZE(slot_metrics) &&
	       columns_find(&table->columns, slot_metrics[found]))
		found++;
	if (found == ARRAY_SIZE(slot_metrics))
		return &slots;
	return table->frame->layout->accounts & ACCOUNT_BIT(ACCOUNT_QUEUED) &&
			       table->settings.by != BY_CPU
		       ? &waits
		       : NULL;
}

int breakdown_width(const struct breakdown *self)
{
	size_t width = 0;

	for (size_t i = 0; i < self->count; i++)
		width += strlen(self->parts[i].name) + 2;
	return (int)width - 1;
}

void breakdown_draw_heading(const struct breakdown *self, unsigned attributes)
{
	for (size_t i = 0; i < self->count; i++) {
		paint_spaces(attributes, i > 0);
		bar_draw_legend(&self->parts[i], attributes);
	}
}

void breakdown_draw(const struct breakdown *self, const struct table *table, const struct row *row,
		    int width, unsigned override)
{
	double shares[BAR_PARTS_MAX];

	if (row_is_active(row) && self->read(table, row, shares))
		bar_draw(self->parts, shares, self->count, width, override);
}
