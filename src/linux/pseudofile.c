#include "pmtop/linux/pseudofile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"

int pseudofile_read(const char *path, char *out, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t used = 0;
	ssize_t got = 0;

	*out = '\0';
	if (fd < 0)
		return -errno;
	while (used + 1 < size && (got = read(fd, out + used, size - used - 1)) > 0)
		used += (size_t)got;
	if (used && out[used - 1] == '\n')
		used--;
	out[used] = '\0';
	return got < 0 ? -errno : 0;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* alphasort() would make the order depend on the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

int pseudofile_list(const char *path, struct names *names)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_visible, compare_names);

	*names = (struct names){ 0 };
	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		APPEND(names->items, names->count, xstrdup(entries[i]->d_name));
		free(entries[i]);
	}
	return 0;
}

void names_free(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names->items);
	*names = (struct names){ 0 };
}
