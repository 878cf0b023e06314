#include "pmtop/sources/file_formats.h"

#include <fcntl.h>
#include <unistd.h>

#include "pmtop/base/text.h"
#include "sources/recording/reader.h"

static const struct file_format {
	const char *magic; /* what such a file starts with */
	struct source *(*open)(const char *path, struct error *error);
} file_formats[] = {
	/* Last, as its first bytes may be damaged. It also explains why a file can't be read. */
	{ "", reader_open },
};

struct source *source_open_file(const char *path, struct error *error)
{
	const struct file_format *format = file_formats;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	char start[32] = "";

	if (fd >= 0) {
		if (pread(fd, start, sizeof(start) - 1, 0) < 0)
			start[0] = '\0';
		close(fd);
	}
	while (!text_starts(start, format->magic))
		format++;
	return format->open(path, error);
}
