#include "view/compare/build_pairs.h"

#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/profile/symbol.h"

/* Each of one side is tried against each of the other, so only the busiest are. */
#define CANDIDATES_MAX 512

struct overlap {
	size_t shared, names[SIDE_COUNT];
	double shared_weight[SIDE_COUNT], weight[SIDE_COUNT];
};

struct candidate {
	struct code_file *files[SIDE_COUNT];
	double score;
	size_t order;
};

/* The kernel, a module, or a mark. */
static bool is_no_file(const struct code_file *file)
{
	return !*file->path || *file->path == '[';
}

/* Unrelated programs have these too. */
static bool is_commonplace(const char *name)
{
	return *name == '[' || *name == '+' || text_ends(name, "@plt") ||
	       text_lists("main,_start,_init,_fini,__libc_csu_init,frame_dummy,register_tm_clones,"
			  "deregister_tm_clones,__do_global_dtors_aux,<module>,:1:1",
			  name);
}

static struct overlap overlap_of(struct code_file *const files[SIDE_COUNT])
{
	struct overlap overlap = { 0 };
	size_t at[SIDE_COUNT] = { 0 };

	while (at[BEFORE] < files[BEFORE]->count || at[AFTER] < files[AFTER]->count) {
		int order = at[BEFORE] == files[BEFORE]->count ? 1
			    : at[AFTER] == files[AFTER]->count
				    ? -1
				    : strcmp(files[BEFORE]->functions[at[BEFORE]].name,
					     files[AFTER]->functions[at[AFTER]].name);

		/* Unrelated programs inline the same libraries, and a stripped build shows none. */
		bool is_real = (order <= 0 && files[BEFORE]->functions[at[BEFORE]].is_real) ||
			       (order >= 0 && files[AFTER]->functions[at[AFTER]].is_real);

		for (enum side side = order > 0 ? AFTER : BEFORE;
		     side <= (order < 0 ? BEFORE : AFTER); side++) {
			const struct code_function *function = &files[side]->functions[at[side]++];

			if (function->commonplace || !is_real)
				continue;
			overlap.names[side]++;
			overlap.weight[side] += function->weight;
			overlap.shared += !order && side == BEFORE;
			overlap.shared_weight[side] += order ? 0 : function->weight;
		}
	}
	return overlap;
}

/* The share of their names that both have. */
static double likeness(const struct overlap *overlap)
{
	return 2 * (double)overlap->shared /
	       (double)MAX(overlap->names[BEFORE] + overlap->names[AFTER], 1);
}

/* Rare functions are sampled by chance, so the time in the shared ones counts too. */
static bool have_the_same_code(const struct overlap *overlap)
{
	return likeness(overlap) > 0.5 ||
	       (overlap->shared_weight[BEFORE] > overlap->weight[BEFORE] * 2 / 3 &&
		overlap->shared_weight[AFTER] > overlap->weight[AFTER] * 2 / 3);
}

/* As app, app-new and app.old do, or libz.so.1 and libz.so.2. */
static bool start_alike(const char *a, const char *b)
{
	static const char ends[] = "0123456789.-_ ";
	size_t length = strcspn(a + (*a != '\0'), ends) + (*a != '\0');

	return strncmp(a, b, length) == 0 && (!b[length] || strchr(ends, b[length]));
}

static size_t common_ending(const char *a, const char *b)
{
	size_t left = strlen(a), right = strlen(b), common = 0;

	while (common < MIN(left, right) && a[left - common - 1] == b[right - common - 1])
		common++;
	return common;
}

