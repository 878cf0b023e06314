#include "sources/sampler/line_table.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define ADDRESSES_MAX 65536

struct address_sums {
	struct address_key {
		struct object *object;
		struct function_name *command; /* NULL unless the table is by command */
		uint64_t address;
	} key;
	struct function_name *name;
	bool looked_up;
	struct source_line source;
	UT_hash_handle hh;
	struct sample_sum sums[];
};

static void release(struct address_sums *at)
{
	object_unref(at->key.object);
	function_name_unref(at->key.command);
	function_name_unref(at->name);
	free(at->source.file);
	free(at->source.inlined);
}

static void change_object(struct line_table *table, struct object *object)
{
	if (object == table->open)
		return;
	if (table->open)
		object_unload_lines(table->open);
	object_unref(table->open);
	table->open = object ? object_ref(object) : NULL;
}

void line_table_free(struct line_table *table)
{
	change_object(table, NULL);
	source_files_clear(&table->sources);
	for (struct address_sums *at = table->by_address; at; at = at->hh.next)
		release(at);
	HASH_FREE(table->by_address);
}

static uint64_t samples_at(const struct line_table *table, const struct address_sums *at)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < table->length; i++)
		samples += at->sums[i].samples;
	return samples;
}

static void drop_rarer_than(struct line_table *table, uint64_t least)
{
	struct address_sums *at = table->by_address, *next;

	HASH_CLEAR(hh, table->by_address);
	for (; at; at = next) {
		next = at->hh.next;
		if (samples_at(table, at) >= least) {
			HASH_ADD(hh, table->by_address, key, sizeof(at->key), at);
		} else {
			release(at);
			free(at);
		}
	}
}

static void drop_rarest(struct line_table *table)
{
	for (uint64_t least = 2; HASH_COUNT(table->by_address) > ADDRESSES_MAX / 2; least *= 2)
		drop_rarer_than(table, least);
}

struct sample_sum *line_table_sums(struct line_table *table, const struct named_stack *stack)
{
	struct address_key key = { stack->object,
				   table->by_command ? stack->names[stack->count - 1] : NULL,
				   stack->address };
	struct address_sums *found;

	if (!stack->object)
		return NULL;
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, table->by_address, &key, sizeof(key), found);
	if (found)
		return found->sums;
	if (HASH_COUNT(table->by_address) == ADDRESSES_MAX)
		drop_rarest(table);
	found = xcalloc(1, sizeof(*found) + table->length * sizeof(*found->sums));
	found->key = key;
	found->name = function_name_ref(stack->names[0]);
	object_ref(key.object);
	if (key.command)
		function_name_ref(key.command);
	HASH_ADD(hh, table->by_address, key, sizeof(key), found);
	return found->sums;
}

