#include "pmtop/linux/code_digest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "linux/file_reader.h"

/* A zombie's files belong to root, and it has no executable. */
int code_digest_open(pid_t tid)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);

	int fd = open(path, O_RDONLY | O_CLOEXEC), error = errno;

	if (fd >= 0)
		return fd;
	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	return error == ESRCH || (readlink(path, &first, 1) < 0 && errno == ENOENT) ? -ENOENT
										    : -error;
}

int code_digest_read(int memory, const struct target_rights *rights, uint64_t *words, size_t count)
{
	struct file_question question = { .credentials = &rights->credentials,
					  .addresses = words,
					  .size = count * sizeof(*words) };
	int got = file_reader_ask(memory, &question, &(struct file_answer){ .bytes = words });

	return MIN(got, 0);
}