/* 0 for unrelated files. The less their names say, the more their functions must. */
static double score_of(struct code_file *const files[SIDE_COUNT], bool are_main_programs)
{
	const char *a = symbol_object_name(files[BEFORE]->path),
		   *b = symbol_object_name(files[AFTER]->path);
	struct overlap overlap = overlap_of(files);
	bool nameless = !overlap.names[BEFORE] && !overlap.names[AFTER];
	double closeness =
		likeness(&overlap) +
		(double)MIN(common_ending(files[BEFORE]->path, files[AFTER]->path), 100) / 1000;

	if (text_equal(a, b))
		return 5 + closeness;
	if (symbol_object_is_library(files[BEFORE]->path) !=
	    symbol_object_is_library(files[AFTER]->path))
		return 0;
	if (start_alike(a, b) && (overlap.shared || nameless))
		return 3 + closeness;
	if (are_main_programs && nameless)
		return 1;
	return overlap.shared >= (are_main_programs ? 1 : 2) && have_the_same_code(&overlap)
		       ? 1 + closeness
		       : 0;
}

static void pair(struct code_file *a, struct code_file *b)
{
	a->partner = b;
	b->partner = a;
}

static void pair_same_paths(struct code_files files[SIDE_COUNT])
{
	for (size_t a = 0, b = 0; a < files[BEFORE].count && b < files[AFTER].count;) {
		int order = strcmp(files[BEFORE].items[a].path, files[AFTER].items[b].path);

		if (!order)
			pair(&files[BEFORE].items[a], &files[AFTER].items[b]);
		a += order <= 0;
		b += order >= 0;
	}
}

static int compare_weights(const void *left, const void *right)
{
	const struct code_file *a = *(struct code_file *const *)left,
			       *b = *(struct code_file *const *)right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a, b);
}

/* The busiest first. The caller frees the list. */
static struct code_file **list_unpaired(const struct code_files *files, size_t *count)
{
	struct code_file **list = NULL;

	*count = 0;
	for (size_t i = 0; i < files->count; i++)
		if (!files->items[i].partner && !is_no_file(&files->items[i]))
			APPEND(list, *count, &files->items[i]);
	sort_array(list, *count, sizeof(void *), compare_weights);
	*count = MIN(*count, CANDIDATES_MAX);
	return list;
}

/* Fills in what pairing needs, and returns the busiest program, if there is one. */
static const struct code_file *prepare(struct code_files *files)
{
	const struct code_file *busiest = NULL;

	for (struct code_file *file = files->items; file < files->items + files->count; file++) {
		for (size_t i = 0; i < file->count; i++) {
			file->weight += file->functions[i].weight;
			file->functions[i].commonplace = is_commonplace(file->functions[i].name);
		}
		if (!is_no_file(file) && !symbol_object_is_library(file->path) &&
		    (!busiest || file->weight > busiest->weight))
			busiest = file;
	}
	return busiest;
}

static int compare_scores(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->order, b->order);
}

static void pair_the_rest(struct code_files files[SIDE_COUNT],
			  const struct code_file *const programs[SIDE_COUNT])
{
	size_t counts[SIDE_COUNT], count = 0;
	AUTO_FREE struct code_file **before = list_unpaired(&files[BEFORE], &counts[BEFORE]);
	AUTO_FREE struct code_file **after = list_unpaired(&files[AFTER], &counts[AFTER]);
	AUTO_FREE struct candidate *candidates = NULL;

	for (size_t i = 0; i < counts[BEFORE] * counts[AFTER]; i++) {
		struct candidate next = { { before[i / counts[AFTER]], after[i % counts[AFTER]] },
					  .order = i };

		next.score = score_of(next.files, next.files[BEFORE] == programs[BEFORE] &&
							  next.files[AFTER] == programs[AFTER]);
		if (next.score > 0)
			APPEND(candidates, count, next);
	}
	sort_array(candidates, count, sizeof(*candidates), compare_scores);
	for (size_t i = 0; i < count; i++)
		if (!candidates[i].files[BEFORE]->partner && !candidates[i].files[AFTER]->partner)
			pair(candidates[i].files[BEFORE], candidates[i].files[AFTER]);
}

bool build_pairs_find(struct code_files files[SIDE_COUNT])
{
	const struct code_file *programs[] = { prepare(&files[BEFORE]), prepare(&files[AFTER]) };

	pair_same_paths(files);
	pair_the_rest(files, programs);
	return programs[BEFORE] && programs[AFTER] && programs[BEFORE]->partner == programs[AFTER];
}
