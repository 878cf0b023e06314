#include "pmtop/profile/address_maps.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/sys/proc.h"

struct mapping {
	uint64_t start, end, offset;
	struct object *object;
};

struct address_space {
	pid_t pid;
	struct mapping *mappings; /* where they overlap, the later one applies */
	size_t count;
	int exited; /* 0 while it runs; from its exit record on, it counts updates */
	UT_hash_handle hh;
};

static struct address_space *space_of(struct address_maps *maps, pid_t pid)
{
	struct address_space *space;

	HASH_FIND(hh, maps->by_pid, &pid, sizeof(pid), space);
	if (!space) {
		space = xcalloc(1, sizeof(*space));
		space->pid = pid;
		HASH_ADD(hh, maps->by_pid, pid, sizeof(pid), space);
	}
	return space;
}

static struct object *object_of(struct address_maps *maps, struct object wanted, const char *path)
{
	for (size_t i = 0; i < maps->object_count; i++) {
		struct object *object = maps->objects[i];

		if (object->kind == wanted.kind && object->inode == wanted.inode &&
		    object->pid == wanted.pid && text_equal(object->path, path))
			return object;
	}
	wanted.path = xstrdup(path);
	APPEND(maps->objects, maps->object_count, xmemdup(&wanted, sizeof(wanted)));
	return maps->objects[maps->object_count - 1];
}

static void add_mapping(struct address_maps *maps, const struct perf_record *map)
{
	struct address_space *space = space_of(maps, map->pid);
	struct mapping added = { map->address, map->address + map->length, map->offset, NULL };
	char *path = map->path;
	size_t kept = 0;

	if (text_ends(path, " (deleted)"))
		path[strlen(path) - strlen(" (deleted)")] = '\0';
	if (text_equal(path, "[vdso]")) {
		added.object = object_of(maps, (struct object){ .kind = OBJECT_VDSO }, path);
	} else if (*path == '/' && map->inode && !text_starts(path, "/memfd:") &&
		   !text_equal(path, "/dev/zero") && !text_starts(path, "/anon_hugepage")) {
		added.object = object_of(
			maps, (struct object){ .kind = OBJECT_FILE, .inode = map->inode }, path);
	} else {
		added.object = object_of(
			maps, (struct object){ .kind = OBJECT_JIT, .pid = map->pid }, "[jit]");
		added.offset = added.start;
	}
	for (size_t i = 0; i < space->count; i++)
		if (space->mappings[i].start < added.start || space->mappings[i].end > added.end)
			space->mappings[kept++] = space->mappings[i];
	space->count = kept;
	APPEND(space->mappings, space->count, added);
}

void address_maps_parse(struct address_maps *maps, pid_t pid, FILE *file)
{
	char line[PATH_MAX + 128];

	while (fgets(line, sizeof(line), file)) {
		struct perf_record map = { .kind = RECORD_MAP, .pid = pid };
		char *at = line;

		/* start-end rwxp offset major:minor inode path */
		map.address = strtoull(at, &at, 16);
		map.length = *at ? strtoull(at + 1, &at, 16) - map.address : 0;
		if (strlen(at) < 6 || at[3] != 'x')
			continue;
		map.offset = strtoull(at + 5, &at, 16);
		map.inode = *at ? strtoull(strchrnul(at + 1, ' '), &at, 10) : 0;
		map.path = text_trim(at);
		add_mapping(maps, &map);
	}
}

void address_maps_read(struct address_maps *maps, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);

	FILE *file = fopen(path, "re");

	if (file) {
		address_maps_parse(maps, pid, file);
		fclose(file);
	}
}

void address_maps_follow(struct address_maps *maps, const struct perf_record *record)
{
	struct address_space *space = space_of(maps, record->pid);
	const struct address_space *parent =
		record->kind == RECORD_FORK ? space_of(maps, record->parent) : NULL;

	space->exited = record->kind == RECORD_EXIT;
	if (record->kind == RECORD_MAP)
		add_mapping(maps, record);
	else if (record->kind != RECORD_EXIT)
		space->count = 0;
	for (size_t i = 0; parent && i < parent->count; i++)
		APPEND(space->mappings, space->count, parent->mappings[i]);
}

static void forget(struct address_maps *maps, struct address_space *space)
{
	HASH_DEL(maps->by_pid, space); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	free(space->mappings);
	free(space);
}

void address_maps_update(struct address_maps *maps)
{
	struct address_space *space, *next;
	uint64_t cpu_ns;

	/*
	 * An exit record means only that the main thread has exited. Other threads may still run,
	 * and their samples may not have been read yet.
	 */
	HASH_ITER(hh, maps->by_pid, space, next)
		if (space->exited && proc_cpu_time(space->pid, 0, &cpu_ns) && space->exited++ > 1)
			forget(maps, space);
	for (size_t i = 0; i < maps->object_count; i++)
		object_update(maps->objects[i]);
}

void address_maps_free(struct address_maps *maps)
{
	struct address_space *space, *next;

	HASH_ITER(hh, maps->by_pid, space, next)
		forget(maps, space);
	for (size_t i = 0; i < maps->object_count; i++)
		object_free(maps->objects[i]);
	free(maps->objects);
}

struct object *address_maps_locate(struct address_maps *maps, const struct perf_record *sample,
				   uint64_t *offset)
{
	const struct address_space *space = space_of(maps, sample->pid);

	for (size_t i = sample->mode == MODE_USER ? space->count : 0; i--;) {
		const struct mapping *mapping = &space->mappings[i];

		if (sample->address >= mapping->start && sample->address < mapping->end) {
			*offset = sample->address - mapping->start + mapping->offset;
			object_load(mapping->object, sample->pid, mapping->start, mapping->end);
			return mapping->object;
		}
	}

	bool kernel = sample->mode == MODE_KERNEL;
	struct object *object =
		object_of(maps, (struct object){ .kind = kernel ? OBJECT_KERNEL : OBJECT_UNKNOWN },
			  kernel		       ? "[kernel]"
			  : sample->mode == MODE_GUEST ? "[guest]"
						       : "[unknown]");

	*offset = kernel ? sample->address : 0;
	object_load(object, sample->pid, 0, 0);
	return object;
}
