#include "pmtop/base/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define LINKS_MAX 40 /* as in the kernel */
#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

/* In a user namespace, the machine's own files have an owner other than root. */
static bool is_foreign(const struct stat *status)
{
	struct stat top;

	return geteuid() == 0 && status->st_uid != 0 &&
	       (stat("/", &top) || status->st_uid != top.st_uid);
}

static bool folder_is_foreign(const struct safe_path *self)
{
	struct stat status;

	return fstat(self->folder, &status) || is_foreign(&status);
}

/* Takes over the descriptor, which is -1 after a failed open. */
static int enter(struct safe_path *self, int folder)
{
	if (folder < 0)
		return -errno;
	safe_path_close(self);
	self->folder = folder;
	return 0;
}

/* Puts the target of the link `fd` in front of the rest of the path. */
static int follow(struct safe_path *self, int fd, char **rest)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(fd, "", target, sizeof(target));

	if (length < 0)
		return -errno;

	/* The kernel must agree, so that fs.protected_symlinks and nosymfollow apply. */
	AUTO_CLOSE int trial = openat(self->folder, self->name, O_PATH | O_CLOEXEC);

	if (trial < 0 && errno != ENOENT)
		return -errno;

	char *joined = xasprintf("%.*s%s", (int)length, target, *rest);

	free(*rest);
	*rest = joined;
	return *joined == '/' ? enter(self, open("/", FOLDER_FLAGS)) : 0;
}

static int open_part(const struct safe_path *self, bool make_folder)
{
	int fd = openat(self->folder, self->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT && make_folder) {
		if (folder_is_foreign(self))
			return -PATH_FOREIGN_FOLDER;
		if (!mkdirat(self->folder, self->name, 0700) || errno == EEXIST)
			return open_part(self, false);
	}
	return fd < 0 ? -errno : fd;
}

enum step {
	STEP_DONE,
	STEP_FOLDER,
	STEP_LINK
};

static int step_through(struct safe_path *self, int fd, char **rest)
{
	bool last = !**rest;
	struct statfs system;
	struct stat status;
	int result;

	if (fstat(fd, &status) || fstatfs(fd, &system))
		return -errno;
	if (!S_ISLNK(status.st_mode))
		return last						       ? STEP_DONE
		       : (result = enter(self, openat(fd, ".", FOLDER_FLAGS))) ? result
									       : STEP_FOLDER;
	if (is_foreign(&status))
		return -PATH_FOREIGN_LINK;
	if (system.f_type != PROC_SUPER_MAGIC)
		return (result = follow(self, fd, rest)) ? result : STEP_LINK;
	self->is_descriptor = last;
	return last ? STEP_DONE
	       : (result = enter(self, openat(self->folder, self->name, FOLDER_FLAGS)))
		       ? result
		       : STEP_FOLDER;
}

/* Takes the first name off the path. Returns an enum step, or a failure. */
static int step(struct safe_path *self, char **rest, unsigned flags)
{
	const char *name = *rest + strspn(*rest, "/");
	size_t length = strcspn(name, "/");

	if (!length || length > NAME_MAX)
		return length ? -ENAMETOOLONG : **rest ? -EISDIR : -ENOENT;
	text_copy(self->name, length + 1, name);
	xreplace(rest, name + length);
	if (!**rest && flags & PATH_KEEP_LAST_LINK)
		return STEP_DONE;

	AUTO_CLOSE int fd = open_part(self, **rest && flags & PATH_OWN_FOLDER);

	if (fd < 0)
		return fd == -ENOENT && !**rest ? STEP_DONE : fd;
	return step_through(self, fd, rest);
}

int safe_path_resolve(struct safe_path *self, const char *path, unsigned flags)
{
	AUTO_FREE char *rest = xstrdup(path);

	*self = (struct safe_path){ .folder = open(*path == '/' ? "/" : ".", FOLDER_FLAGS) };

	int result = self->folder < 0 ? -errno : STEP_FOLDER;

	for (int links = 0; result > STEP_DONE; links += result == STEP_LINK)
		result = links > LINKS_MAX ? -ELOOP : step(self, &rest, flags);
	if (!result && flags & PATH_OWN_FOLDER && folder_is_foreign(self))
		result = -PATH_FOREIGN_FOLDER;
	if (result)
		safe_path_close(self);
	return result;
}

