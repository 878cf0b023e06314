#include "pmtop/profile/spaces.h"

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

struct space {
	pid_t pid;
	struct mapping *mappings; /* the later ones win */
	size_t count;
	int exited; /* for how many updates */
	UT_hash_handle hh;
};

static struct space *space_of(struct spaces *spaces, pid_t pid)
{
	struct space *space;

	HASH_FIND(hh, spaces->by_pid, &pid, sizeof(pid), space);
	if (!space) {
		space = xcalloc(1, sizeof(*space));
		space->pid = pid;
		HASH_ADD(hh, spaces->by_pid, pid, sizeof(pid), space);
	}
	return space;
}

static struct object *object_of(struct spaces *spaces, struct object wanted, const char *path)
{
	for (size_t i = 0; i < spaces->object_count; i++) {
		struct object *object = spaces->objects[i];

		if (object->kind == wanted.kind && object->inode == wanted.inode &&
		    object->pid == wanted.pid && text_equal(object->path, path))
			return object;
	}
	wanted.path = xstrdup(path);
	APPEND(spaces->objects, spaces->object_count, xmemdup(&wanted, sizeof(wanted)));
	return spaces->objects[spaces->object_count - 1];
}

static void add_mapping(struct spaces *spaces, const struct record *map)
{
	struct space *space = space_of(spaces, map->pid);
	struct mapping added = { map->address, map->address + map->length, map->offset, NULL };
	char *path = map->path;
	size_t kept = 0;

	if (text_ends(path, " (deleted)"))
		path[strlen(path) - strlen(" (deleted)")] = '\0';
	if (text_equal(path, "[vdso]")) {
		added.object = object_of(spaces, (struct object){ .kind = OBJECT_VDSO }, path);
	} else if (*path == '/' && map->inode && !text_starts(path, "/memfd:") &&
		   !text_equal(path, "/dev/zero") && !text_starts(path, "/anon_hugepage")) {
		added.object = object_of(
			spaces, (struct object){ .kind = OBJECT_FILE, .inode = map->inode }, path);
	} else {
		added.object = object_of(
			spaces, (struct object){ .kind = OBJECT_JIT, .pid = map->pid }, "[jit]");
		added.offset = added.start;
	}
	for (size_t i = 0; i < space->count; i++)
		if (space->mappings[i].start < added.start || space->mappings[i].end > added.end)
			space->mappings[kept++] = space->mappings[i];
	space->count = kept;
	APPEND(space->mappings, space->count, added);
}

void spaces_parse(struct spaces *spaces, pid_t pid, FILE *file)
{
	char line[PATH_MAX + 128];

	while (fgets(line, sizeof(line), file)) {
		struct record map = { .kind = RECORD_MAP, .pid = pid };
		char *at = line;

		/* start-end rwxp offset major:minor inode path */
		map.address = strtoull(at, &at, 16);
		map.length = *at ? strtoull(at + 1, &at, 16) - map.address : 0;
		if (strlen(at) < 6 || at[3] != 'x')
			continue;
		map.offset = strtoull(at + 5, &at, 16);
		map.inode = *at ? strtoull(strchrnul(at + 1, ' '), &at, 10) : 0;
		map.path = text_trim(at);
		add_mapping(spaces, &map);
	}
}

void spaces_read(struct spaces *spaces, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);

	FILE *file = fopen(path, "re");

	if (file) {
		spaces_parse(spaces, pid, file);
		fclose(file);
	}
}

void spaces_follow(struct spaces *spaces, const struct record *record)
{
	struct space *space = space_of(spaces, record->pid);
	const struct space *parent =
		record->kind == RECORD_FORK ? space_of(spaces, record->parent) : NULL;

	space->exited = record->kind == RECORD_EXIT;
	if (record->kind == RECORD_MAP)
		add_mapping(spaces, record);
	else if (record->kind != RECORD_EXIT)
		space->count = 0;
	for (size_t i = 0; parent && i < parent->count; i++)
		APPEND(space->mappings, space->count, parent->mappings[i]);
}

static void forget(struct spaces *spaces, struct space *space)
{
	HASH_DEL(spaces->by_pid, space); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	free(space->mappings);
	free(space);
}

void spaces_update(struct spaces *spaces)
{
	struct space *space, *next;
	uint64_t cpu_ns;

	/* The record is the leader's: other threads may run on, and their samples be on the way. */
	HASH_ITER(hh, spaces->by_pid, space, next)
		if (space->exited && proc_cpu_time(space->pid, 0, &cpu_ns) && space->exited++ > 1)
			forget(spaces, space);
	for (size_t i = 0; i < spaces->object_count; i++)
		object_update(spaces->objects[i]);
}

void spaces_free(struct spaces *spaces)
{
	struct space *space, *next;

	HASH_ITER(hh, spaces->by_pid, space, next)
		forget(spaces, space);
	for (size_t i = 0; i < spaces->object_count; i++)
		object_free(spaces->objects[i]);
	free(spaces->objects);
}

struct object *spaces_locate(struct spaces *spaces, const struct record *sample, uint64_t *place)
{
	const struct space *space = space_of(spaces, sample->pid);

	for (size_t i = sample->mode == MODE_USER ? space->count : 0; i--;) {
		const struct mapping *mapping = &space->mappings[i];

		if (sample->address >= mapping->start && sample->address < mapping->end) {
			*place = sample->address - mapping->start + mapping->offset;
			object_load(mapping->object, sample->pid, mapping->start, mapping->end);
			return mapping->object;
		}
	}

	bool kernel = sample->mode == MODE_KERNEL;
	struct object *object = object_of(
		spaces, (struct object){ .kind = kernel ? OBJECT_KERNEL : OBJECT_UNKNOWN },
		kernel			     ? "[kernel]"
		: sample->mode == MODE_GUEST ? "[guest]"
					     : "[unknown]");

	*place = kernel ? sample->address : 0;
	object_load(object, sample->pid, 0, 0);
	return object;
}
