/*
 * Finds the loops of a listing. Most jumps backwards only return from code that was placed out of
 * the way, so a loop is a strongly connected component of the flow of control. Those inside it are
 * the components that remain without the jumps to its entries.
 */
#include "pmtop/base/alloc.h"
#include "pmtop/model/listing.h"

/* There is one for each instruction, and a last one that all computed jumps pass through. */
struct node {
	uint32_t first_edge, edge_count;
	uint32_t loop;
	bool is_entry; /* of its loop */

	/* For Tarjan's algorithm. */
	uint32_t order, lowest, edges_followed;
	bool is_stacked;
};

struct graph {
	struct listing *listing;
	struct node *nodes;
	uint32_t count;
	uint32_t *edges;
	size_t edge_count;

	uint32_t *stack, *path;
	uint32_t stacked, depth, visited;
};

static void add_edge(struct graph *self, size_t from, size_t to)
{
	if (!self->nodes[from].edge_count++)
		self->nodes[from].first_edge = (uint32_t)self->edge_count;
	self->edges[self->edge_count++] = (uint32_t)to;
}

/* A computed jump is taken to lead to all the code that nothing else leads to. */
static void add_edges(struct graph *self)
{
	const struct listing *listing = self->listing;
	size_t count = listing->count;
	AUTO_FREE bool *is_target = xcalloc(count + 1, sizeof(bool));
	bool is_reached = true;

	for (size_t i = 0; i < count; i++) {
		enum successor successor = listing->instructions[i].successor;
		bool jumps = successor == SUCCESSOR_EITHER || successor == SUCCESSOR_TARGET;
		size_t target =
			jumps ? listing_find(listing,
					     listing->start + listing->instructions[i].target)
			      : count;

		is_target[target] = true;
		if (target < count || successor == SUCCESSOR_COMPUTED)
			add_edge(self, i, target);
		if (i + 1 < count &&
		    (successor == SUCCESSOR_NEXT || successor == SUCCESSOR_EITHER ||
		     successor == SUCCESSOR_PADDING))
			add_edge(self, i, i + 1);
	}
	for (size_t i = 0; i < count; i++) {
		enum successor successor = listing->instructions[i].successor;

		is_reached |= is_target[i];
		if (successor == SUCCESSOR_PADDING)
			continue;
		if (!is_reached)
			add_edge(self, count, i);
		is_reached = successor == SUCCESSOR_NEXT || successor == SUCCESSOR_EITHER;
	}
}

static bool is_inner_edge(const struct node *from, const struct node *to)
{
	return from->loop == to->loop && !to->is_entry;
}

static bool jumps_to_itself(const struct graph *self, uint32_t at)
{
	const struct node *node = &self->nodes[at];

	return node->edge_count && self->edges[node->first_edge] == at && !node->is_entry;
}

/* Takes a component off the stack. */
static void take_component(struct graph *self, uint32_t root)
{
	struct listing *listing = self->listing;
	uint32_t parent = self->nodes[root].loop, at;
	bool is_loop = self->stack[self->stacked - 1] != root || jumps_to_itself(self, root);
	struct listed_loop loop = { root, 0, parent, listing->loops[parent].depth + 1 };

	do {
		at = self->stack[--self->stacked];
		self->nodes[at].is_stacked = false;
		if (is_loop)
			self->nodes[at].loop = (uint32_t)listing->loop_count;
		if (at < listing->count) {
			loop.first = MIN(loop.first, at);
			loop.last = MAX(loop.last, at);
		}
	} while (at != root);
	if (is_loop)
		APPEND(listing->loops, listing->loop_count, loop);
}

static void enter(struct graph *self, uint32_t at)
{
	struct node *node = &self->nodes[at];

	node->order = node->lowest = ++self->visited;
	node->edges_followed = 0;
	node->is_stacked = true;
	self->stack[self->stacked++] = self->path[self->depth++] = at;
}

