#include "pmtop/store/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zstd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "pmtop/store/codec.h"
#include "pmtop/store/reader.h"
#include "pmtop/store/zstd_file.h"

#define COMPRESSION_LEVEL 1

struct recorder {
	struct recorder_options options;
	ZSTD_CCtx *encoder;
	int fd;
	uint64_t size;
	bool unused; /* this run made the file, and it has only its header */
};

static bool failed(const struct recorder *self, int cause, struct error *error)
{
	return error_fail(
		error,
		"cannot record to %s: %s; check the path, its permissions and the free space",
		self->options.path, strerror(cause));
}

/* Takes over the line. Returns NULL if it is too long for a reader to accept. */
static char *compress_line(struct recorder *self, char *line, size_t *size)
{
	size_t length = strlen(line), bound = ZSTD_compressBound(length);
	char *compressed = length <= ZSTD_FRAME_TEXT_MAX ? xresize(NULL, bound, 1) : NULL;

	if (compressed)
		*size = ZSTD_compress2(self->encoder, compressed, bound, line, length);
	free(line);
	if (compressed && !ZSTD_isError(*size))
		return compressed;
	free(compressed);
	return NULL;
}

static bool append(struct recorder *self, const char *compressed, size_t size, struct error *error)
{
	int result = compressed ? files_write(self->fd, compressed, size) : -EMSGSIZE;

	if (!result) {
		self->size += size;
		return true;
	}
	/* Cut off the partly written frame. If that fails too, readers skip it. */
	if (ftruncate(self->fd, (off_t)self->size))
		self->unused = false;
	return failed(self, -result, error);
}

static bool write_header(struct recorder *self, struct error *error)
{
	struct utsname system = { 0 };
	size_t size = 0;

	uname(&system);

	json_t *header =
		json_pack("{s:s,s:s,s:i,s:s,s:{s:s,s:s,s:s,s:s,s:i}}", "type", "header", "format",
			  "pmtop-recording", "version", RECORDING_VERSION, "pmtop", PACKAGE_VERSION,
			  "machine", "host", text_clean(system.nodename), "kernel",
			  text_clean(system.release), "architecture", text_clean(system.machine),
			  "cpu", self->options.cpu_id, "cpus", (int)sysconf(_SC_NPROCESSORS_ONLN));
	char *line;
	FILE *file = xmemstream(&line, &size);

	json_dumpf(header, file, JSON_COMPACT);
	json_decref(header);
	fputc('\n', file);
	fclose(file);

	char *compressed = compress_line(self, line, &size);
	bool written = append(self, compressed, size, error);

	free(compressed);
	return written;
}

static bool open_file(struct recorder *self, bool may_exist, struct error *error)
{
	const char *path = self->options.path;
	struct stat status;

	self->fd = open(path,
			O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK |
				(may_exist ? O_NOFOLLOW : O_EXCL),
			0600);
	if (self->fd < 0 && errno == EEXIST)
		return error_fail(
			error, "%s exists already; remove it, choose another name, or add --append",
			path);
	if (self->fd < 0 || fstat(self->fd, &status))
		return failed(self, errno, error);
	if (!S_ISREG(status.st_mode))
		return error_fail(error, "%s is not a regular file; choose another name", path);
	if (flock(self->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_fail(
			error, "another pmtop is recording to %s; stop it, or choose another name",
			path);
	self->size = (uint64_t)status.st_size;
	self->unused = !may_exist;
	if (self->size) {
		struct reader *reader = reader_new(path, error);

		reader_free(reader);
		if (!reader)
			return false;
	}
	return write_header(self, error);
}

static void older_path(const struct recorder *self, unsigned age, char out[PATH_MAX])
{
	snprintf(out, PATH_MAX, age ? "%s.%u" : "%s", self->options.path, age);
}

/* Rotation replaces these, so they must be this recording's own. */
static bool check_older(const struct recorder *self, struct error *error)
{
	char path[PATH_MAX];
	struct stat status;

	for (unsigned age = 1; self->options.max_size && age <= self->options.keep; age++) {
		older_path(self, age, path);
		if (lstat(path, &status))
			continue;

		struct reader *reader = self->options.append ? reader_new(path, error) : NULL;

		reader_free(reader);
		if (!reader)
			return error_fail(
				error, "%s exists, and rotation would replace it; move it away%s",
				path, self->options.append ? "" : ", or add --append");
	}
	return true;
}

struct recorder *recorder_new(const struct recorder_options *options, struct error *error)
{
	struct recorder *self = xcalloc(1, sizeof(*self));

	*self = (struct recorder){ .options = *options, .encoder = ZSTD_createCCtx(), .fd = -1 };
	ZSTD_CCtx_setParameter(self->encoder, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(self->encoder, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	if (check_older(self, error) && open_file(self, options->append, error))
		return self;
	recorder_free(self);
	return NULL;
}

void recorder_free(struct recorder *self)
{
	if (!self)
		return;
	if (self->unused)
		unlink(self->options.path);
	if (self->fd >= 0)
		close(self->fd);
	ZSTD_freeCCtx(self->encoder);
	free(self);
}

static bool rotate(struct recorder *self, struct error *error)
{
	char from[PATH_MAX], to[PATH_MAX];

	for (unsigned age = self->options.keep; age; age--) {
		older_path(self, age - 1, from);
		older_path(self, age, to);
		if (rename(from, to) && errno != ENOENT)
			return failed(self, errno, error);
	}
	close(self->fd);
	return open_file(self, false, error);
}

bool recorder_write(struct recorder *self, const struct frame *frame, const struct settings *view,
		    struct error *error)
{
	size_t size = 0;
	char *line;
	FILE *file = xmemstream(&line, &size);

	encode_frame(file, frame, view);
	fclose(file);

	char *compressed = compress_line(self, line, &size);
	bool full = self->options.max_size && !self->unused &&
		    self->size + size > self->options.max_size;
	bool written = (!full || rotate(self, error)) && append(self, compressed, size, error);

	self->unused &= !written;
	free(compressed);
	return written;
}
