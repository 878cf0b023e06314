#include "pmtop/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"

int files_load(const char *path, size_t limit, char **text, size_t *length)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t got = 0;

	*text = NULL;
	*length = 0;
	if (fd < 0)
		return -errno;
	*text = xcalloc(limit + 2, 1);
	while (*length <= limit && (got = read(fd, *text + *length, limit + 1 - *length)) > 0)
		*length += (size_t)got;

	int result = got < 0 ? -errno : 0;

	close(fd);
	return result;
}

int files_write(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write(fd, (const char *)bytes + done, length - done);

		if (written < 0)
			return -errno;
		done += (size_t)written;
	}
	return 0;
}

static int write_contents(int fd, const struct stat *old, const char *text, size_t length,
			  bool durable)
{
	/* Only root may change a file's owner. For anyone else, the new file stays their own. */
	if (old && fchown(fd, old->st_uid, old->st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	if (old && fchmod(fd, old->st_mode & 0777))
		return -errno;

	int result = files_write(fd, text, length);

	return !result && durable && fsync(fd) ? -errno : result;
}

/*
 * Writes a temporary file beside `name`, which is relative to `folder`, and renames it to `name`.
 */
static int replace_at(int folder, const char *name, const struct stat *old, const char *text,
		      size_t length, mode_t mode, bool durable)
{
	unsigned salt = 0;

	if (getrandom(&salt, sizeof(salt), GRND_NONBLOCK) < 0)
		salt = (unsigned)getpid();

	char *temporary = xasprintf("%s.%08x.tmp", name, salt);
	int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			old ? 0600 : mode);
	int result = fd < 0 ? -errno : write_contents(fd, old, text, length, durable);

	if (fd >= 0 && close(fd) && !result)
		result = -errno;
	if (!result && renameat(folder, temporary, folder, name))
		result = -errno;
	if (result && fd >= 0)
		unlinkat(folder, temporary, 0);
	free(temporary);
	return result;
}

/*
 * Opens the folder of the file that a link points to, and gives the file's name in that folder.
 * realpath() reads links itself, without the kernel's checks, and a link can be changed at any
 * time. So its result is accepted only if it is `target`, the file that the kernel reached.
 */
static int open_target_folder(const char *link, const struct stat *target, char **name)
{
	char *resolved = realpath(link, NULL);
	struct stat found;

	if (!resolved)
		return -errno;

	char *base = strrchr(resolved, '/') + 1;

	*name = xstrdup(base);
	*base = '\0';

	int folder = open(resolved, O_PATH | O_DIRECTORY | O_CLOEXEC), cause = errno;

	free(resolved);
	if (folder < 0)
		return -cause;
	if (!fstatat(folder, *name, &found, AT_SYMLINK_NOFOLLOW) &&
	    found.st_dev == target->st_dev && found.st_ino == target->st_ino)
		return folder;
	close(folder);
	return -ESTALE;
}

static int replace_open_file(const char *path, int fd, const char *text, size_t length,
			     bool durable)
{
	struct stat old, link;

	if (fstat(fd, &old) || lstat(path, &link))
		return -errno;
	/* Renaming over a device or a pipe would destroy it. */
	if (!S_ISREG(old.st_mode))
		return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;
	if (!S_ISLNK(link.st_mode))
		return replace_at(AT_FDCWD, path, &old, text, length, 0, durable);

	char *name = NULL;
	int folder = open_target_folder(path, &old, &name);
	int result = folder < 0 ? folder : replace_at(folder, name, &old, text, length, 0, durable);

	if (folder >= 0)
		close(folder);
	free(name);
	return result;
}

int files_replace(const char *path, const char *text, size_t length, mode_t mode, bool durable)
{
	/* The kernel follows the links, so fs.protected_symlinks and nosymfollow apply. */
	int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT
			       ? replace_at(AT_FDCWD, path, NULL, text, length, mode, durable)
			       : -errno;

	int result = replace_open_file(path, fd, text, length, durable);

	close(fd);
	return result;
}

void files_make_parents(const char *path)
{
	char *copy = xstrdup(path);

	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(copy, 0700);
		*slash = '/';
	}
	free(copy);
}
