#include "sources/sampler/line_lookup.h"

#include <errno.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define SWEEP_EVERY 32768 /* new addresses */
#define FILE_MAX (UINT64_C(16) << 20)
#define ALL_FILES_MAX (UINT64_C(128) << 20) /* as they are held, with a pointer for each line */

struct source_file {
	struct object *object;
	char *path;
	struct source_text *text;
	bool is_late;
};

struct sampled_address {
	struct address_key {
		struct stack_frame *function;
		struct object *object;
		uint64_t address;
	} key;
	struct stack_frame *placeholder;
	bool looked_up;
	UT_hash_handle hh;
};

static void forget(struct line_lookup *self, struct sampled_address *at)
{
	HASH_DEL(self->addresses, at); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	object_unref(at->key.object);
	stack_frame_unref(at->placeholder);
	free(at);
}

static void change_object(struct line_lookup *self, struct object *object)
{
	if (object == self->open)
		return;
	if (self->open)
		object_unload_lines(self->open);
	object_unref(self->open);
	self->open = object ? object_ref(object) : NULL;
}

static void forget_files(struct line_lookup *self)
{
	change_object(self, NULL);
	for (size_t i = 0; i < self->file_count; i++) {
		object_unref(self->files[i].object);
		free(self->files[i].path);
		source_text_unref(self->files[i].text);
	}
	free(self->files);
	self->files = NULL;
	self->file_bytes = self->file_count = 0;
}

void line_lookup_free(struct line_lookup *self)
{
	forget_files(self);
	while (self->addresses)
		forget(self, self->addresses); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
}

/* Forgets the addresses that no stack has any more. */
static void sweep(struct line_lookup *self)
{
	struct sampled_address *at, *next;

	HASH_ITER(hh, self->addresses, at, next) {
		if (at->placeholder->references == 1)
			forget(self, at);
	}
	self->kept = HASH_COUNT(self->addresses);
}

struct stack_frame *line_lookup_defer(struct line_lookup *self, struct stack_frame *function,
				      struct object *object, uint64_t address)
{
	struct address_key key = { function, object, address };
	struct sampled_address *at;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->addresses, &key, sizeof(key), at);
	if (at)
		return at->placeholder;
	if (HASH_COUNT(self->addresses) >= self->kept + SWEEP_EVERY)
		sweep(self);
	at = xcalloc(1, sizeof(*at));
	at->key = key;
	at->placeholder = stack_frame_placeholder(function);
	at->placeholder->function = stack_frame_ref(function);
	object_ref(object);
	HASH_ADD(hh, self->addresses, key, sizeof(key), at);
	return at->placeholder;
}

static void look_up(struct line_lookup *self, struct sampled_address *at)
{
	change_object(self, at->key.object);

	struct frame_source source = object_find_line(at->key.object, at->key.address);
	struct stack_frame *frame = stack_frame_at(at->key.function, &source);

	stack_frame_set_meaning(at->placeholder, frame);
	stack_frame_unref(frame);
	at->looked_up = source.file || !at->key.object->late_at;
	frame_source_free(&source);
}

static int read_text(struct line_lookup *self, struct target_file *file, struct source_file *source)
{
	uint64_t size = (uint64_t)file->status.st_size, held = size,
		 room = ALL_FILES_MAX - self->file_bytes;

	if (size > target_file_allowance(file, MIN(FILE_MAX, room)))
		return -EFBIG;

	AUTO_FREE char *bytes = xcalloc((size_t)size + 1, 1);
	int error = target_file_read(file, bytes, (size_t)size, 0);
	bool changed = timespec_ns(file->status.st_mtim) > source->object->version.modified_ns;

	for (size_t i = 0; i < size; i++)
		held += bytes[i] == '\n' || bytes[i] == '\t' ? sizeof(char *) : 0;
	if (error || held > room)
		return error ? error : -EFBIG;
	self->file_bytes += held;
	source->text =
		source_text_new(bytes, (size_t)size, changed ? "changed since the build" : NULL);
	return 0;
}

/* A relative path is of the folder that the program was built in, which is unknown. */
static void read_source(struct line_lookup *self, struct source_file *source)
{
	struct target_rights *rights = source->object->rights_for_names;
	struct target_name name = { .path = source->path };
	struct target_file *file = NULL;
	int error = *name.path == '/' && rights ? target_file_open(rights, &name, &file) : -ENOENT;

	source_text_unref(source->text);
	if (error || (error = read_text(self, file, source)))
		source->text = source_text_new("", 0, target_file_problem(error));
	source->is_late = error == -ETIME;
	target_file_close(file);
}

/* Reads a file that an object names, the first time. */
static struct source_text *find_text(struct line_lookup *self, struct object *object,
				     const char *path)
{
	size_t at = 0;

	while (at < self->file_count &&
	       (self->files[at].object != object || !text_equal(self->files[at].path, path)))
		at++;
	if (at == self->file_count)
		APPEND(self->files, self->file_count,
		       (struct source_file){ .object = object_ref(object), .path = xstrdup(path) });
	if (!self->files[at].text || self->files[at].is_late)
		read_source(self, &self->files[at]);
	return self->files[at].text;
}

static int compare_objects(const struct sampled_address *a, const struct sampled_address *b)
{
	return COMPARE((uintptr_t)a->key.object, (uintptr_t)b->key.object);
}

void line_lookup_resolve(struct line_lookup *self, const char *object)
{
	bool every = text_equal(object, EVERY_OBJECT);

	for (struct sampled_address *at = self->addresses; at; at = at->hh.next) {
		source_text_unref(at->placeholder->meaning->source.text);
		at->placeholder->meaning->source.text = NULL;
	}
	if (!*object) {
		forget_files(self);
		return;
	}
	HASH_SORT(self->addresses, compare_objects);
	for (struct sampled_address *at = self->addresses; at; at = at->hh.next) {
		if (!every && !text_equal(at->key.function->object, object))
			continue;
		if (!at->looked_up)
			look_up(self, at);

		struct frame_source *source = &at->placeholder->meaning->source;

		if (!every && source->file && !source->text)
			source->text =
				source_text_ref(find_text(self, at->key.object, source->file));
	}
}
