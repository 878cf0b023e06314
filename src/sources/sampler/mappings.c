#include "sources/sampler/mappings.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"

#define JIT_SIZE_MIN (64 << 10)

struct mappings *mappings_new(void)
{
	return mappings_ref(xcalloc(1, sizeof(struct mappings)));
}

struct mappings *mappings_ref(struct mappings *self)
{
	self->references++;
	return self;
}

static struct mapping hold(struct mapping mapping)
{
	if (mapping.object)
		mapping.object->mappings++;
	return mapping;
}

static void release(const struct mapping *mapping)
{
	if (mapping->object)
		mapping->object->mappings--;
}

void mappings_unref(struct mappings *self)
{
	if (!self || --self->references)
		return;
	for (size_t i = 0; i < self->count; i++)
		release(&self->items[i]);
	free(self->items);
	code_flow_free(self->flow);
	free(self);
}

static struct mappings *unshare_mappings(struct mappings **self)
{
	const struct mappings *shared = *self;

	if (shared->references == 1) {
		code_flow_free(shared->flow);
		(*self)->flow = NULL;
		return *self;
	}
	(*self)->references--;
	*self = mappings_new();
	(*self)->has_jit = shared->has_jit;
	for (size_t i = 0; i < shared->count; i++)
		APPEND((*self)->items, (*self)->count, hold(shared->items[i]));
	return *self;
}

static bool ends_by(const void *mapping, const void *address)
{
	return ((const struct mapping *)mapping)->end <= *(const uint64_t *)address;
}

/* The index of the first mapping that ends after an address. */
static size_t index_at(const struct mappings *self, uint64_t address)
{
	return bisect(self->items, self->count, sizeof(*self->items), &address, ends_by);
}

const struct mapping *mappings_find(const struct mappings *self, uint64_t address)
{
	size_t index = index_at(self, address);

	return index < self->count && self->items[index].start <= address ? &self->items[index]
									  : NULL;
}

const struct mapping *mappings_find_file_before(const struct mappings *self, uint64_t address)
{
	for (size_t i = MIN(index_at(self, address) + 1, self->count); i--;)
		if (self->items[i].object && self->items[i].start <= address)
			return &self->items[i];
	return NULL;
}

static void insert(struct mappings *self, size_t index, struct mapping mapping)
{
	self->items = xgrow(self->items, self->count, sizeof(mapping));
	memmove(self->items + index + 1, self->items + index,
		(self->count++ - index) * sizeof(mapping));
	self->items[index] = hold(mapping);
}

/*
 * Makes sure that no mapping lies across an address. Returns the index of the first one after it.
 */
static size_t split_at(struct mappings *self, uint64_t address)
{
	size_t index = index_at(self, address);

	if (index == self->count || self->items[index].start >= address)
		return index;

	struct mapping upper = self->items[index];

	upper.offset += address - upper.start;
	upper.start = self->items[index].end = address;
	insert(self, index + 1, upper);
	return index + 1;
}

static void replace_range(struct mappings *self, struct mapping added)
{
	if (added.start >= added.end)
		return;

	size_t first = split_at(self, added.start), end = split_at(self, added.end);

	for (size_t i = first; i < end; i++)
		release(&self->items[i]);
	if (end > first)
		memmove(self->items + first, self->items + end,
			(self->count - end) * sizeof(added));
	self->count -= end - first;
	insert(self, first, added);
}

/* Anonymous memory in the place of the program's own code holds a copy of that code. */
static void add_generated(struct mappings *self, struct mapping added)
{
	for (size_t i = index_at(self, added.start);
	     i < self->count && self->items[i].start < added.end; i++) {
		if (self->items[i].is_program) {
			struct mapping after = { .start = self->items[i].end, .end = added.end };

			added.end = self->items[i].start;
			replace_range(self, added);
			add_generated(self, after);
			return;
		}
	}
	replace_range(self, added);
}

static bool is_file(const struct perf_record *map)
{
	return *map->path == '/' && map->inode && !text_equal(map->path, "/dev/zero") &&
	       !text_starts(map->path, "/anon_hugepage") && !text_starts(map->path, "/SYSV");
}

static struct object *object_of(struct object_table *objects, const struct perf_record *map,
				uint64_t wall_ns)
{
	struct file_user user = { map->tid, map->address, map->address + map->length, wall_ns };

	if (text_ends(map->path, " (deleted)"))
		map->path[strlen(map->path) - strlen(" (deleted)")] = '\0';

	struct mapped_file file = { map->path, map->device, map->inode,
				    text_equal(map->path, "[vdso]") };

	if (!file.is_vdso && !is_file(map))
		return NULL;

	struct object *object = object_table_find(objects, &file, &user);

	/* Some JITs keep their code in a memfd, and some programs are run from one. */
	return text_starts(map->path, "/memfd:") && !object->version.is_elf ? NULL : object;
}

static const struct object *program_of(const struct mappings *self)
{
	for (size_t i = 0; i < self->count; i++)
		if (self->items[i].is_program)
			return self->items[i].object;
	return NULL;
}

