#include "pmtop/symbols/debug_file.h"

#include <errno.h>

void object_files_refuse(struct object_files *files, const char *path, int error)
{
	files->is_late |= error == -ETIME;
	refusals_add(files->refusals, files->path, path, target_file_problem(error));
}

/* Code is also run from files that are not ELF, and those have no names to miss. */
bool object_files_copy(struct object_files *files, enum elf_part part, struct elf_copy *copy)
{
	int error = elf_copy_read(copy, &files->source, part);

	if (error && error != -ENOEXEC)
		object_files_refuse(files, files->path, error);
	return !error;
}

#if HAVE_LIBDW

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "symbols/elf_headers.h"

#define CHUNK_SIZE ((size_t)256 << 10)

struct search {
	struct object_files *files;
	enum elf_part part;
	struct elf_copy *copy;
	/* What the file must match. A stale one would give wrong names, which is worse than none.
	 */
	const void *build_id;
	ssize_t build_id_length;
	GElf_Word checksum;

	bool found;
	int error;	     /* of the first file that was refused */
	char path[PATH_MAX]; /* of the one that was found, or else of that */
};

static int match_checksum(const struct search *self, struct target_file *file)
{
	uint64_t size = (uint64_t)file->status.st_size;
	int error = size > target_file_allowance(file, DEBUG_BYTES_MAX) ? -EFBIG : 0;
	AUTO_FREE unsigned char *chunk = xresize(NULL, 1, CHUNK_SIZE);
	uLong sum = 0;

	for (uint64_t at = 0; !error && at < size; at += CHUNK_SIZE) {
		size_t length = (size_t)MIN(size - at, CHUNK_SIZE);

		error = target_file_read(file, chunk, length, at);
		sum = error ? 0 : crc32(sum, chunk, (uInt)length);
	}
	return error ? error : sum == self->checksum ? 0 : -ENOENT;
}

static int match_build_id(const struct search *self, struct target_file *file)
{
	struct elf_copy copy;
	int error = elf_copy_read(&copy, &(struct elf_source){ .file = file }, PART_IDENTITY);
	Elf *elf = error ? NULL : elf_begin(copy.fd, ELF_C_READ_MMAP, NULL);
	const void *id;
	bool same = elf && dwelf_elf_gnu_build_id(elf, &id) == self->build_id_length &&
		    memcmp(id, self->build_id, (size_t)self->build_id_length) == 0;

	elf_end(elf);
	elf_copy_free(&copy);
	return error ? error : same ? 0 : -ENOENT;
}

static void try_path(struct search *self, struct target_rights *rights, const char *path)
{
	struct target_file *file;

	if (self->found)
		return;

	int error = target_file_open(rights, &(struct target_name){ .path = path }, &file);

	if (!error)
		error = (self->build_id_length > 0 ? match_build_id : match_checksum)(self, file);
	if (!error)
		error = elf_copy_read(self->copy, &(struct elf_source){ .file = file }, self->part);
	target_file_close(file);
	self->found = !error;
	if (error)
		elf_copy_free(self->copy);
	if (self->found || (!self->error && !target_file_is_absent(error) && error != -ENOEXEC)) {
		self->error = error;
		text_copy(self->path, sizeof(self->path), path);
	}
}

/* A build id can name only a file that the machine's owner has put there for that purpose. */
static void try_build_id(struct search *self)
{
	char id[BUILD_ID_TEXT], path[256];

	if (!elf_headers_print_id(id, self->build_id, self->build_id_length))
		return;
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);

	struct target_rights *here = target_rights_in_own_root(self->files->rights);

	try_path(self, self->files->rights, path);
	if (here != self->files->rights)
		try_path(self, here, path);
	target_rights_unref(here);
}

/*
 * The cache has each file as BUILD-ID/debuginfo, so dwz's is near the object's. The cache is of
 * pmtop's user, and not of the target's.
 */
static void try_fetched(struct search *self)
{
	char id[BUILD_ID_TEXT], path[PATH_MAX];
	bool has_root;

	if (!self->files->fetched ||
	    !elf_headers_print_id(id, self->build_id, self->build_id_length))
		return;
	text_copy(path, sizeof(path), self->files->fetched);
	for (int i = 0; i < 2 && strrchr(path, '/'); i++)
		*strrchr(path, '/') = '\0';
	text_append(path, sizeof(path), "/%s/debuginfo", id);

	struct target_rights *own = target_rights_read(getpid(), &has_root);

	try_path(self, own, path);
	target_rights_unref(own);
}

/* Tries `name` in the folder of the file `beside`, with something before or after that folder. */
static void try_near(struct search *self, const char *above, const char *beside, const char *below,
		     const char *name)
{
	const char *slash = strrchr(beside, '/');
	AUTO_FREE char *path = xasprintf("%s%.*s%s/%s", above, slash ? (int)(slash - beside) : 0,
					 beside, below, name);

	try_path(self, self->files->rights, path);
}

static bool finish(const struct search *self)
{
	if (self->error)
		object_files_refuse(self->files, self->path, self->error);
	return self->found;
}

bool debug_file_copy(struct object_files *files, const struct elf_copy *object, enum elf_part part,
		     struct elf_copy *copy)
{
	struct search search = { .files = files, .part = part, .copy = copy };
	Elf *elf = files->rights ? elf_begin(object->fd, ELF_C_READ_MMAP, NULL) : NULL;

	*copy = (struct elf_copy){ .fd = -1 };
	if (!elf)
		return false;

	const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum),
		   *path = target_rights_path_in_root(files->rights, files->path);

	search.build_id_length = dwelf_elf_gnu_build_id(elf, &search.build_id);
	try_fetched(&search);

	bool is_fetched = search.found;

	try_build_id(&search);
	if (link && *link) {
		try_near(&search, "", path, "", link);
		try_near(&search, "", path, "/.debug", link);
		try_near(&search, "/usr/lib/debug", path, "", link);
	}
	elf_end(elf);
	text_copy(files->debug_path, sizeof(files->debug_path),
		  search.found && !is_fetched ? search.path : "");
	return finish(&search);
}

/* The link is a path, which may be relative to the file that has it, and then a build id. */
bool debug_file_copy_alt(struct object_files *files, const struct elf_bytes *link,
			 struct elf_copy *copy)
{
	struct search search = { .files = files, .part = PART_LINES, .copy = copy };
	size_t length = link->data ? strlen(link->data) + 1 : 0;

	*copy = (struct elf_copy){ .fd = -1 };
	if (!files->rights || !length || length >= link->size)
		return false;
	search.build_id = link->data + length;
	search.build_id_length = (ssize_t)(link->size - length);
	try_fetched(&search);
	try_build_id(&search);
	if (*link->data == '/')
		try_path(&search, files->rights, link->data);
	else
		try_near(&search, "",
			 *files->debug_path
				 ? files->debug_path
				 : target_rights_path_in_root(files->rights, files->path),
			 "", link->data);
	return finish(&search);
}

#endif
