#include "sources/sampler/source_files.h"

#include <errno.h>
#include <stdlib.h>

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

static int load(struct source_files *files, const struct target_file *opened,
		struct source_file *source, char *bytes)
{
	size_t size = (size_t)opened->status.st_size;
	uint64_t held = size;

	for (size_t i = 0; i < size; i++)
		held += bytes[i] == '\n' || bytes[i] == '\t' ? sizeof(char *) : 0;
	if (held > ALL_FILES_MAX - files->bytes)
		return -EFBIG;
	files->bytes += held;
	source->text = source_text_new(bytes, size,
				       timespec_ns(opened->status.st_mtim) >
						       source->object->version.modified_ns
					       ? "changed since the build"
					       : NULL);
	return 0;
}

/* A relative path is of the folder that the program was built in, which is unknown. */
static void read_source(struct source_files *files, struct source_file *source)
{
	struct target_rights *rights = source->object->rights_for_names;
	struct target_file *file = NULL;
	int error = *source->path == '/' && rights
			    ? target_file_open(rights,
					       &(struct target_name){ .path = source->path }, &file)
			    : -ENOENT;
	uint64_t size = error ? 0 : (uint64_t)file->status.st_size;

	if (!error &&
	    size > target_file_allowance(file, MIN(FILE_MAX, ALL_FILES_MAX - files->bytes)))
		error = -EFBIG;

	char *bytes = xcalloc(error ? 1 : (size_t)size + 1, 1);

	error = error ? error : target_file_read(file, bytes, (size_t)size, 0);
	source_text_unref(source->text);
	error = error ? error : load(files, file, source, bytes);
	if (error)
		source->text = source_text_new("", 0, target_file_problem(error));
	source->is_late = error == -ETIME;
	free(bytes);
	target_file_close(file);
}

struct source_text *source_files_find(struct source_files *files, struct object *object,
				      const char *path)
{
	size_t at = 0;

	while (at < files->count &&
	       (files->items[at].object != object || !text_equal(files->items[at].path, path)))
		at++;
	if (at == files->count)
		APPEND(files->items, files->count,
		       (struct source_file){ .object = object_ref(object), .path = xstrdup(path) });
	if (!files->items[at].text || files->items[at].is_late)
		read_source(files, &files->items[at]);
	return files->items[at].text;
}

void source_files_clear(struct source_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		object_unref(files->items[i].object);
		free(files->items[i].path);
		source_text_unref(files->items[i].text);
	}
	free(files->items);
	*files = (struct source_files){ 0 };
}
