#include "pmtop/output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "pmtop/output/writer.h"

/* A descriptor's file is the shell's to empty. Any other is left as it is until the first piece. */
static int open_stream(struct destination *self, const struct safe_path *file, bool appends)
{
	appends |= file->is_descriptor;

	int fd = safe_path_is_recording(file, file->name)
			 ? -PATH_IS_RECORDING
			 : safe_path_open(file, O_WRONLY | (appends ? O_APPEND : 0), 0666);
	struct stat status;

	if (fd < 0)
		return fd;
	self->holds_earlier =
		!appends && !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size;
	if (!(self->stream = fdopen(fd, "w"))) {
		int cause = errno;

		close(fd);
		return -cause;
	}

	return 0;
}

/* A file that is to be replaced is left alone until there is something to replace it with. */
static int open_path(struct destination *self, const struct destination_options *options)
{
	struct safe_path file;
	struct stat status;
	int result = safe_path_resolve(&file, self->path, 0);

	if (result)
		return result;
	result = safe_path_stat(&file, &status);
	self->replaces = options->replaces && !file.is_descriptor &&
			 (result == -ENOENT || (!result && S_ISREG(status.st_mode)));
	result = self->replaces ? 0 : open_stream(self, &file, options->appends);
	safe_path_close(&file);
	return result;
}

static bool has_reader(int fd)
{
	struct stat status;

	return isatty(fd) ||
	       (!fstat(fd, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)));
}

bool destination_open(struct destination *self, const char *path,
		      const struct destination_options *options, struct error *error)
{
	*self = (struct destination){ .path = text_equal(path, "-") ? NULL : path };

	int result = self->path ? open_path(self, options) : 0;

	if (result)
		return safe_path_explain(error, "write", path, result);
	if (!path && options->descriptor)
		self->stream = fdopen(fcntl(options->descriptor, F_DUPFD_CLOEXEC, 0), "w");
	else if (!self->path)
		self->stream = stdout;
	if (!self->stream && !self->replaces)
		return error_fail(error,
				  "descriptor %d is not open for writing; open it in the shell, as "
				  "with %d>FILE",
				  options->descriptor, options->descriptor);
	if (options->never_wait && self->stream && has_reader(fileno(self->stream)))
		self->writer = writer_start(fileno(self->stream));
	return true;
}

bool destination_is_behind(const struct destination *self)
{
	return self->writer && writer_is_behind(self->writer);
}

static FILE *choose_stream(struct destination *self)
{
	struct stat status;

	if (self->replaces || self->writer)
		return xmemstream(&self->text, &self->length);

	bool regular = !fstat(fileno(self->stream), &status) && S_ISREG(status.st_mode);

	self->size = regular ? status.st_size : -1;
	self->removed = regular && self->path && !status.st_nlink;
	return self->holds_earlier ? xmemstream(&self->text, &self->length) : self->stream;
}

FILE *destination_begin(struct destination *self)
{
	FILE *piece = choose_stream(self);

	fputs(self->heading, piece);
	*self->heading = '\0';
	return piece;
}

static int overwrite(struct destination *self, const char *text, size_t length)
{
	int result = files_overwrite(fileno(self->stream), text, length);

	self->holds_earlier = result;
	return result;
}

int destination_drop_earlier(struct destination *self)
{
	return self->holds_earlier ? overwrite(self, "", 0) : 0;
}

static int replace(struct destination *self, bool *taken)
{
	struct safe_path file;
	struct stat status;
	int result = safe_path_resolve(&file, self->path, 0);

	if (result)
		return result;

	bool foreign =
		self->inode && (safe_path_stat(&file, &status) || status.st_ino != self->inode);

	result = files_replace(&file, self->text, self->length, 0666, false);
	if (!result) {
		self->inode = safe_path_stat(&file, &status) ? 0 : status.st_ino;
		*taken = foreign;
	}
	safe_path_close(&file);
	return result;
}

/* After a failure, a file is cut back to its last whole piece. */
static int flush(struct destination *self)
{
	if (fflush(self->stream) == 0 && !ferror(self->stream))
		return 0;

	int cause = errno ? errno : EIO;

	__fpurge(self->stream);
	clearerr(self->stream);
	if (self->size >= 0 && ftruncate(fileno(self->stream), self->size) == 0)
		fseeko(self->stream, self->size, SEEK_SET);
	return -cause;
}

int destination_end(struct destination *self, FILE *piece, bool discard, bool *taken)
{
	*taken = self->removed;
	if (piece == self->stream)
		return flush(self);
	fclose(piece);
	if (self->writer && !discard)
		return writer_add(self->writer, self->text, self->length);

	int result = discard	      ? 0
		     : self->replaces ? replace(self, taken)
				      : overwrite(self, self->text, self->length);

	free(self->text);
	return result;
}

int destination_close(struct destination *self)
{
	int result = self->writer ? writer_finish(self->writer) : 0;

	if (self->stream && self->stream != stdout && fclose(self->stream) && !result)
		result = -errno;
	self->writer = NULL;
	self->stream = NULL;
	return result;
}