void safe_path_close(struct safe_path *self)
{
	close_if_open(&self->folder);
	self->folder = -1;
}

/* A terminal belongs to its user, as may a pipe that pmtop was started with. */
static int check_owner(const struct safe_path *self, const struct stat *status)
{
	return is_foreign(status) && !S_ISCHR(status->st_mode) && !self->is_descriptor
		       ? -PATH_FOREIGN_FILE
		       : 0;
}

int safe_path_stat(const struct safe_path *self, struct stat *status)
{
	if (fstatat(self->folder, self->name, status,
		    self->is_descriptor ? 0 : AT_SYMLINK_NOFOLLOW))
		return -errno;
	return check_owner(self, status);
}

/* Whoever may write to a folder may be able to link any of root's files into it. */
static int check_links(const struct safe_path *self, const struct stat *file)
{
	struct stat folder;

	if (geteuid() != 0 || !S_ISREG(file->st_mode) || file->st_nlink <= 1)
		return 0;
	return fstat(self->folder, &folder) || is_foreign(&folder) ||
			       folder.st_mode & (S_IWGRP | S_IWOTH)
		       ? -PATH_HARD_LINK
		       : 0;
}

int safe_path_open(const struct safe_path *self, int flags, mode_t mode)
{
	struct stat status;
	int result = flags & O_EXCL ? -ENOENT : safe_path_stat(self, &status);
	bool is_new = result == -ENOENT;

	if (result && !is_new)
		return result;

	/* A file that pmtop makes is its own, even on a file system that gives it another owner. */
	int fd = openat(self->folder, self->name,
			flags | O_CLOEXEC | O_NOCTTY |
				(is_new		       ? O_CREAT | O_EXCL
				 : self->is_descriptor ? 0
						       : O_NOFOLLOW),
			mode);

	if (fd < 0 || is_new)
		return fd < 0 ? -errno : fd;
	/* It may have been swapped for another since it was looked at. */
	result = fstat(fd, &status) ? -errno : check_owner(self, &status);
	if (!result && !(result = check_links(self, &status)))
		return fd;
	close(fd);
	return result;
}

bool safe_path_is_recording(const struct safe_path *self, const char *name)
{
	static const char zstd_magic[] = { 0x28, (char)0xb5, 0x2f, (char)0xfd };
	char start[sizeof(zstd_magic)];
	struct stat status;
	AUTO_CLOSE int fd =
		fstatat(self->folder, name, &status, 0) || !S_ISREG(status.st_mode)
			? -1
			: openat(self->folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);

	return fd >= 0 && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, zstd_magic, sizeof(start)) == 0;
}

static const char *describe_refusal(int result)
{
	switch (-result) {
	case PATH_FOREIGN_LINK:
		return "it leads through another user's symbolic link, which root doesn't follow; "
		       "give the real path";
	case PATH_FOREIGN_FILE:
		return "it belongs to another user, and root doesn't write to their files; remove "
		       "it, or choose another name";
	case PATH_FOREIGN_FOLDER:
		return "its folder belongs to another user; run pmtop as that user, or with sudo "
		       "-H";
	case PATH_HARD_LINK:
		return "it is a hard link, in a folder that others may write to; remove it, or "
		       "choose another name";
	case PATH_IS_RECORDING:
		return "it holds a recording, which would be lost; choose another name";
	default:
		return NULL;
	}
}

bool safe_path_explain(struct error *error, const char *action, const char *path, int result)
{
	if (describe_refusal(result))
		return error_fail(error, "cannot %s %s: %s", action, path,
				  describe_refusal(result));
	return error_fail(error,
			  "cannot %s %s: %s; check the path, its permissions and the free space",
			  action, path, strerror(-result));
}
