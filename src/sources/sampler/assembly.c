#include "sources/sampler/assembly.h"

#include "pmtop/base/text.h"
#include "pmtop/symbols/object_listing.h"

/* In bytes, as a listing's `size`. A line of a recording has room for twice the first. */
#define REPORTED_MAX ((size_t)24 << 20)
#define KEPT_MAX ((size_t)64 << 20)

#define QUESTIONS_MAX 32768 /* instructions that wait for their lines at once */
#define LINES_WAIT_NS (30 * NS_PER_MS)

struct stretch {
	struct listed_code code;
	struct stack_frame **places; /* of its instructions, while their lines are read; or NULL */
};

struct listed_function {
	struct function_key {
		struct object *object;
		struct stack_frame *name;
	} key;
	struct stretch *stretches; /* overloads share a name */
	size_t count;
	bool has_debug_info; /* its object had, which may change when a debug file is fetched */
	bool is_wanted;	     /* by the report in hand */
	UT_hash_handle hh;
};

struct assembly {
	struct profile_builder *builder;
	const struct profiler_options *options;
	struct listed_function *functions;
	struct source_files files;
	size_t questions;
};

struct assembly *assembly_new(struct profile_builder *builder,
			      const struct profiler_options *options)
{
	return xmemdup(&(struct assembly){ builder, .options = options }, sizeof(struct assembly));
}

static void drop_places(struct assembly *self, struct stretch *stretch)
{
	for (size_t i = 0; stretch->places && i < stretch->code.listing->count; i++) {
		stack_frame_unref(stretch->places[i]);
		self->questions--;
	}
	free(stretch->places);
	stretch->places = NULL;
}

static void forget(struct assembly *self, struct listed_function *function)
{
	HASH_DEL(self->functions, function); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	for (size_t i = 0; i < function->count; i++) {
		drop_places(self, &function->stretches[i]);
		listing_unref(function->stretches[i].code.listing);
	}
	free(function->stretches);
	object_unref(function->key.object);
	stack_frame_unref(function->key.name);
	free(function);
}

static void forget_all(struct assembly *self)
{
	while (self->functions)
		forget(self, self->functions); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	source_files_clear(&self->files);
}

void assembly_free(struct assembly *self)
{
	if (self)
		forget_all(self);
	free(self);
}

static struct listed_function *find_function(struct assembly *self, struct object *object,
					     const struct profile_function *sampled)
{
	struct function_key key = { object,
				    stack_frame_intern(self->builder->processes.objects.frames,
						       sampled->symbol, sampled->object) };
	struct listed_function *function;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->functions, &key, sizeof(key), function);
	if (function &&
	    (function->is_wanted || function->has_debug_info || !object->elf.has_debug_info)) {
		stack_frame_unref(key.name);
		return function;
	}
	if (function)
		forget(self, function);
	function = xcalloc(1, sizeof(*function));
	function->key = key;
	object_ref(object);
	HASH_ADD(hh, self->functions, key, sizeof(key), function);
	return function;
}

static void ask_for_lines(struct assembly *self, const struct function_key *key,
			  struct stretch *stretch)
{
	const struct listing *listing = stretch->code.listing;
	struct line_lookup *lines = &self->builder->lines;

	stretch->places = xcalloc(listing->count, sizeof(struct stack_frame *));
	self->questions += listing->count;
	for (size_t i = 0; i < listing->count; i++) {
		stretch->places[i] = stack_frame_ref(line_lookup_defer(
			lines, key->name, key->object, listing->instructions[i].address));
		line_lookup_ask(lines, stretch->places[i]);
	}
}

/* Replaces its listing by one with lines, if they have all come. */
static void take_lines(struct assembly *self, struct object *object, struct stretch *stretch)
{
	struct listing *plain = stretch->code.listing;

	for (size_t i = plain->count; i--;)
		if (line_lookup_ask(&self->builder->lines, stretch->places[i]))
			return;

	struct listing *listing = listing_new(plain->symbol, plain->object, plain->build_id,
					      plain->version, plain->start);
	struct listed_line line = { 0 };

	for (size_t i = 0; i < plain->count; i++) {
		const struct frame_source *source =
			&stack_frame_meaning(stretch->places[i])->source;

		/* A recording keeps no text. */
		if (!text_equal(source->file, line.file) && !self->options->by_interval)
			line.source =
				source->file ? source_files_find(&self->files, object, source->file)
					     : NULL;
		line.file = source->file;
		line.line = source->file ? source->line : 0;
		line.inlined = source->file ? source->inlined : NULL;
		listing_add_line(listing, &line);
		listing_add(listing, plain->instructions[i]);
	}
	drop_places(self, stretch);
	stretch->code.listing = listing_finish(listing, NULL);
	listing_unref(plain);
}

/* The screen gets the lines that are slow with a later report. */
static void collect_lines(struct assembly *self)
{
	for (bool waits = true; waits && self->questions; waits = self->options->is_printed) {
		line_lookup_wait(&self->builder->lines, LINES_WAIT_NS);
		for (struct listed_function *at = self->functions; at; at = at->hh.next)
			for (size_t i = 0; i < at->count; i++)
				if (at->stretches[i].places)
					take_lines(self, at->key.object, &at->stretches[i]);
	}
}

