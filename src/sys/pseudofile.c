#include "pmtop/sys/pseudofile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"

int pseudofile_read(const char *path, char *out, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t used = 0;
	ssize_t got = 0;

	*out = '\0';
	if (fd < 0)
		return -errno;
	while (used + 1 < size && (got = read(fd, out + used, size - used - 1)) > 0)
		used += (size_t)got;

	int result = got < 0 ? -errno : 0;

	close(fd);
	if (used && out[used - 1] == '\n')
		used--;
	out[used] = '\0';
	return result;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int pseudofile_list(const char *path, struct names *names)
{
	DIR *directory = opendir(path);

	*names = (struct names){ 0 };
	if (!directory)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			APPEND(names->items, names->count, xstrdup(entry->d_name));
	closedir(directory);
	sort_array(names->items, names->count, sizeof(*names->items), compare_names);
	return 0;
}

void names_free(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names->items);
	*names = (struct names){ 0 };
}
