#include "view/compare/function_match.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/offset_name.h"
#include "pmtop/model/symbol_stem.h"
#include "view/compare/build_pairs.h"

/* One of a profile's functions, under the name and the file that it is matched by. */
struct piece {
	char *stem, *path;
	const struct profile_function *function;
};

struct indexed {
	const struct profile *profile;
	struct piece *pieces;		 /* by path and stem, the busiest first */
	struct code_function *functions; /* one for all the pieces that are equal in both */
	const struct piece **starts;	 /* the first of each of those, and then the end */
	struct code_files *files;
	/* These are by name. */
	bool *is_compared;	  /* an inlined function that takes its samples from its callers */
	struct sample_sum *moved; /* those that it takes, or that a real function gives up */
};

static bool is_jit(const struct profile_function *function)
{
	return text_equal(function->object, OBJECT_JIT_NAME);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* In Go's names a dot is no suffix: main.cold and main.f.func1.2 are functions of their own. */
static const char **list_go_programs(const struct profile *profile, size_t *count)
{
	const char **objects = NULL;

	*count = 0;
	for (size_t i = 0; i < profile->count; i++)
		if (text_starts(profile->functions[i].symbol, "runtime."))
			APPEND(objects, *count, profile->functions[i].object);
	sort_array(objects, *count, sizeof(*objects), compare_texts);
	return objects;
}

/* The profile's functions are in order, the busiest first. */
static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;
	int order = strcmp(a->path, b->path);

	order = order ? order : strcmp(a->stem, b->stem);
	return order ? order : COMPARE(a->function, b->function);
}

static bool have_same_build(const struct profile *profile, const char *path,
			    const struct profile *other)
{
	const struct profile_object *object = profile_find_object(profile, path);
	const char *id = object ? object->build_id : NULL;

	for (size_t i = 0; id && i < other->object_count; i++)
		if (text_equal(other->objects[i].build_id, id))
			return true;
	return false;
}

static struct piece *make_pieces(const struct profile *profile, const struct profile *other)
{
	struct piece *pieces = xcalloc(profile->count, sizeof(*pieces));
	size_t go_count;
	AUTO_FREE const char **go = list_go_programs(profile, &go_count);

	for (size_t i = 0; i < profile->count; i++) {
		const struct profile_function *function = &profile->functions[i];
		struct piece *piece = &pieces[i];

		piece->function = function;
		if (is_jit(function))
			piece->stem = symbol_stem_of_jit(function->symbol, &piece->path);
		/* In another build, the same offset is another function. */
		else if (is_offset_name(function->symbol, function->object))
			piece->stem = xstrdup(have_same_build(profile, function->object, other)
						      ? strrchr(function->symbol, '+')
						      : SYMBOL_UNKNOWN);
		else if (!*function->object || (go && bsearch(&function->object, go, go_count,
							      sizeof(*go), compare_texts)))
			piece->stem = xstrdup(function->symbol);
		else
			piece->stem = symbol_stem(function->symbol);
		if (!piece->path)
			piece->path = xstrdup(function->object);
	}
	sort_array(pieces, profile->count, sizeof(*pieces), compare_pieces);
	return pieces;
}

static struct indexed index_profile(const struct profile *profile, const struct profile *other,
				    struct code_files *files)
{
	struct indexed self = { profile,
				make_pieces(profile, other),
				xcalloc(profile->count + 1, sizeof(struct code_function)),
				xcalloc(profile->count + 1, sizeof(void *)),
				files,
				xcalloc(profile->name_count, sizeof(bool)),
				xcalloc(profile->name_count,
					profile_counts_length(profile->layout) *
						sizeof(struct sample_sum)) };
	size_t slot = profile->layout->events[profile->lead].slot, count = 0;

	*files = (struct code_files){ xcalloc(profile->count + 1, sizeof(struct code_file)), 0 };
	for (struct piece *piece = self.pieces; piece < self.pieces + profile->count; piece++) {
		bool new_file = !count || !text_equal(piece->path, piece[-1].path);

		if (new_file)
			files->items[files->count++] =
				(struct code_file){ .path = piece->path,
						    .functions = &self.functions[count] };
		if (new_file || !text_equal(piece->stem, piece[-1].stem)) {
			files->items[files->count - 1].count++;
			self.starts[count] = piece;
			self.functions[count++].name = piece->stem;
		}
		self.functions[count - 1].is_real |= !piece->function->inlined;
		self.functions[count - 1].weight += (double)piece->function->counts[slot].weight;
	}
	self.starts[count] = self.pieces + profile->count;
	return self;
}

static void free_index(struct indexed *self)
{
	for (size_t i = 0; i < self->profile->count; i++) {
		free(self->pieces[i].stem);
		free(self->pieces[i].path);
	}
	free(self->pieces);
	free(self->functions);
	free(self->starts);
	free(self->is_compared);
	free(self->moved);
	free(self->files->items);
}

static int compare_name(const void *name, const void *function)
{
	return strcmp(name, ((const struct code_function *)function)->name);
}

static bool is_real_in(const struct code_file *file, const char *name)
{
	const struct code_function *found =
		file ? bsearch(name, file->functions, file->count, sizeof(*found), compare_name)
		     : NULL;

	return found && found->is_real;
}