/* After an exec, the kernel maps the program first. In /proc/PID/maps it is usually first too. */
void mappings_add(struct mappings **self, struct object_table *objects,
		  const struct perf_record *map, uint64_t wall_ns)
{
	struct mappings *own = unshare_mappings(self);
	struct mapping added = { .start = map->address,
				 .end = map->address + map->length,
				 .offset = map->offset,
				 .object = object_of(objects, map, wall_ns) };

	added.is_program = added.object && !added.object->file.is_vdso &&
			   (!program_of(own) || program_of(own) == added.object);
	own->has_jit |=
		!added.object && map->length >= JIT_SIZE_MIN && !text_equal(map->path, "[stack]");
	(added.object ? replace_range : add_generated)(own, added);
}

/* start-end rwxp offset major:minor inode path */
static bool parse_line(char *line, struct perf_record *map, bool *executable)
{
	char *at = line;

	map->address = strtoull(at, &at, 16);
	map->length = *at ? strtoull(at + 1, &at, 16) - map->address : 0;
	if (strlen(at) < 6)
		return false;
	*executable = at[3] == 'x';
	map->offset = strtoull(at + 5, &at, 16);
	map->device = strtoull(at, &at, 16) << 32;
	map->device |= *at ? strtoull(at + 1, &at, 16) : 0;
	map->inode = strtoull(at, &at, 10);
	map->path = text_trim(at);
	return true;
}

/*
 * The start of the file whose image the lines are in, and anonymous code seen since its last line.
 */
struct image {
	uint64_t start, inode, next;
	struct mapping copy;
};

/* Anonymous code between two parts of one file, with no gap, was copied from that file. */
static void follow_image(struct mappings **self, struct object_table *objects, struct image *image,
			 const struct perf_record *map, bool executable)
{
	bool adjoins = image->inode && map->address == image->next;

	if (adjoins && map->inode == image->inode && map->offset && image->copy.end) {
		image->copy.object = object_of(objects, map, clock_wall());
		replace_range(unshare_mappings(self), image->copy);
	}
	if (is_file(map) && !map->offset)
		*image = (struct image){ .start = map->address, .inode = map->inode };
	else if (!adjoins || (is_file(map) && map->inode != image->inode))
		*image = (struct image){ 0 };
	if (is_file(map))
		image->copy = (struct mapping){ 0 };
	else if (executable && image->inode)
		image->copy = (struct mapping){ .start = map->address,
						.end = map->address + map->length,
						.offset = map->address - image->start,
						.is_copy = true };
	image->next = map->address + map->length;
}

void mappings_parse(struct mappings **self, struct object_table *objects, pid_t tid, FILE *file)
{
	struct image image = { 0 };
	char line[PATH_MAX + 128];

	while (fgets(line, sizeof(line), file)) {
		struct perf_record map = { .kind = RECORD_MAP, .tid = tid };
		bool executable;

		if (!parse_line(line, &map, &executable))
			continue;
		if (executable)
			mappings_add(self, objects, &map, clock_wall());
		follow_image(self, objects, &image, &map, executable);
	}
}

static FILE *open_maps(pid_t pid, pid_t tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);
	return fopen(path, "re");
}

struct mappings *mappings_read(struct object_table *objects, pid_t pid, pid_t tid)
{
	struct mappings *mappings = mappings_new();
	FILE *file = open_maps(pid, tid);

	if (file) {
		mappings_parse(&mappings, objects, tid, file);
		fclose(file);
	}
	return mappings;
}

struct address_ranges address_ranges_read(pid_t pid, pid_t tid)
{
	struct address_ranges ranges = { 0 };
	FILE *file = open_maps(pid, tid);
	AUTO_FREE char *line = NULL;
	struct perf_record map;
	size_t size = 0;
	bool executable;

	while (file && getline(&line, &size, file) > 0)
		if (parse_line(line, &map, &executable))
			APPEND(ranges.items, ranges.count,
			       (struct address_range){ map.address, map.address + map.length });
	if (file)
		fclose(file);
	return ranges;
}

static bool range_ends_by(const void *range, const void *address)
{
	return ((const struct address_range *)range)->end <= *(const uint64_t *)address;
}

uint64_t address_ranges_room(const struct address_ranges *self, uint64_t address)
{
	size_t at = bisect(self->items, self->count, sizeof(*self->items), &address, range_ends_by);

	return at < self->count && self->items[at].start <= address ? self->items[at].end - address
								    : 0;
}

/* A file in a container is reached through a thread that has it mapped, and that still runs. */
bool mapping_load(const struct mapping *mapping, pid_t tid)
{
	struct file_user *user = &mapping->object->user;
	char path[32], first;

	if (mapping->object->loaded)
		return true;
	snprintf(path, sizeof(path), "/proc/%d/exe", user->tid);
	if (readlink(path, &first, 1) < 0)
		*user = (struct file_user){ tid, mapping->start, mapping->end, user->mapped_ns };
	object_load(mapping->object);
	return mapping->object->loaded;
}

uint64_t mapping_file_address(const struct mapping *mapping, uint64_t address)
{
	const struct elf_file *elf = &mapping->object->elf;
	uint64_t offset = address - mapping->start + mapping->offset;

	/* The offset must not pass for an address when the file has been read after all. */
	if (mapping->object->late_at && !elf->segment_count)
		return UINT64_MAX;
	if (mapping->is_copy && elf->segment_count)
		return offset + elf->segments[0].address - elf->segments[0].offset;
	return elf_file_address(elf, offset);
}
