#include "pmtop/profile/mapped_file.h"

#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "pmtop/base/files.h"
#include "pmtop/profile/debug_file.h"
#include "pmtop/sys/clock.h"

/* Maps the file into pmtop, to see the inode that the kernel gives such a mapping. */
static uint64_t inode_when_mapped(int fd)
{
	void *map = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	FILE *maps = map == MAP_FAILED ? NULL : fopen("/proc/self/maps", "re");
	char *line = NULL;
	uint64_t inode = 0;
	size_t size = 0;

	/* start-end rwxp offset major:minor inode path */
	while (maps && !inode && getline(&line, &size, maps) > 0)
		if (strtoull(line, NULL, 16) == (uintptr_t)map && strchr(line, ':'))
			inode = strtoull(strchrnul(strchr(line, ':'), ' '), NULL, 10);
	if (maps)
		fclose(maps);
	if (map != MAP_FAILED)
		munmap(map, 1);
	free(line);
	return inode;
}

bool file_version_equal(const struct file_version *a, const struct file_version *b)
{
	return a->size == b->size && a->modified_ns == b->modified_ns && a->checksum == b->checksum;
}

static struct file_version version_of(int fd, const struct stat *status)
{
	unsigned char page[4096];
	ssize_t got = pread(fd, page, sizeof(page), 0);

	return (struct file_version){ (uint64_t)status->st_size, timespec_ns(status->st_mtim),
				      (uint32_t)crc32(0, page, (uInt)MAX(got, 0)),
				      got >= SELFMAG && memcmp(page, ELFMAG, SELFMAG) == 0 };
}

bool file_has_version(int fd, const struct file_version *version)
{
	struct stat status;

	if (fstat(fd, &status))
		return false;

	struct file_version now = version_of(fd, &status);

	return file_version_equal(&now, version);
}

/*
 * A file that has been written to since is not what ran. cp -p hides that in the time of the last
 * write, but not in the time of the last change. chmod and mv set that time too, so it is left out
 * for a file that is still mapped, whose process would not have survived the writing.
 */
static bool is_the_file(int fd, const struct mapped_file *file, const struct file_user *user,
			bool still_mapped, struct file_version *version)
{
	struct stat status;

	if (fstat(fd, &status) ||
	    (status.st_ino != file->inode && inode_when_mapped(fd) != file->inode))
		return false;
	*version = version_of(fd, &status);

	uint64_t changed_ns = timespec_ns(still_mapped ? status.st_mtim : status.st_ctim);

	/* A time in the future is from another clock, and tells nothing. */
	return changed_ns <= user->mapped_ns || changed_ns > clock_wall();
}

enum way {
	BY_MAPPING,
	BY_EXECUTABLE,
	BY_ROOT,
	BY_PATH,
	WAY_COUNT
};

static int open_by(enum way way, const struct mapped_file *file, const struct file_user *user)
{
	char path[PATH_MAX + 64];

	if (way == BY_MAPPING)
		snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, user->tid,
			 user->start, user->end);
	else if (way == BY_EXECUTABLE)
		snprintf(path, sizeof(path), "/proc/%d/exe", user->tid);
	else
		snprintf(path, sizeof(path), "/proc/%d/root%s", user->tid, file->path);
	return open_regular_file(way == BY_PATH ? file->path : path);
}

int mapped_file_open(const struct mapped_file *file, const struct file_user *user,
		     struct file_version *version)
{
	for (enum way way = 0; way < WAY_COUNT; way++) {
		int fd = open_by(way, file, user);

		if (fd >= 0 &&
		    is_the_file(fd, file, user, way == BY_MAPPING || way == BY_EXECUTABLE, version))
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}

int mapped_file_reopen(const struct mapped_file *file, const struct file_user *user,
		       const struct file_version *version)
{
	for (enum way way = 0; version->size && way < WAY_COUNT; way++) {
		int fd = open_by(way, file, user);

		if (fd >= 0 && file_has_version(fd, version))
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}

int mapped_file_open_vdso(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0)
		files_write(fd, image,
			    image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
	return fd;
}
