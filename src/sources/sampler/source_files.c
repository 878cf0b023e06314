#include "sources/sampler/source_files.h"

#include <errno.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define FILE_MAX (UINT64_C(16) << 20)
#define ALL_FILES_MAX (UINT64_C(128) << 20) /* as they are held, with a pointer for each line */

struct source_file {
	struct object *object;
	char *path;
	struct source_text *text;
	bool is_late;
};

static int read_text(struct source_files *self, struct target_file *file,
		     struct source_file *source)
{
	uint64_t size = (uint64_t)file->status.st_size, held = size,
		 room = ALL_FILES_MAX - self->bytes;

	if (size > target_file_allowance(file, MIN(FILE_MAX, room)))
		return -EFBIG;

	AUTO_FREE char *bytes = xcalloc((size_t)size + 1, 1);
	int error = target_file_read(file, bytes, (size_t)size, 0);
	bool changed = timespec_ns(file->status.st_mtim) > source->object->version.modified_ns;

	for (size_t i = 0; i < size; i++)
		held += bytes[i] == '\n' || bytes[i] == '\t' ? sizeof(char *) : 0;
	if (error || held > room)
		return error ? error : -EFBIG;
	self->bytes += held;
	source->text =
		source_text_new(bytes, (size_t)size, changed ? "changed since the build" : NULL);
	return 0;
}

/* A relative path is of the folder that the program was built in, which is unknown. */
static void read_source(struct source_files *self, struct source_file *source)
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

struct source_text *source_files_find(struct source_files *self, struct object *object,
				      const char *path)
{
	size_t at = 0;

	while (at < self->count &&
	       (self->items[at].object != object || !text_equal(self->items[at].path, path)))
		at++;
	if (at == self->count)
		APPEND(self->items, self->count,
		       (struct source_file){ .object = object_ref(object), .path = xstrdup(path) });
	if (!self->items[at].text || self->items[at].is_late)
		read_source(self, &self->items[at]);
	return self->items[at].text;
}

void source_files_clear(struct source_files *self)
{
	for (size_t i = 0; i < self->count; i++) {
		object_unref(self->items[i].object);
		free(self->items[i].path);
		source_text_unref(self->items[i].text);
	}
	free(self->items);
	*self = (struct source_files){ 0 };
}
