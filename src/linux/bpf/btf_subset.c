#include "linux/bpf/btf_subset.h"

#if HAVE_BPF

#include <bpf/btf.h>
#include <limits.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"

struct subset {
	FILE *file;
	struct btf_header header;
	char *name; /* the last that was read */
	size_t name_room;
	uint32_t *root_names; /* the offsets of the wanted names among the kernel's strings */
	size_t root_name_count;
	uint32_t *offsets; /* of each of the kernel's types, by its id less 1 */
	size_t type_count;
	uint32_t *chosen; /* the kernel's ids. The place here, plus 1, is the new id */
	size_t chosen_count;
	FILE *types, *strings; /* being written */
};

/* The bytes that follow a type's header, or -1 for an unknown kind. */
static long tail_size(const struct btf_type *type)
{
	static const struct {
		unsigned char once, each;
	} sizes[] = {
		[BTF_KIND_INT] = { 4, 0 },	[BTF_KIND_ARRAY] = { 12, 0 },
		[BTF_KIND_STRUCT] = { 0, 12 },	[BTF_KIND_UNION] = { 0, 12 },
		[BTF_KIND_ENUM] = { 0, 8 },	[BTF_KIND_FUNC_PROTO] = { 0, 8 },
		[BTF_KIND_VAR] = { 4, 0 },	[BTF_KIND_DATASEC] = { 0, 12 },
		[BTF_KIND_DECL_TAG] = { 4, 0 }, [BTF_KIND_ENUM64] = { 0, 12 },
	};
	size_t kind = btf_kind(type);

	return kind < ARRAY_SIZE(sizes) ? sizes[kind].once + (long)sizes[kind].each * btf_vlen(type)
					: -1;
}

static bool can_be_root(const struct btf_type *type)
{
	return type->name_off && (btf_is_struct(type) || btf_is_enum(type));
}

static bool seek(const struct subset *self, uint32_t section, uint32_t offset)
{
	return fseek(self->file, (long)self->header.hdr_len + section + offset, SEEK_SET) == 0;
}

/* Returns its length with the final 0, or 0 at the end of the file. */
static uint32_t read_name(struct subset *self)
{
	ssize_t length = getdelim(&self->name, &self->name_room, '\0', self->file);

	return length > 0 && !self->name[length - 1] ? (uint32_t)length : 0;
}

/* The parentheses avoid glibc's macro, which gives warnings. */
static bool read_bytes(const struct subset *self, void *out, size_t bytes)
{
	return (fread_unlocked)(out, bytes, 1, self->file) == 1;
}

/* fseek() would make a system call each time. */
static bool skip(const struct subset *self, size_t bytes)
{
	char scrap[256];

	for (size_t part; (part = MIN(bytes, sizeof(scrap))); bytes -= part)
		if (!read_bytes(self, scrap, part))
			return false;
	return true;
}

/* As in libbpf, a suffix after three underscores is no part of a wanted name. */
static size_t length_of_wanted(const char *name)
{
	const char *suffix = strstr(name, "___");

	return suffix ? (size_t)(suffix - name) : strlen(name);
}

static bool find_root_names(struct subset *self, const struct btf *wanted)
{
	AUTO_FREE struct wanted_name {
		const char *text;
		size_t length;
	} *names = NULL;
	bool has_initial[UCHAR_MAX + 1] = { false };
	size_t count = 0;
	uint32_t at = 0;

	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++) {
		const struct btf_type *type = btf__type_by_id(wanted, id);
		const char *name = btf__name_by_offset(wanted, type->name_off);

		if (!can_be_root(type))
			continue;
		APPEND(names, count, (struct wanted_name){ name, length_of_wanted(name) });
		has_initial[(unsigned char)*name] = true;
	}
	for (uint32_t length = seek(self, self->header.str_off, 0);
	     length && at < self->header.str_len && (length = read_name(self)); at += length)
		for (size_t i = 0; has_initial[(unsigned char)*self->name] && i < count; i++)
			if (names[i].length + 1 == length &&
			    memcmp(names[i].text, self->name, names[i].length) == 0)
				APPEND(self->root_names, self->root_name_count, at);
	return at == self->header.str_len;
}