static int compare_texts(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int compare_functions(const struct address_sums *a, const struct address_sums *b)
{
	return a->name != b->name ? COMPARE((uintptr_t)a->name, (uintptr_t)b->name)
				  : COMPARE((uintptr_t)a->key.command, (uintptr_t)b->key.command);
}

static int compare_lines(const void *left, const void *right)
{
	const struct address_sums *a = *(struct address_sums *const *)left,
				  *b = *(struct address_sums *const *)right;
	int order = compare_functions(a, b);

	order = order ? order : compare_texts(a->source.file, b->source.file);
	order = order ? order : COMPARE(a->source.line, b->source.line);
	return order ? order : compare_texts(a->source.inlined, b->source.inlined);
}

/* The addresses that have a line, in the order of compare_lines(). */
struct sorted {
	struct address_sums **items;
	size_t count, length;
	struct source_files *sources; /* NULL if their text is not wanted */
};

static size_t first_of(const struct sorted *sorted, const struct address_sums *function)
{
	size_t low = 0, high = sorted->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_functions(sorted->items[middle], function) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Adds up the addresses of one line, from *at on, and takes their counts from `rest`. */
static struct profile_line take_line(const struct sorted *sorted, size_t *at,
				     struct profile_count *rest)
{
	struct address_sums *const *first = &sorted->items[*at];
	const struct source_line *source = &(*first)->source;
	struct profile_count *counts = xcalloc(sorted->length, sizeof(*counts));
	size_t count = 0;

	for (; *at < sorted->count && !compare_lines(first, &sorted->items[*at]); ++*at)
		count++;
	for (size_t i = 0; i < sorted->length; i++) {
		struct sample_sum sum = { 0 };

		for (size_t address = 0; address < count; address++)
			sample_sum_add(&sum, first[address]->sums[i]);
		counts[i] = sample_sum_finish(sum);
		rest[i].samples = subtract_capped(rest[i].samples, counts[i].samples);
		rest[i].weight = subtract_capped(rest[i].weight, counts[i].weight);
	}

	struct source_text *text =
		sorted->sources
			? source_files_find(sorted->sources, (*first)->key.object, source->file)
			: NULL;

	return (struct profile_line){ xstrdup(source->file), source->line, xstrdup(source->inlined),
				      counts, source_text_ref(text) };
}

static void add_lines(const struct line_table *table, const struct sorted *sorted,
		      struct profile_function *function)
{
	struct address_sums wanted = {
		.name = function_name_intern(table->names, function->symbol, function->object),
		.key.command = function->command
				       ? function_name_intern(table->names, function->command, "")
				       : NULL
	};
	struct profile_count *rest = xmemdup(function->counts, table->length * sizeof(*rest));
	bool has_rest = false;

	for (size_t at = first_of(sorted, &wanted);
	     at < sorted->count && !compare_functions(sorted->items[at], &wanted);)
		APPEND(function->lines, function->line_count, take_line(sorted, &at, rest));
	for (size_t i = 0; i < table->length; i++)
		has_rest |= rest[i].samples != 0;
	if (has_rest)
		APPEND(function->lines, function->line_count,
		       (struct profile_line){ .counts = rest });
	else
		free(rest);
	function->has_lines = true;
	function_name_unref(wanted.name);
	function_name_unref(wanted.key.command);
}

static int compare_objects(const void *left, const void *right)
{
	const struct address_sums *a = *(struct address_sums *const *)left,
				  *b = *(struct address_sums *const *)right;

	return COMPARE((uintptr_t)a->key.object, (uintptr_t)b->key.object);
}

/* Looks up the addresses an object at a time, and keeps those that have a line. */
static void look_up(struct line_table *table, struct sorted *sorted)
{
	size_t kept = 0;

	sort_array(sorted->items, sorted->count, sizeof(struct address_sums *), compare_objects);
	for (size_t i = 0; i < sorted->count; i++) {
		struct address_sums *at = sorted->items[i];

		if (!at->looked_up) {
			change_object(table, at->key.object);
			at->source = object_find_line(at->key.object, at->key.address);
		}
		at->looked_up = at->source.file || !at->key.object->late_at;
		if (at->source.file)
			sorted->items[kept++] = at;
	}
	sorted->count = kept;
}

void line_table_report(struct line_table *table, struct profile *profile, const char *object)
{
	bool every = text_equal(object, EVERY_OBJECT);
	struct sorted sorted = { .length = table->length,
				 .sources = every ? NULL : &table->sources };

	if (!*object) {
		change_object(table, NULL);
		source_files_clear(&table->sources);
		return;
	}
	for (struct address_sums *at = table->by_address; at; at = at->hh.next)
		if (every || text_equal(at->name->object, object))
			APPEND(sorted.items, sorted.count, at);
	look_up(table, &sorted);
	sort_array(sorted.items, sorted.count, sizeof(struct address_sums *), compare_lines);
	for (size_t i = 0; i < profile->count; i++)
		if (every || text_equal(profile->functions[i].object, object))
			add_lines(table, &sorted, &profile->functions[i]);
	free(sorted.items);
}
