#include "pmtop/linux/target_file.h"

#include <errno.h>
#include <fcntl.h>

#include "linux/file_reader.h"
#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"

#define WAIT_MAX_NS (10 * NS_PER_S) /* for one file in one period */
#define PERIOD_NS (60 * NS_PER_S)
#define ALWAYS_ALLOWED (UINT64_C(1) << 20)
#define GROWTH_MAX 32 /* debug information packs to about a third, and seldom to a tenth */
#define BLOCK_BYTES 512

static int find(struct target_file *file, const struct target_name *name)
{
	struct file_question question = { .credentials = &file->rights->credentials,
					  .path = name->is_proc_link ? NULL : name->path,
					  .no_last_link = name->grows,
					  .inode = name->inode,
					  .size = sizeof(file->head) };
	struct file_answer answer = { .bytes = file->head };

	if (strlen(name->path) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (name->is_proc_link && (file->fd = open(name->path, O_PATH | O_CLOEXEC)) < 0)
		return errno == EMFILE ? -EMFILE : -ENOENT;
	if (!name->is_proc_link && file->rights->root < 0)
		return -EMFILE;

	int got = file_reader_ask(name->is_proc_link ? file->fd : file->rights->root, &question,
				  &answer);

	file->fd = MAX(file->fd, answer.found);
	file->status = answer.status;
	file->head_size = (size_t)MAX(got, 0);
	return got < 0 ? got : file->fd < 0 ? -EMFILE : 0;
}

int target_file_open(struct target_rights *rights, const struct target_name *name,
		     struct target_file **file)
{
	*file = xcalloc(1, sizeof(**file));
	(*file)->rights = target_rights_ref(rights);
	(*file)->fd = -1;
	(*file)->references = 1;
	(*file)->grows = name->grows;

	int result = find(*file, name);

	if (result) {
		target_file_close(*file);
		*file = NULL;
	}
	return result;
}

struct target_file *target_file_ref(struct target_file *file)
{
	file->references++;
	return file;
}

void target_file_close(struct target_file *file)
{
	if (!file || --file->references)
		return;
	close_if_open(&file->fd);
	target_rights_unref(file->rights);
	free(file);
}

static bool has_changed(const struct target_file *file, const struct stat *now)
{
	return !file->grows && (now->st_size != file->status.st_size ||
				timespec_ns(now->st_mtim) != timespec_ns(file->status.st_mtim));
}

int target_file_read(struct target_file *file, void *bytes, size_t size, uint64_t offset)
{
	if (!file->waited_ns || clock_now() > file->waited_since + PERIOD_NS) {
		file->waited_since = clock_now();
		file->waited_ns = 0;
	}
	for (size_t done = 0; done < size;) {
		struct file_question question = { .credentials = &file->rights->credentials,
						  .offset = offset + done,
						  .size = MIN(size - done, REQUEST_BYTES_MAX) };
		struct file_answer answer = { .bytes = (char *)bytes + done };
		int got = file->waited_ns < WAIT_MAX_NS
				  ? file_reader_ask(file->fd, &question, &answer)
				  : -ETIME;

		file->waited_ns += answer.waited_ns;
		if (got < 0)
			return got;
		if (!got || has_changed(file, &answer.status))
			return -ESTALE;
		done += (size_t)got;
	}
	return 0;
}

/* Some file systems give every file 0 blocks. Elsewhere such a file is one hole. */
uint64_t target_file_allowance(const struct target_file *file, uint64_t limit)
{
	uint64_t size = MIN((uint64_t)file->status.st_size, limit),
		 blocks = MIN((uint64_t)file->status.st_blocks, limit);
	uint64_t stored = blocks || (file->head_size && !*file->head) ? blocks * BLOCK_BYTES : size;

	return MIN(ALWAYS_ALLOWED + GROWTH_MAX * stored, limit);
}

bool target_file_is_absent(int error)
{
	return error == -ENOENT || error == -ENOTDIR;
}

const char *target_file_problem(int error)
{
	switch (-error) {
	case ENOENT:
	case ENOTDIR:
		return "not found";
	case EACCES:
	case EPERM:
		return "its process may not read it, or pmtop may not";
	case ENODEV:
		return "not a regular file";
	case ETIME:
		return "its file system is too slow";
	case EFBIG:
		return "over the limit of size";
	case ESTALE:
		return "it changed before it was read";
	case EAGAIN:
		return "no process could be started to read it; check ulimit -u";
	case EMFILE:
		return "no descriptor is free; check ulimit -n";
	default:
		return strerror(-error);
	}
}
