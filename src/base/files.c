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

static int fill(int fd, const struct stat *old, const char *text, size_t length, bool durable)
{
	/* Only root may give a file away; anyone else's copy is simply their own. */
	if (old && fchown(fd, old->st_uid, old->st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	if (old && fchmod(fd, old->st_mode & 0777))
		return -errno;

	int result = files_write(fd, text, length);

	return !result && durable && fsync(fd) ? -errno : result;
}

int files_replace(const char *path, const char *text, size_t length, mode_t mode, bool durable)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;
	unsigned salt = 0;

	/* Renaming over a device or a pipe would destroy it. */
	if (exists && !S_ISREG(old.st_mode))
		return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;
	if (getrandom(&salt, sizeof(salt), GRND_NONBLOCK) < 0)
		salt = (unsigned)getpid();

	char *resolved = realpath(path, NULL);
	const char *target = resolved ? resolved : path;
	char *draft = xasprintf("%s.%08x.tmp", target, salt);
	int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : mode);
	int result = fd < 0 ? -errno : fill(fd, exists ? &old : NULL, text, length, durable);

	if (fd >= 0 && close(fd) && !result)
		result = -errno;
	if (!result && rename(draft, target))
		result = -errno;
	if (result && fd >= 0)
		unlink(draft);
	free(draft);
	free(resolved);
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