static void choose_inlined(struct indexed *self)
{
	for (const struct code_file *file = self->files->items;
	     file < self->files->items + self->files->count; file++) {
		const struct piece *const *starts =
			self->starts + (file->functions - self->functions);

		for (const struct piece *piece = starts[0]; piece < starts[file->count]; piece++)
			self->is_compared[piece->function->name] =
				piece->function->inlined &&
				(is_real_in(file, piece->stem) ||
				 is_real_in(file->partner, piece->stem));
	}
}

/* A sample goes to the innermost function that is compared. */
static void move_samples(struct indexed *self)
{
	const struct profile *profile = self->profile;
	size_t length = profile_counts_length(profile->layout);

	choose_inlined(self);
	for (uint32_t leaf = 1; leaf < profile->node_count; leaf++) {
		uint32_t node = leaf, taker = 0;

		for (; profile_node_name(profile, node)->inlined;
		     node = profile->nodes[node].parent)
			if (!taker && self->is_compared[profile->nodes[node].name])
				taker = node;
		if (!taker)
			continue;
		sample_sums_add(self->moved + profile->nodes[taker].name * length,
				profile_node_self(profile, leaf), length);
		sample_sums_add(self->moved + profile->nodes[node].name * length,
				profile_node_self(profile, leaf), length);
	}
}

static struct profile_count count_of(const struct indexed *index,
				     const struct profile_function *function, size_t slot)
{
	struct profile_count own = function->counts[slot],
			     moved = sample_sum_finish(
				     index->moved[function->name * profile_counts_length(
									   index->profile->layout) +
						  slot]);

	return function->inlined
		       ? moved
		       : (struct profile_count){ subtract_capped(own.samples, moved.samples),
						 subtract_capped(own.weight, moved.weight) };
}

/* Adds up a function's pieces. One that only called others has no samples, and is left out. */
static void fill_side(struct matched_function *match, enum side side, const struct indexed *index,
		      const struct code_function *function)
{
	const struct piece *first = index->starts[function - index->functions],
			   *end = index->starts[function - index->functions + 1];
	size_t length = profile_counts_length(index->profile->layout);
	struct profile_count *sums = xcalloc(length, sizeof(*sums));
	bool sampled = false;

	for (const struct piece *piece = first; piece < end; piece++) {
		for (size_t i = 0; i < length; i++) {
			struct profile_count more = count_of(index, piece->function, i);

			sums[i].samples = add_capped(sums[i].samples, more.samples);
			sums[i].weight = add_capped(sums[i].weight, more.weight);
			match->has_offset_names |=
				more.samples && *piece->stem != '+' &&
				is_offset_name(piece->function->symbol, piece->function->object);
			match->inlined[side] |= piece->function->inlined && more.samples;
			sampled |= sums[i].samples || sums[i].weight;
		}
	}
	if (!sampled) {
		free(sums);
		return;
	}
	match->counts[side] = sums;
	match->objects[side] = first->function->object;
	xreplace(&match->name, is_jit(first->function) || *first->stem == '+'
				       ? first->function->symbol
				       : first->stem);
}

/* Either file may be NULL. */
static void match_files(struct function_match *self, const struct indexed sides[SIDE_COUNT],
			const struct code_file *before, const struct code_file *after)
{
	size_t before_count = before ? before->count : 0, after_count = after ? after->count : 0;

	for (size_t a = 0, b = 0; a < before_count || b < after_count;) {
		struct matched_function match = { 0 };
		int order = a == before_count ? 1
			    : b == after_count
				    ? -1
				    : strcmp(before->functions[a].name, after->functions[b].name);

		if (order <= 0)
			fill_side(&match, BEFORE, &sides[BEFORE], &before->functions[a++]);
		if (order >= 0)
			fill_side(&match, AFTER, &sides[AFTER], &after->functions[b++]);
		if (match.name)
			APPEND(self->items, self->count, match);
	}
}

struct function_match function_match(struct profile *const profiles[SIDE_COUNT])
{
	struct code_files files[SIDE_COUNT];
	struct indexed sides[] = { index_profile(profiles[BEFORE], profiles[AFTER], &files[BEFORE]),
				   index_profile(profiles[AFTER], profiles[BEFORE],
						 &files[AFTER]) };
	struct function_match self = { .same_program = build_pairs_find(files) };

	move_samples(&sides[BEFORE]);
	move_samples(&sides[AFTER]);
	for (size_t i = 0; i < files[BEFORE].count; i++)
		match_files(&self, sides, &files[BEFORE].items[i], files[BEFORE].items[i].partner);
	for (size_t i = 0; i < files[AFTER].count; i++)
		if (!files[AFTER].items[i].partner)
			match_files(&self, sides, NULL, &files[AFTER].items[i]);
	free_index(&sides[BEFORE]);
	free_index(&sides[AFTER]);
	return self;
}

void function_match_free(struct function_match *self)
{
	for (size_t i = 0; i < self->count; i++) {
		free(self->items[i].name);
		free(self->items[i].counts[BEFORE]);
		free(self->items[i].counts[AFTER]);
	}
	free(self->items);
}