static void search_from(struct graph *self, uint32_t start)
{
	for (enter(self, start); self->depth;) {
		uint32_t at = self->path[self->depth - 1];
		struct node *node = &self->nodes[at];

		if (node->edges_followed < node->edge_count) {
			uint32_t to = self->edges[node->first_edge + node->edges_followed++];

			if (!is_inner_edge(node, &self->nodes[to]))
				continue;
			if (!self->nodes[to].order)
				enter(self, to);
			else if (self->nodes[to].is_stacked)
				node->lowest = MIN(node->lowest, self->nodes[to].order);
			continue;
		}
		if (--self->depth) {
			struct node *before = &self->nodes[self->path[self->depth - 1]];

			before->lowest = MIN(before->lowest, node->lowest);
		}
		if (node->lowest == node->order)
			take_component(self, at);
	}
}

static bool is_padding(const struct graph *self, size_t at)
{
	return at < self->listing->count &&
	       self->listing->instructions[at].successor == SUCCESSOR_PADDING;
}

/* Marks where the loops from `first_new` on are entered. Padding that never runs enters none. */
static void mark_entries(struct graph *self, size_t first_new)
{
	const struct listing *listing = self->listing;
	AUTO_FREE bool *is_entered = xcalloc(listing->loop_count, sizeof(bool));
	AUTO_FREE bool *runs = xcalloc(self->count, sizeof(bool));

	runs[0] = true;
	for (uint32_t at = 0; at < self->count; at++) {
		const struct node *from = &self->nodes[at];

		for (uint32_t i = 0; i < from->edge_count && (runs[at] || !is_padding(self, at));
		     i++) {
			uint32_t next = self->edges[from->first_edge + i];
			struct node *to = &self->nodes[next];

			runs[next] = true;
			if (to->loop >= first_new && to->loop != from->loop)
				to->is_entry = is_entered[to->loop] = true;
		}
	}
	for (size_t loop = first_new; loop < listing->loop_count; loop++)
		if (!is_entered[loop] || !listing->loops[loop].first)
			self->nodes[listing->loops[loop].first].is_entry = true;
}

static uint32_t common_loop(const struct listing *listing, uint32_t a, uint32_t b)
{
	while (a != b) {
		if (listing->loops[a].depth > listing->loops[b].depth)
			a = listing->loops[a].parent;
		else
			b = listing->loops[b].parent;
	}
	return a;
}

/* Padding is put in the loop around it, so that it makes no gap there. */
static void assign_loops(const struct graph *self)
{
	struct listing *listing = self->listing;

	for (size_t i = 0, after = 0; i < listing->count; i++) {
		uint32_t loop = self->nodes[i].loop;

		for (after = MAX(after, i); is_padding(self, after);)
			after++;
		if (i && !loop && i < after && after < listing->count)
			loop = common_loop(listing, listing->instructions[i - 1].loop,
					   self->nodes[after].loop);
		listing->instructions[i].loop = loop;
	}
}

void listing_find_loops(struct listing *listing)
{
	uint32_t count = (uint32_t)listing->count + 1;
	AUTO_FREE struct node *nodes = xcalloc(count, sizeof(*nodes));
	AUTO_FREE uint32_t *stack = xcalloc(count, sizeof(*stack));
	AUTO_FREE uint32_t *path = xcalloc(count, sizeof(*path));
	/* Two from each instruction, and one to it from the computed jumps. */
	AUTO_FREE uint32_t *edges = xcalloc(count, 3 * sizeof(*edges));
	struct graph graph = { listing, nodes, count, edges, .stack = stack, .path = path };

	add_edges(&graph);
	APPEND(listing->loops, listing->loop_count, (struct listed_loop){ 0 });
	for (size_t depth = 0, outer = 0; depth < LOOP_DEPTH_MAX && outer < listing->loop_count;
	     depth++) {
		size_t inner = listing->loop_count;

		graph.visited = 0;
		for (uint32_t at = 0; at < count; at++)
			nodes[at].order = 0;
		for (uint32_t at = 0; at < count; at++)
			if (!nodes[at].order && nodes[at].loop >= outer)
				search_from(&graph, at);
		mark_entries(&graph, inner);
		outer = inner;
	}
	assign_loops(&graph);
}
