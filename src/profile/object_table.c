#include "pmtop/profile/object_table.h"

#include <stdlib.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/sys/clock.h"

#define HELD_FILES_MAX 128

/* A build runs the same few programs again and again, so they are kept between their runs. */
#define UNMAPPED_MAX 64
#define UNMAPPED_NS (60 * NS_PER_S)

static bool is_same_file(const struct object *object, enum object_kind kind,
			 const struct mapped_file *file)
{
	return object->kind == kind && object->file.inode == file->inode &&
	       object->file.device == file->device && text_equal(object->file.path, file->path);
}

/* A version that was there both before and after a mapping is the one that was mapped. */
static struct object *find_unchanged(const struct object_table *table, enum object_kind kind,
				     const struct mapped_file *file, uint64_t mapped_ns)
{
	for (size_t i = table->count; i--;) {
		struct object *object = table->items[i];

		if (is_same_file(object, kind, file) &&
		    (kind != OBJECT_FILE ||
		     (object->version.size && object->user.mapped_ns <= mapped_ns &&
		      mapped_ns <= object->checked_ns)))
			return object;
	}
	return NULL;
}

static struct object *find_version(struct object_table *table, enum object_kind kind,
				   const struct mapped_file *file, struct file_version version)
{
	for (size_t i = table->count; i--;) {
		struct object *object = table->items[i];

		if (is_same_file(object, kind, file) &&
		    file_version_equal(&object->version, &version))
			return object;
	}
	APPEND(table->items, table->count, object_new(kind, file, table->names, table->unwinds));
	table->items[table->count - 1]->version = version;
	return table->items[table->count - 1];
}

static bool may_hold_file(const struct object_table *table)
{
	size_t held = 0;

	for (size_t i = 0; i < table->count; i++)
		held += table->items[i]->fd >= 0;
	return held < HELD_FILES_MAX;
}

struct object *object_table_find(struct object_table *table, enum object_kind kind,
				 const struct mapped_file *file, const struct file_user *user)
{
	struct object *object = find_unchanged(table, kind, file, user->mapped_ns);

	if (!object) {
		struct file_version version;
		uint64_t now = clock_wall();
		int fd = kind == OBJECT_FILE ? mapped_file_open(file, user, &version) : -1;

		object = find_version(table, kind, file,
				      fd < 0 ? (struct file_version){ 0 } : version);
		object->checked_ns = now;
		if (fd >= 0 && object->fd < 0 && !object->loaded && version.is_elf &&
		    may_hold_file(table))
			object->fd = fd;
		else if (fd >= 0)
			close(fd);
	}
	object->user = *user;
	object->unmapped_at = clock_now();
	return object;
}

/* Source lines may still hold a reference, and read the file again. */
static void drop(struct object *object)
{
	object_unload(object);
	object_unref(object);
}

static int compare_recency(const void *left, const void *right)
{
	return COMPARE((*(struct object *const *)right)->unmapped_at,
		       (*(struct object *const *)left)->unmapped_at);
}

void object_table_sweep(struct object_table *table)
{
	uint64_t now = clock_now();
	size_t kept = 0, unmapped = 0;

	sort_array(table->items, table->count, sizeof(struct object *), compare_recency);
	for (size_t i = 0; i < table->count; i++) {
		struct object *object = table->items[i];

		if (object->mappings)
			object->unmapped_at = now;
		else
			object_close_file(object);
		if (!object->mappings &&
		    (++unmapped > UNMAPPED_MAX || now > object->unmapped_at + UNMAPPED_NS))
			drop(object);
		else
			table->items[kept++] = object;
	}
	table->count = kept;
}

void object_table_free(struct object_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		drop(table->items[i]);
	free(table->items);
}
