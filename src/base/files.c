#include "pmtop/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

int files_load(const char *path, size_t limit, char **text, size_t *length)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t got = 0;

	*text = NULL;
	*length = 0;
	if (fd < 0)
		return -errno;
	*text = xcalloc(limit + 2, 1);
	while (*length <= limit && (got = read(fd, *text + *length, limit + 1 - *length)) > 0)
		*length += (size_t)got;
	return got < 0 ? -errno : 0;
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

static int write_at(int fd, size_t offset, const char *text, size_t length)
{
	return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? -errno : files_write(fd, text, length);
}

/*
 * Unlike a rename, this keeps the file's owner, links and readers, and needs no right to its
 * folder. The part past the old end goes first, as only that needs more room.
 */
int files_overwrite(int fd, const char *text, size_t length)
{
	struct rlimit limit;
	struct stat old;

	if (fstat(fd, &old) || getrlimit(RLIMIT_FSIZE, &limit))
		return -errno;
	if (length > limit.rlim_cur)
		return -EFBIG;

	size_t head = MIN((size_t)old.st_size, length);
	int result = write_at(fd, head, text + head, length - head);

	if (!result)
		result = write_at(fd, 0, text, head);
	if (ftruncate(fd, result ? old.st_size : (off_t)length) && !result)
		result = -errno;
	return !result && lseek(fd, 0, SEEK_END) < 0 ? -errno : result;
}

static int write_contents(int fd, const struct stat *old, const char *text, size_t length,
			  bool durable)
{
	/* The group is kept where the user is in it, or is root. */
	if (old && fchown(fd, (uid_t)-1, old->st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	if (old && fchmod(fd, old->st_mode & 0777))
		return -errno;

	int result = files_write(fd, text, length);

	return !result && durable && fsync(fd) ? -errno : result;
}

/* Writes a temporary file beside the old one, which may be NULL, and renames it. */
static int replace(const struct safe_path *path, const struct stat *old, const char *text,
		   size_t length, mode_t mode, bool durable)
{
	unsigned salt = 0;

	if (getrandom(&salt, sizeof(salt), GRND_NONBLOCK) < 0)
		salt = (unsigned)getpid();

	AUTO_FREE char *temporary = xasprintf("%s.%08x.tmp", path->name, salt);
	int fd = openat(path->folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			old ? 0600 : mode);
	int result = fd < 0 ? -errno : write_contents(fd, old, text, length, durable);

	if (fd >= 0 && close(fd) && !result)
		result = -errno;
	if (!result && renameat(path->folder, temporary, path->folder, path->name))
		result = -errno;
	if (result && fd >= 0)
		unlinkat(path->folder, temporary, 0);
	return result;
}

int files_replace(const struct safe_path *path, const char *text, size_t length, mode_t mode,
		  bool durable)
{
	struct stat old;
	int result = safe_path_stat(path, &old);

	if (result)
		return result == -ENOENT ? replace(path, NULL, text, length, mode, durable)
					 : result;
	/* Renaming over a device or a pipe would destroy it. */
	if (!S_ISREG(old.st_mode) || path->is_descriptor)
		return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;
	if (safe_path_is_recording(path, path->name))
		return -PATH_IS_RECORDING;
	return replace(path, &old, text, length, mode, durable);
}

bool files_are_same(const char *a, const char *b)
{
	struct stat x, y;

	return a && b &&
	       (text_equal(a, b) ||
		(!stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino));
}