static bool has_address(const struct listed_function *function, uint64_t address)
{
	for (size_t i = function->count; i--;)
		if (code_range_has(function->stretches[i].code.range, address))
			return true;
	return false;
}

static size_t size_of(const struct listed_function *function)
{
	size_t size = sizeof(*function);

	for (size_t i = 0; i < function->count; i++)
		size += function->stretches[i].code.listing->size;
	return size;
}

/* An object that has long been unmapped is loaded only for this. */
static void list_addresses(struct assembly *self, struct listed_function *function,
			   const struct profile_function *sampled, const struct profile_name *name)
{
	struct object *object = function->key.object;
	bool was_loaded = object->loaded;

	for (size_t i = 0; i < sampled->address_count; i++) {
		uint64_t address = sampled->addresses[i].address;

		if (has_address(function, address))
			continue;
		if (size_of(function) > REPORTED_MAX)
			break;
		if (!object->loaded)
			object_load(object);

		struct stretch stretch = { .code = object_list_function(object, name, address) };

		function->has_debug_info = object->elf.has_debug_info;
		if (function->has_debug_info && stretch.code.listing->count)
			ask_for_lines(self, &function->key, &stretch);
		APPEND(function->stretches, function->count, stretch);
	}
	if (!was_loaded && object->loaded)
		object_unload(object);
}

struct gathered {
	struct listing **items;
	size_t count, size;
};

static void refuse(struct gathered *gathered, struct listing *listing, const char *problem)
{
	APPEND(gathered->items, gathered->count, listing_finish(listing, problem));
}

static void refuse_for_size(struct gathered *gathered, const struct function_key *key)
{
	struct profile_name name = { .symbol = (char *)key->name->symbol,
				     .object = (char *)key->name->object };

	refuse(gathered, object_start_listing(key->object, &name, 0),
	       "hotter functions have used up the room for them; profile fewer programs");
}

/* Returns NULL if there is nothing to list. */
static struct listed_function *prepare(struct assembly *self, const struct profile *profile,
				       const struct profile_function *sampled,
				       struct gathered *gathered)
{
	const struct profile_name *name = &profile->names[sampled->name];
	struct object *object = sampled_objects_find(&self->builder->objects, sampled->object);

	if (!object) {
		refuse(gathered, listing_new(name->symbol, name->object, NULL, 0, 0),
		       SEVERAL_VERSIONS);
		return NULL;
	}

	struct listed_function *function = find_function(self, object, sampled);
	size_t counted = function->is_wanted ? size_of(function) : 0;

	if (gathered->size <= REPORTED_MAX)
		list_addresses(self, function, sampled, name);
	gathered->size += subtract_capped(size_of(function), counted);
	if (self->questions > QUESTIONS_MAX)
		collect_lines(self);
	return function;
}

static void gather(struct gathered *gathered, const struct listed_function *function)
{
	gathered->size += size_of(function);
	if (gathered->size > REPORTED_MAX || !function->count) {
		refuse_for_size(gathered, &function->key);
		return;
	}
	for (size_t i = 0; i < function->count; i++)
		APPEND(gathered->items, gathered->count,
		       listing_ref(function->stretches[i].code.listing));
}

static bool is_late(const struct listed_function *function)
{
	for (size_t i = 0; i < function->count; i++)
		if (function->stretches[i].code.is_late)
			return true;
	return false;
}

static void sweep(struct assembly *self)
{
	struct listed_function *function, *next;
	size_t size = 0;

	for (function = self->functions; function; function = function->hh.next)
		size += size_of(function);
	HASH_ITER(hh, self->functions, function, next) {
		if (is_late(function) || (size > KEPT_MAX && !function->is_wanted))
			forget(self, function);
		else
			function->is_wanted = false;
	}
}

static bool is_asked_for(const struct profile_function *function, const char *lines_of,
			 const char *assembly_of)
{
	return function->address_count && !text_equal(function->symbol, SYMBOL_UNKNOWN) &&
	       (text_equal(assembly_of, EVERY_OBJECT) ||
		(text_equal(function->object, lines_of) &&
		 text_equal(function->symbol, assembly_of)));
}

void assembly_report(struct assembly *self, struct profile *profile, const char *lines_of,
		     const char *assembly_of)
{
	AUTO_FREE struct listed_function **wanted = NULL;
	struct gathered gathered = { 0 };
	size_t count = 0;

	if (!*assembly_of) {
		forget_all(self);
		return;
	}
	for (size_t i = 0; i < profile->count; i++) {
		struct listed_function *function =
			is_asked_for(&profile->functions[i], lines_of, assembly_of)
				? prepare(self, profile, &profile->functions[i], &gathered)
				: NULL;

		if (function && !function->is_wanted) {
			function->is_wanted = true;
			APPEND(wanted, count, function);
		}
	}
	collect_lines(self);
	gathered.size = 0;
	for (size_t i = 0; i < count; i++)
		gather(&gathered, wanted[i]);
	profile->listings = listings_new(gathered.items, gathered.count);
	sweep(self);
}
