#include "pmtop/view/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define DEPTH_DRAWN_MAX 31

enum rank {
	RANK_SOLID,
	RANK_WEAK,
	RANK_NO_VALUE,
	RANK_IDLE
};

static void make_key(const struct table *table, bool by_cpu, struct line *line)
{
	const struct column *sort = table->sort;

	if (!line->row->ran && sort->kind != COLUMN_TASK) {
		line->rank = RANK_IDLE;
		return;
	}

	/* The usual case, which the zeros in a new line already describe. */
	if (by_cpu && !line->row->cpu_ns && !line->row->cpu_unknown)
		return;

	struct cell cell = table_cell(table, sort, line->row);

	if (sort->style == STYLE_TEXT && cell.text) {
		line->text = cell.text;
	} else if (isnan(cell.value)) {
		line->rank = line->row->ran ? RANK_NO_VALUE : RANK_IDLE;
		line->value = (double)line->row->cpu_ns;
	} else {
		line->rank = cell.weak ? RANK_WEAK : RANK_SOLID;
		line->value = cell.value;
	}
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct table *table = context;
	const struct line *a = left, *b = right;
	int order = a->text && b->text ? strverscmp(a->text, b->text) : COMPARE(a->value, b->value);

	if (a->rank != b->rank)
		return a->rank - b->rank;
	if (a->rank >= RANK_NO_VALUE || table->sort->ascending == table->settings.reverse)
		order = -order;
	return order ? order : COMPARE(a->place, b->place);
}

/* Most lines are sleepers that are in order already. Only the others need sorting. */
void order_sort(struct table *table, size_t first)
{
	struct line *lines = table->lines + first;
	size_t count = table->count - first, ordered = 0, loose = 0;
	struct line *others = NULL;

	bool by_cpu = text_equal(table->sort->name, "cpu") && table->sort->kind == COLUMN_TASK;

	for (size_t i = 0; i < count; i++) {
		struct line line = lines[i];

		line.place = i;
		make_key(table, by_cpu, &line);
		if (!line.row->ran &&
		    (!ordered || compare_lines(&lines[ordered - 1], &line, table) < 0))
			lines[ordered++] = line;
		else
			APPEND(others, loose, line);
	}
	if (loose)
		qsort_r(others, loose, sizeof(*others), compare_lines, table);
	while (loose) {
		if (ordered && compare_lines(&lines[ordered - 1], &others[loose - 1], table) > 0)
			lines[--count] = lines[--ordered];
		else
			lines[--count] = others[--loose];
	}
	free(others);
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
	struct by_id *ids = xcalloc(count, sizeof(*ids));

	for (size_t i = 0; i < count; i++) {
		const struct task *task = lines[i].row->task;

		ids[i] = (struct by_id){ task->tid ? task->tid : task->pid, i };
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
	free(ids);
	return nodes;
}

/* Walks one tree without recursion, as a chain of processes can be very deep. */
static size_t place_tree(const struct line *from, struct node *nodes, size_t root, struct line *to)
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

void order_forest(struct table *table, size_t first)
{
	size_t count = table->count - first, placed = 0;
	struct line *lines = table->lines + first;
	struct line *sorted = xmemdup(lines, count * sizeof(*lines));
	struct node *nodes = link_nodes(sorted, count);

	for (size_t i = 0; i < count; i++)
		if (nodes[i].parent == NO_INDEX)
			placed += place_tree(sorted, nodes, i, lines + placed);
	/* Reused ids can make a ring of parents. */
	for (size_t i = 0; i < count; i++)
		if (!nodes[i].placed)
			lines[placed++] = sorted[i];
	free(nodes);
	free(sorted);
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
