#include "pmtop/view/profile/flame.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* With fewer samples, chance alone often makes a change of that factor. */
#define SAMPLES_TO_COMPARE 50
#define CHANGE_FACTOR 1.25

#define RATIO_STEP 1.25 /* a smaller difference is often chance */

static double weight_of(const struct profile *profile, size_t event, size_t node)
{
	return (double)profile_node_inclusive(profile, node)[profile->layout->events[event].slot]
		.weight;
}

struct flame flame_layout(const struct profile *profile, size_t event, uint32_t zoom, int width)
{
	const struct profile_node *nodes = profile->nodes;
	double scale = width / fmax(weight_of(profile, event, zoom), 1);
	/* By node: where its next child starts, and where it ends. */
	struct room {
		double next, end;
	};
	AUTO_FREE struct room *rooms = xcalloc(profile->node_count, sizeof(*rooms));
	struct flame flame = { 0 };

	for (uint32_t node = 0; node <= zoom; node++)
		if (nodes[node].end > zoom)
			APPEND(flame.boxes, flame.count, (struct flame_box){ node, 0, width });
	rooms[zoom].end = width;
	for (uint32_t node = zoom + 1; node < nodes[zoom].end;) {
		struct room *parent = &rooms[nodes[node].parent];

		rooms[node] =
			(struct room){ parent->next,
				       fmin(parent->next + weight_of(profile, event, node) * scale,
					    parent->end) };
		parent->next = rooms[node].end;

		int left = (int)lround(rooms[node].next), right = (int)lround(rooms[node].end);
		/* Which of many tiny boxes would get a column changes with every sample. */
		bool visible = right > left && rooms[node].end - rooms[node].next >= 0.5;

		if (visible)
			APPEND(flame.boxes, flame.count,
			       (struct flame_box){ node, left, right - left });
		node = visible ? node + 1 : nodes[node].end;
	}
	return flame;
}

void stack_path_free(struct stack_path *path)
{
	for (size_t i = 0; i < path->count; i++) {
		free(path->names[i].symbol);
		free(path->names[i].object);
	}
	free(path->names);
	*path = (struct stack_path){ 0 };
}

void stack_path_set(struct stack_path *path, const struct profile *profile, uint32_t node)
{
	stack_path_free(path);
	path->count = profile->nodes[node].depth;
	path->names = xcalloc(path->count, sizeof(*path->names));
	for (size_t i = path->count; i--; node = profile->nodes[node].parent) {
		const struct profile_name *name = profile_node_name(profile, node);

		path->names[i] = (struct profile_name){ xstrdup(name->symbol),
							xstrdup(name->object), name->inlined };
	}
}

/* A function that another build has inlined, or hasn't, is still that function. 0 for none. */
static uint32_t find_callee(const struct profile *profile, uint32_t caller,
			    const struct profile_name *wanted)
{
	uint32_t found = 0;

	for (uint32_t node = caller + 1; node < profile->nodes[caller].end;
	     node = profile->nodes[node].end) {
		const struct profile_name *name = profile_node_name(profile, node);

		if (!text_equal(name->symbol, wanted->symbol) ||
		    !text_equal(name->object, wanted->object))
			continue;
		if (name->inlined == wanted->inlined)
			return node;
		found = node;
	}
	return found;
}

uint32_t stack_path_find(const struct stack_path *path, const struct profile *profile)
{
	uint32_t found = 0;

	for (size_t i = 0; i < path->count; i++) {
		uint32_t callee = find_callee(profile, found, &path->names[i]);

		if (!callee)
			break;
		found = callee;
	}
	return found;
}

enum ratio_level flame_compare_ratio(const struct metric *metric, const struct cell *part,
				     const struct cell *whole)
{
	bool high_is_good = metric_high_is_good(metric);

	if (isnan(part->value) || isnan(whole->value) || part->weak)
		return RATIO_UNKNOWN;
	if (part->value > whole->value * RATIO_STEP)
		return high_is_good ? RATIO_BETTER : RATIO_WORSE;
	if (part->value < whole->value / RATIO_STEP)
		return high_is_good ? RATIO_WORSE : RATIO_BETTER;
	return RATIO_AVERAGE;
}

enum ratio_level flame_compare_baseline(const struct profile *profile, uint32_t node, size_t slot,
					const struct profile *baseline, bool includes_baseline)
{
	struct profile_count now = profile_node_inclusive(profile, node)[slot], then = { 0 };
	uint64_t span_ns = profile->span_ns;
	struct stack_path path = { 0 };

	stack_path_set(&path, profile, node);

	uint32_t same = stack_path_find(&path, baseline);

	stack_path_free(&path);
	if (baseline->nodes[same].depth == profile->nodes[node].depth)
		then = profile_node_inclusive(baseline, same)[slot];
	/* Its samples may have been there, under the names that it had so far. */
	else if (baseline->lacks_inlined || baseline->fetches.lacking > profile->fetches.lacking)
		return RATIO_UNKNOWN;
	if (includes_baseline) {
		now = (struct profile_count){ subtract_capped(now.samples, then.samples),
					      subtract_capped(now.weight, then.weight) };
		span_ns = subtract_capped(span_ns, baseline->span_ns);
	}

	double times = (double)span_ns / (double)MAX(baseline->span_ns, 1);

	/* Either side's rate must give enough samples in the shorter of the two spans. */
	if (MAX((double)now.samples / MAX(times, 1), (double)then.samples * MIN(times, 1)) <
	    SAMPLES_TO_COMPARE)
		return RATIO_UNKNOWN;

	double expected = (double)then.weight * times;

	return (double)now.weight > expected * CHANGE_FACTOR   ? RATIO_WORSE
	       : (double)now.weight * CHANGE_FACTOR < expected ? RATIO_BETTER
							       : RATIO_AVERAGE;
}
