#include "pmtop/symbols/mapped_file.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <zlib.h>

#include "pmtop/linux/clock.h"

bool file_version_equal(const struct file_version *a, const struct file_version *b)
{
	return a->size == b->size && a->modified_ns == b->modified_ns && a->checksum == b->checksum;
}

struct file_version file_version_of(const struct target_file *file)
{
	return (struct file_version){ (uint64_t)file->status.st_size,
				      timespec_ns(file->status.st_mtim),
				      (uint32_t)crc32(0, file->head, (uInt)file->head_size),
				      file->head_size >= SELFMAG &&
					      memcmp(file->head, ELFMAG, SELFMAG) == 0 };
}

enum way {
	BY_MAPPING,
	BY_EXECUTABLE,
	BY_ROOT,
	BY_OWN_ROOT, /* for a process that has changed its root since; the inode must still match */
	WAY_COUNT
};

struct search {
	const struct mapped_file *file;
	const struct file_user *user;
	struct target_rights *rights;
	const struct file_version *version; /* NULL if it is not known yet */
	enum way way;
};

/*
 * A file that has been written to since is not what ran. cp -p hides that in the time of the last
 * write, but not in the time of the last change. chmod and mv set that time too, so it is left out
 * for a file that is still mapped, whose process would not have survived the writing.
 */
static bool is_what_ran(const struct search *self, const struct target_file *opened)
{
	struct file_version version = file_version_of(opened);
	uint64_t changed_ns =
		timespec_ns(self->way < BY_ROOT ? opened->status.st_mtim : opened->status.st_ctim);

	if (self->version)
		return file_version_equal(&version, self->version);
	/* A time in the future is from another clock, and tells nothing. */
	return changed_ns <= self->user->mapped_ns || changed_ns > clock_wall();
}

static int open_by_way(const struct search *self, struct target_file **opened)
{
	const struct file_user *user = self->user;
	char link[96];
	struct target_name name = { .path = self->way < BY_ROOT ? link : self->file->path,
				    .is_proc_link = self->way < BY_ROOT,
				    .inode = self->file->inode };
	struct target_rights *rights = self->way == BY_OWN_ROOT
					       ? target_rights_in_own_root(self->rights)
					       : target_rights_ref(self->rights);

	if (self->way == BY_MAPPING)
		snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, user->tid,
			 user->start, user->end);
	else
		snprintf(link, sizeof(link), "/proc/%d/exe", user->tid);

	int error = self->way == BY_OWN_ROOT && rights == self->rights
			    ? -ENOENT
			    : target_file_open(rights, &name, opened);

	target_rights_unref(rights);
	if (error || is_what_ran(self, *opened))
		return error;
	target_file_close(*opened);
	*opened = NULL;
	return -ESTALE;
}

/* The executable may be another file, so its errors tell least. */
int mapped_file_open(const struct mapped_file *file, const struct file_user *user,
		     struct target_rights *rights, const struct file_version *version,
		     struct target_file **opened, bool *still_mapped)
{
	struct search search = { .file = file, .user = user, .rights = rights, .version = version };
	int reason = -ENOENT, of_executable = -ENOENT;

	for (; search.way < WAY_COUNT; search.way++) {
		int error = open_by_way(&search, opened);

		*still_mapped = search.way < BY_ROOT;
		if (!error)
			return 0;
		if (search.way == BY_EXECUTABLE)
			of_executable = error;
		else if (target_file_is_absent(reason))
			reason = error;
	}
	return target_file_is_absent(reason) ? of_executable : reason;
}

struct elf_source mapped_file_vdso(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);

	return (struct elf_source){
		.image = image,
		.size = image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0,
		.allowance = CODE_BYTES_MAX
	};
}
