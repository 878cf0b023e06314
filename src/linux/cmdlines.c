#include "pmtop/linux/cmdlines.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "linux/memory_reads.h"
#include "pmtop/base/alloc.h"

static void *read_one(const struct memory_read *item, char *buffer)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", item->pid);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, buffer, MEMORY_READ_MAX);

	if (fd >= 0)
		close(fd);
	while (length > 0 && (!buffer[length - 1] || buffer[length - 1] == ' '))
		length--;
	for (ssize_t i = 0; i < length; i++)
		if (!buffer[i] || buffer[i] == '\n')
			buffer[i] = ' ';
	return length < 0 ? NULL : xstrndup(buffer, (size_t)length);
}

void cmdlines_read(struct cmdline *items, size_t count)
{
	struct memory_read *reads = xcalloc(count, sizeof(*reads));

	for (size_t i = 0; i < count; i++)
		reads[i] = (struct memory_read){ .pid = items[i].pid, .read = read_one };
	memory_reads_run(reads, count);
	for (size_t i = 0; i < count; i++)
		items[i].text = reads[i].result;
	free(reads);
}
