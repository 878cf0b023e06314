#include "pmtop/profile/debug_file.h"

#include <fcntl.h>
#include <sys/stat.h>

int open_regular_file(const char *path)
{
	struct stat status;

	/* The target chooses the path, and merely opening a device can have side effects. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

#if HAVE_LIBDW

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* What a debug file must match. */
struct wanted {
	const char *root;
	const void *build_id;
	ssize_t build_id_length;
	GElf_Word checksum;
};

static uint32_t checksum_of(int fd)
{
	unsigned char bytes[16384];
	uLong sum = 0;
	off_t at = 0;

	for (ssize_t got; (got = pread(fd, bytes, sizeof(bytes), at)) > 0; at += got)
		sum = crc32(sum, bytes, (uInt)got);
	return (uint32_t)sum;
}

/* A stale debug file would give wrong names, which is worse than none. */
static bool matches(int fd, const struct wanted *wanted)
{
	if (wanted->build_id_length <= 0)
		return checksum_of(fd) == wanted->checksum;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	bool same = elf && dwelf_elf_gnu_build_id(elf, &id) == wanted->build_id_length &&
		    memcmp(id, wanted->build_id, (size_t)wanted->build_id_length) == 0;

	elf_end(elf);
	return same;
}

static int try_path(const struct wanted *wanted, const char *above, const char *folder,
		    const char *below, const char *name)
{
	const char *roots[] = { wanted->root, "" };

	for (size_t i = 0; name && *name && i < ARRAY_SIZE(roots); i++) {
		char *path = xasprintf("%s%s%s%s/%s", roots[i], above, folder, below, name);
		int fd = open_regular_file(path);

		free(path);
		if (fd >= 0 && matches(fd, wanted))
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}

static int search(const struct wanted *wanted, const char *path, const char *link)
{
	char folder[PATH_MAX], by_id[256] = "";

	for (ssize_t i = 0; i < wanted->build_id_length; i++)
		text_append(by_id, sizeof(by_id), "%02x%s",
			    ((const unsigned char *)wanted->build_id)[i],
			    i + 1 == wanted->build_id_length ? ".debug"
			    : i				     ? ""
							     : "/");
	text_copy(folder, sizeof(folder), path);
	if (strrchr(folder, '/'))
		*strrchr(folder, '/') = '\0';

	int fd = try_path(wanted, "/usr/lib/debug/.build-id", "", "", by_id);

	fd = fd >= 0 ? fd : try_path(wanted, "", folder, "", link);
	fd = fd >= 0 ? fd : try_path(wanted, "", folder, "/.debug", link);
	return fd >= 0 ? fd : try_path(wanted, "/usr/lib/debug", folder, "", link);
}

int debug_file_open(int fd, const char *root, const char *path)
{
	struct wanted wanted = { .root = root };

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (!elf)
		return -1;
	wanted.build_id_length = dwelf_elf_gnu_build_id(elf, &wanted.build_id);

	int found = search(&wanted, path, dwelf_elf_gnu_debuglink(elf, &wanted.checksum));

	elf_end(elf);
	return found;
}

#else

int debug_file_open(UNUSED int fd, UNUSED const char *root, UNUSED const char *path)
{
	return -1;
}

#endif
