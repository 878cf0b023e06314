#include "pmtop/symbols/object_table.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"

#define HELD_FILES_MAX 128

/* A build runs the same few programs again and again, so they are kept between their runs. */
#define UNMAPPED_MAX 64
#define UNMAPPED_NS (60 * NS_PER_S)

#define RETRY_NS NS_PER_S

/* A process can give up rights at any time, so they are read after the mapping that they are for.
 */
static void read_rights(struct object_table *table, const struct file_user *user)
{
	struct target_rights *before = table->rights;

	if (before && table->rights_tid == user->tid && user->mapped_ns <= table->rights_ns)
		return;
	table->rights_tid = user->tid;
	table->rights_ns = clock_wall();
	table->rights = target_rights_read(user->tid, &table->has_root);
	target_rights_unref(before);
}

/* A process that is gone makes do with what was read for any other. */
static bool is_same_file(const struct object_table *table, const struct object *object,
			 const struct mapped_file *file)
{
	return object->file.inode == file->inode && object->file.device == file->device &&
	       text_equal(object->file.path, file->path) &&
	       (object->rights == table->rights || !table->has_root);
}

/* A version that was there both before and after a mapping is the one that was mapped. */
static struct object *find_unchanged(const struct object_table *table,
				     const struct mapped_file *file, uint64_t mapped_ns)
{
	for (size_t i = table->count; i--;) {
		struct object *object = table->items[i];

		if (is_same_file(table, object, file) &&
		    (file->is_vdso ||
		     (object->version.size && object->user.mapped_ns <= mapped_ns &&
		      mapped_ns <= object->checked_ns)))
			return object;
	}
	return NULL;
}

static struct object *find_version(struct object_table *table, const struct mapped_file *file,
				   struct file_version version)
{
	for (size_t i = table->count; i--;) {
		struct object *object = table->items[i];

		if (is_same_file(table, object, file) &&
		    file_version_equal(&object->version, &version))
			return object;
	}

	struct object *added = object_new(file, table->frames, table->unwinds);

	added->rights = target_rights_ref(table->rights);
	added->refusals = &table->refusals;
	added->reads_variables = table->reads_variables;
	added->loads_in_background = table->loads_in_background;
	APPEND(table->items, table->count, added);
	return added;
}

static bool may_hold_file(const struct object_table *table)
{
	size_t held = 0;

	for (size_t i = 0; i < table->count; i++)
		held += table->items[i]->held != NULL;
	return held < HELD_FILES_MAX;
}

static struct object *identify(struct object_table *table, const struct mapped_file *file,
			       const struct file_user *user)
{
	struct target_file *opened = NULL;
	bool still_mapped = false;
	uint64_t now = clock_wall();
	int error = file->is_vdso ? 0
				  : mapped_file_open(file, user, table->rights, NULL, &opened,
						     &still_mapped);
	struct object *object = find_version(
		table, file, opened ? file_version_of(opened) : (struct file_version){ 0 });

	object->checked_ns = now;
	object->error = error;
	if (opened)
		object_identify(object, opened, still_mapped && table->has_root);
	if (opened && !object->held && !object->loaded && object->version.is_elf &&
	    may_hold_file(table))
		object->held = opened;
	else
		target_file_close(opened);
	return object;
}

struct object *object_table_find(struct object_table *table, const struct mapped_file *file,
				 const struct file_user *user)
{
	read_rights(table, user);

	struct object *object = find_unchanged(table, file, user->mapped_ns);

	object = object ? object : identify(table, file, user);
	object->user = *user;
	object->unmapped_at = clock_now();
	return object;
}

bool object_table_collect(struct object_table *table, bool waits)
{
	bool any = false;

	for (size_t i = 0; i < table->count; i++)
		any |= object_collect(table->items[i], waits);
	return any;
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

		if (object->late_at && now > object->late_at + RETRY_NS)
			object_unload(object);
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
	refusals_free(&table->refusals);
	target_rights_unref(table->rights);
}
