#include "sources/recording/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "sources/recording/reader.h"
#include "sources/recording/zstd_file.h"

#define HEADER_MAX 512
#define OLDER_NAME_MAX (NAME_MAX + 16)

static bool fail(const struct record_file *self, int result, struct error *error)
{
	return safe_path_explain(error, "record to", self->path, result);
}

static bool resolve(const struct record_file *self, struct safe_path *file, struct error *error)
{
	int result = safe_path_resolve(file, self->path, PATH_KEEP_LAST_LINK);

	return !result || fail(self, result, error);
}

static bool is_torn(const char *path)
{
	struct zstd_file *file = zstd_file_new(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	struct zstd_frame frame = { 0 };
	bool oversized = false, whole = zstd_file_after(file, 0, 1, &frame, &oversized);

	free(frame.text);
	zstd_file_free(file);
	return !whole && !oversized;
}

static bool check_opened(const struct record_file *self, const struct safe_path *file, int fd,
			 struct stat *status, struct error *error)
{
	if (fstat(fd, status) || !S_ISREG(status->st_mode))
		return error_fail(error, "%s is not a regular file; choose another name",
				  self->path);
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_fail(
			error, "another pmtop is recording to %s; stop it, or choose another name",
			self->path);

	/* A crash can leave no more than the start of a header. */
	if (!status->st_size || (status->st_size < HEADER_MAX &&
				 safe_path_is_recording(file, file->name) && is_torn(self->path)))
		return true;
	return reader_check(self->path, error);
}

bool record_file_open(struct record_file *self, bool append, struct error *error)
{
	struct safe_path file;
	struct stat status;

	if (!resolve(self, &file, error))
		return false;

	int fd = safe_path_open(&file, O_WRONLY | O_APPEND | O_NONBLOCK | (append ? 0 : O_EXCL),
				0600);
	bool usable = fd >= 0 && check_opened(self, &file, fd, &status, error);

	safe_path_close(&file);
	if (fd == -EEXIST)
		return error_fail(
			error, "%s exists already; remove it, choose another name, or add --append",
			self->path);
	if (fd < 0)
		return fail(self, fd, error);
	if (!usable) {
		close(fd);
		return false;
	}
	record_file_close(self);
	self->fd = fd;
	self->size = self->size_at_open = (uint64_t)status.st_size;
	self->writes = 0;
	return true;
}

void record_file_close(struct record_file *self)
{
	if (self->fd >= 0)
		close(self->fd);
	self->fd = -1;
}

enum record_file_state record_file_check(struct record_file *self)
{
	struct stat opened, named;

	if (self->fd < 0 || fstat(self->fd, &opened) || !opened.st_nlink)
		return RECORD_FILE_GONE;

	bool resized = (uint64_t)opened.st_size != self->size;

	self->size = (uint64_t)opened.st_size;
	self->writes += resized;
	if (lstat(self->path, &named) || named.st_dev != opened.st_dev ||
	    named.st_ino != opened.st_ino)
		return RECORD_FILE_MOVED;
	return resized ? RECORD_FILE_RESIZED : RECORD_FILE_INTACT;
}

bool record_file_append(struct record_file *self, const char *bytes, size_t length,
			struct error *error)
{
	int result = files_write(self->fd, bytes, length);

	if (!result) {
		self->size += length;
		self->writes++;
		return true;
	}
	/* Cut off the partly written frame. If that fails too, readers skip it. */
	if (ftruncate(self->fd, (off_t)self->size))
		record_file_check(self);
	return fail(self, result, error);
}

static const char *older_name(const struct safe_path *file, unsigned age, char out[OLDER_NAME_MAX])
{
	snprintf(out, OLDER_NAME_MAX, age ? "%s.%u" : "%s", file->name, age);
	return out;
}

/* An empty file is one that was truncated to make room. */
static bool holds_only_a_recording(const struct record_file *self, unsigned age,
				   const struct stat *status)
{
	AUTO_FREE char *path = xasprintf("%s.%u", self->path, age);
	struct error ignored;

	return S_ISREG(status->st_mode) && (!status->st_size || reader_check(path, &ignored));
}

static bool check_older(const struct record_file *self, const struct safe_path *file, unsigned keep,
			bool append, struct error *error)
{
	struct safe_path older = *file;
	char name[OLDER_NAME_MAX];
	struct stat status;

	for (unsigned age = 1; age <= keep; age++) {
		text_copy(older.name, sizeof(older.name), older_name(file, age, name));

		int result = safe_path_stat(&older, &status);

		if (result == -PATH_FOREIGN_FILE)
			return error_fail(error,
					  "%s.%u belongs to another user, and rotation would "
					  "replace it; move it away",
					  self->path, age);
		if (!result && !(append && holds_only_a_recording(self, age, &status)))
			return error_fail(
				error,
				"%s.%u exists, and rotation would replace it; move it away%s",
				self->path, age, append ? "" : ", or add --append");
	}
	return true;
}

bool record_file_may_rotate(const struct record_file *self, unsigned keep, bool append,
			    struct error *error)
{
	struct safe_path file;
	bool allowed = resolve(self, &file, error) && check_older(self, &file, keep, append, error);

	safe_path_close(&file);
	return allowed;
}

bool record_file_rotate(struct record_file *self, unsigned keep, struct error *error)
{
	char from[OLDER_NAME_MAX], to[OLDER_NAME_MAX];
	struct safe_path file;
	bool rotated = resolve(self, &file, error) && check_older(self, &file, keep, true, error);

	for (unsigned age = keep; rotated && age; age--)
		if (renameat(file.folder, older_name(&file, age - 1, from), file.folder,
			     older_name(&file, age, to)) &&
		    errno != ENOENT)
			rotated = fail(self, -errno, error);
	safe_path_close(&file);
	if (rotated)
		record_file_close(self);
	return rotated;
}

void record_file_drop_lone_header(struct record_file *self)
{
	if (record_file_check(self) == RECORD_FILE_INTACT && self->writes == 1 &&
	    !ftruncate(self->fd, (off_t)self->size_at_open))
		self->size = self->size_at_open;
}

void record_file_remove(struct record_file *self)
{
	struct safe_path file;
	struct error ignored;

	if (record_file_check(self) == RECORD_FILE_INTACT && resolve(self, &file, &ignored)) {
		unlinkat(file.folder, file.name, 0);
		safe_path_close(&file);
	}
}