/* Returns the type's id in the subset. */
static uint32_t choose(struct subset *self, uint32_t id)
{
	uint32_t place = 0;

	while (place < self->chosen_count && self->chosen[place] != id)
		place++;
	if (id && place == self->chosen_count)
		APPEND(self->chosen, self->chosen_count, id);
	return id ? place + 1 : 0;
}

static bool find_roots(struct subset *self)
{
	struct btf_type type;

	if (!seek(self, self->header.type_off, 0))
		return false;
	for (uint32_t at = 0; at < self->header.type_len;) {
		if (!read_bytes(self, &type, sizeof(type)) || tail_size(&type) < 0 ||
		    !skip(self, (size_t)tail_size(&type)))
			return false;
		APPEND(self->offsets, self->type_count, at);
		for (size_t i = 0; can_be_root(&type) && i < self->root_name_count; i++)
			if (type.name_off == self->root_names[i])
				choose(self, (uint32_t)self->type_count);
		at += (uint32_t)(sizeof(type) + (size_t)tail_size(&type));
	}
	return true;
}

/* Replaces the offset of one of the kernel's strings with that of a copy. */
static bool copy_name(struct subset *self, uint32_t *offset)
{
	if (!*offset)
		return true;
	if (!seek(self, self->header.str_off, *offset) || !read_name(self))
		return false;
	*offset = (uint32_t)ftell(self->strings);
	return fwrite(self->name, strlen(self->name) + 1, 1, self->strings) == 1;
}

static bool rewrite(struct subset *self, struct btf_type *type)
{
	bool good = copy_name(self, &type->name_off);

	if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = choose(self, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = choose(self, btf_array(type)->type);
		btf_array(type)->index_type = choose(self, btf_array(type)->index_type);
	}
	for (size_t i = 0; good && i < btf_vlen(type); i++) {
		if (btf_is_composite(type))
			btf_members(type)[i].type = choose(self, btf_members(type)[i].type);
		good = copy_name(self, btf_is_composite(type) ? &btf_members(type)[i].name_off
				       : btf_is_enum(type)    ? &btf_enum(type)[i].name_off
							      : &btf_enum64(type)[i].name_off);
	}
	return good;
}

static bool copy_type(struct subset *self, uint32_t id)
{
	struct btf_type head;

	if (id > self->type_count || !seek(self, self->header.type_off, self->offsets[id - 1]) ||
	    fread(&head, sizeof(head), 1, self->file) != 1)
		return false;

	size_t tail = (size_t)tail_size(&head);
	AUTO_FREE struct btf_type *type = xresize(NULL, sizeof(head) + tail, 1);

	*type = head;
	return fread(type + 1, 1, tail, self->file) == tail && rewrite(self, type) &&
	       fwrite(type, sizeof(head) + tail, 1, self->types) == 1;
}

bool btf_subset_write(const char *path, const struct btf *wanted, int fd)
{
	AUTO_FREE char *types = NULL, *strings = NULL;
	size_t type_bytes, string_bytes;
	struct subset self = { .file = fopen(path, "re"),
			       .types = xmemstream(&types, &type_bytes),
			       .strings = xmemstream(&strings, &string_bytes) };
	bool good = self.file && fread(&self.header, sizeof(self.header), 1, self.file) == 1 &&
		    self.header.magic == BTF_MAGIC && find_root_names(&self, wanted) &&
		    find_roots(&self);

	fputc('\0', self.strings);
	/* Copying a type chooses those that it contains. */
	for (size_t i = 0; good && i < self.chosen_count; i++)
		good = copy_type(&self, self.chosen[i]);
	fclose(self.types);
	fclose(self.strings);

	struct btf_header header = { .magic = BTF_MAGIC,
				     .version = BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = (uint32_t)type_bytes,
				     .str_off = (uint32_t)type_bytes,
				     .str_len = (uint32_t)string_bytes };

	good = good && !files_write(fd, &header, sizeof(header)) &&
	       !files_write(fd, types, type_bytes) && !files_write(fd, strings, string_bytes);
	if (self.file)
		fclose(self.file);
	free(self.name);
	free(self.root_names);
	free(self.offsets);
	free(self.chosen);
	return good;
}

#endif
