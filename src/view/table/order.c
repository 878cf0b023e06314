#include "pmtop/view/table/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define DEPTH_DRAWN_MAX 31

/* Lines are sorted by these first, whichever way the column is sorted. */
#define RANK_SOLID 0
#define RANK_WEAK 1
#define RANK_NO_VALUE 2
#define RANK_IDLE 3

static void make_key(const struct cell_source *by, bool by_cpu, struct line *line)
{
	const struct column *sort = by->column;

	if (!row_is_active(line->row) && sort->kind != COLUMN_FIELD) {
		line->rank = RANK_IDLE;
		return;
	}

	/* The usual case, which the zeros in a new line already describe. */
	if (by_cpu && !line->row->cpu_ns && !line->row->cpu_unknown)
		return;

	struct cell cell =
		sort->get(&(struct cell_source){ by->frame, by->settings, sort, line->row });

	if (sort->style == STYLE_TEXT && cell.text) {
		line->text = cell.text;
	} else if (isnan(cell.value)) {
		line->rank = row_is_active(line->row) ? RANK_NO_VALUE : RANK_IDLE;
		line->value = (double)line->row->cpu_ns;
	} else {
		line->rank = cell.weak ? RANK_WEAK : RANK_SOLID;
		line->value = cell.value;
	}
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct cell_source *by = context;
	const struct line *a = left, *b = right;
	int order = a->text && b->text ? strverscmp(a->text, b->text) : COMPARE(a->value, b->value);

	if (a->rank != b->rank)
		return a->rank - b->rank;
	if (a->rank >= RANK_NO_VALUE || by->column->ascending == by->settings->reverse)
		order = -order;
	return order ? order : COMPARE(a->place, b->place);
}

/* Most lines are sleeping tasks that are already in order. Only the others need sorting. */
void order_sort(struct line *lines, size_t count, const struct cell_source *by)
{
	struct cell_source context = *by;
	AUTO_FREE struct line *others = NULL;
	size_t ordered = 0, loose = 0;
	bool by_cpu = by->column->field && by->column->field->type == FIELD_CPU_TIME;

	for (size_t i = 0; i < count; i++) {
		struct line line = lines[i];

		line.place = i;
		make_key(by, by_cpu, &line);
		if (!line.row->ran &&
		    (!ordered || compare_lines(&lines[ordered - 1], &line, &context) < 0))
			lines[ordered++] = line;
		else
			APPEND(others, loose, line);
	}
	if (loose)
		qsort_r(others, loose, sizeof(*others), compare_lines, &context);
	while (loose) {
		if (ordered && compare_lines(&lines[ordered - 1], &others[loose - 1], &context) > 0)
			lines[--count] = lines[--ordered];
		else
			lines[--count] = others[--loose];
	}
}

bool order_still_holds(const struct line *line, const struct cell_source *by)
{
	struct line now = { .row = line->row };

	make_key(by, false, &now);
	return now.rank == line->rank && now.value == line->value && now.text == line->text;
}

struct node {
	size_t parent, child, sibling; /* line numbers, or NO_INDEX */
	bool placed;
};

struct by_id {
	pid_t id;
	size_t line;
};

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct by_id *)a)->id, ((const struct by_id *)b)->id);
}

static struct node *link_nodes(const struct line *lines, size_t count)
{
	struct node *nodes = xcalloc(count, sizeof(*nodes));
	AUTO_FREE struct by_id *ids = xcalloc(count, sizeof(*ids));

	for (size_t i = 0; i < count; i++) {
		const struct task *task = lines[i].row->task;

		ids[i] = (struct by_id){ task_id(task), i };
		nodes[i] = (struct node){ NO_INDEX, NO_INDEX, NO_INDEX, false };
	}
	sort_array(ids, count, sizeof(*ids), compare_ids);
	for (size_t i = count; i--;) {
		const struct task *task = lines[i].row->task;
		struct by_id wanted = { task->tid && task->tid != task->pid ? task->pid
									    : task->ppid,
					0 };
		const struct by_id *parent =
			wanted.id ? bsearch(&wanted, ids, count, sizeof(*ids), compare_ids) : NULL;

		if (parent && parent->line != i) {
			nodes[i].parent = parent->line;
			nodes[i].sibling = nodes[parent->line].child;
			nodes[parent->line].child = i;
		}
	}
	return nodes;
}

/* Places a process and its descendants. It avoids recursion, as the chain can be very deep. */
static size_t place_descendants(const struct line *from, struct node *nodes, size_t root,
				struct line *to)
{
	size_t placed = 0, at = root;
	unsigned depth = 0;
	uint32_t open = 0;

	for (;;) {
		if (!nodes[at].placed) {
			uint32_t bit = depth <= DEPTH_DRAWN_MAX ? 1U << depth : 0;

			open = nodes[at].sibling == NO_INDEX ? open & ~bit : open | bit;
			nodes[at].placed = true;
			to[placed] = from[at];
			to[placed].depth = depth;
			to[placed++].open_levels = open;
			if (nodes[at].child != NO_INDEX) {
				at = nodes[at].child;
				depth++;
				continue;
			}
		}
		if (at == root)
			return placed;
		depth -= nodes[at].sibling == NO_INDEX;
		at = nodes[at].sibling == NO_INDEX ? nodes[at].parent : nodes[at].sibling;
	}
}

void order_forest(struct line *lines, size_t count)
{
	size_t placed = 0;
	AUTO_FREE struct line *sorted = xmemdup(lines, count * sizeof(*lines));
	AUTO_FREE struct node *nodes = link_nodes(sorted, count);

	for (size_t i = 0; i < count; i++)
		if (nodes[i].parent == NO_INDEX)
			placed += place_descendants(sorted, nodes, i, lines + placed);
	/* Reused PIDs can make a cycle of parents. */
	for (size_t i = 0; i < count; i++)
		if (!nodes[i].placed)
			lines[placed++] = sorted[i];
}

size_t order_scroll(size_t first, size_t height, size_t count, size_t line)
{
	if (line != NO_INDEX)
		first = MIN(MAX(first, subtract_capped(line + 1, height)), line);
	return MIN(first, subtract_capped(count, height));
}

void order_branches(const struct line *line, char *out, size_t size)
{
	static const char *const pieces[2][4] = { { "  ", "| ", "`-", "|-" },
						  { "  ", "│ ", "└─", "├─" } };
	unsigned depth = MIN(line->depth, DEPTH_DRAWN_MAX);

	*out = '\0';
	for (unsigned level = 1; level <= depth; level++)
		text_append(out, size, "%s",
			    pieces[text_unicode()]
				  [(level == depth ? 2 : 0) + (line->open_levels >> level & 1)]);
}
