#include "sources/sampler/sampled_objects.h"

#include <math.h>

#include "pmtop/base/text.h"

#define SWEEP_EVERY 256 /* new objects */

static void forget(struct sampled_objects *self, struct sampled_object *item)
{
	HASH_DEL(self->items, item); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	object_unref(item->object);
	free(item->path);
	free(item->build_id);
	free(item);
}

void sampled_objects_free(struct sampled_objects *self)
{
	while (self->items)
		forget(self, self->items); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

static struct sampled_object *find(const struct sampled_objects *self, struct object *object)
{
	struct sampled_object *item;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND_PTR(self->items, &object, item);
	return item;
}

static void describe(struct sampled_object *item)
{
	if (item->object->elf.build_id)
		xreplace(&item->build_id, item->object->elf.build_id);
	item->has_debug_info = item->object->elf.has_debug_info;
}

void sampled_objects_note(struct sampled_objects *self, struct object *object, const char *path)
{
	struct sampled_object *item = find(self, object);

	if (!item) {
		item = xcalloc(1, sizeof(*item));
		item->object = object_ref(object);
		item->path = xstrdup(path);
		HASH_ADD_PTR(self->items, object, item);
	}
	/* Its file system may have been too slow the first time. */
	if (!item->build_id || item->has_debug_info != object->elf.has_debug_info)
		describe(item);
}

void sampled_objects_update(struct sampled_objects *self, struct object *object)
{
	struct sampled_object *item = find(self, object);

	if (item)
		describe(item);
}

static bool is_same_build(const struct sampled_object *a, const struct sampled_object *b)
{
	return a->build_id ? text_equal(a->build_id, b->build_id)
			   : file_version_equal(&a->object->version, &b->object->version);
}

struct object *sampled_objects_find(const struct sampled_objects *self, const char *path)
{
	const struct sampled_object *found = NULL;

	for (const struct sampled_object *item = self->items; item; item = item->hh.next) {
		if (!text_equal(item->path, path))
			continue;
		if (found && !is_same_build(found, item))
			return NULL;
		if (!found || item->object->mappings || !found->object->mappings)
			found = item;
	}
	return found ? found->object : NULL;
}

struct path_weight {
	UT_hash_handle hh;
	uint64_t samples;
	double weights[];
};

/* A node whose object is not its parent's. */
struct object_entry {
	struct path_weight *path;
	uint32_t previous; /* on its stack; or 0 */
};

static struct path_weight *weight_of(struct path_weight **paths, const char *path, size_t length)
{
	struct path_weight *found;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND_STR(*paths, path, found);
	if (!found) {
		found = xcalloc(1, sizeof(*found) + length * sizeof(*found->weights));
		HASH_ADD_KEYPTR(hh, *paths, path, strlen(path), found);
	}
	return found;
}

static const char *path_at(const struct stack_table *table, size_t node)
{
	return node ? stack_frame_meaning(table->nodes[node].frame)->object : NULL;
}

/* `sums` are those of each node's subtree. */
static struct path_weight *weigh_paths(const struct stack_table *table,
				       const struct sample_sum *sums)
{
	AUTO_FREE struct object_entry *entries = xcalloc(table->count, sizeof(*entries));
	AUTO_FREE uint32_t *last = xcalloc(table->count, sizeof(*last));
	struct path_weight *paths = NULL;

	for (uint32_t node = 1; node < table->count; node++) {
		uint32_t parent = table->nodes[node].parent, earlier = last[node] = last[parent];

		if (text_equal(path_at(table, node), path_at(table, parent)))
			continue;

		struct path_weight *path = weight_of(&paths, path_at(table, node), table->length);

		entries[node] = (struct object_entry){ path, earlier };
		last[node] = node;
		while (earlier && entries[earlier].path != path)
			earlier = entries[earlier].previous;
		for (size_t i = 0; !earlier && i < table->length; i++) {
			path->samples += sums[node * table->length + i].samples;
			path->weights[i] += (double)sums[node * table->length + i].weight;
		}
	}
	return paths;
}

void sampled_objects_weigh(struct sampled_objects *self, const struct stack_table *table)
{
	size_t length = table->length;
	AUTO_FREE struct sample_sum *sums =
		xmemdup(table->sums, table->count * length * sizeof(*sums));

	for (size_t node = table->count; --node;)
		sample_sums_add(sums + table->nodes[node].parent * length, sums + node * length,
				length);

	struct path_weight *paths = weigh_paths(table, sums);

	for (struct sampled_object *item = self->items; item; item = item->hh.next) {
		const struct path_weight *path = weight_of(&paths, item->path, length);

		item->share = 0;
		item->samples = path->samples;
		for (size_t i = 0; i < length; i++)
			if (sums[i].weight > 0)
				item->share = fmax(item->share,
						   path->weights[i] / (double)sums[i].weight);
	}
	HASH_FREE(paths);
}

void sampled_objects_report(const struct sampled_objects *self, struct profile *profile)
{
	struct path_weight *paths = NULL, *found;

	for (size_t i = 0; i < profile->name_count; i++)
		weight_of(&paths, profile->names[i].object, 0);
	for (const struct sampled_object *item = self->items; item; item = item->hh.next) {
		HASH_FIND_STR(paths, item->path, found);
		if (found && !item->object->file.is_vdso)
			profile_add_object(profile, item->path, item->build_id);
	}
	HASH_FREE(paths);
}

void sampled_objects_sweep(struct sampled_objects *self, const struct stack_table *table)
{
	struct sampled_object *item, *next;

	if (table->count > 1 && HASH_COUNT(self->items) < self->kept + SWEEP_EVERY)
		return;
	sampled_objects_weigh(self, table);
	HASH_ITER(hh, self->items, item, next) {
		if (!item->object->mappings && !item->samples && !(item->share > 0))
			forget(self, item);
	}
	self->kept = HASH_COUNT(self->items); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}
