/*
 * The one way to a file that a watched process names: in its root, with its rights, only if the
 * file is regular, and within a time. pmtop itself never has such a file open, and never maps one.
 *
 * Errors are negative errno values, among them:
 *   ENODEV  it is no regular file, or is one of the kernel's, as in /proc
 *   ETIME   its file system is too slow; a later try may succeed
 *   EFBIG   it is over the caller's limit
 *   ESTALE  it changed while it was being read
 */
#ifndef PMTOP_LINUX_TARGET_FILE_H
#define PMTOP_LINUX_TARGET_FILE_H

#include "pmtop/linux/target_rights.h"

#define FILE_HEAD_SIZE 4096

struct target_file {
	struct target_rights *rights;
	struct stat status;
	unsigned char head[FILE_HEAD_SIZE]; /* its first bytes */
	size_t head_size;

	/* Private. */
	int fd; /* with O_PATH */
	bool grows;
	size_t references;
	uint64_t waited_ns, waited_since;
};

struct target_name {
	const char *path;
	/* The path is a link in /proc that pmtop has put together, such as /proc/PID/exe. */
	bool is_proc_link;
	/* It is being written to, in a folder that others share. It may not be a link. */
	bool grows;
	uint64_t inode; /* if not 0, what the kernel gave for a mapping of the file */
};

/* Sets *file to NULL if it fails. */
int target_file_open(struct target_rights *rights, const struct target_name *name,
		     struct target_file **file);
void target_file_close(struct target_file *file);

/* Keeps it open until it is closed once more. Only one thread at a time may use it. */
struct target_file *target_file_ref(struct target_file *file);

/* Reads exactly that much. */
int target_file_read(struct target_file *file, void *bytes, size_t size, uint64_t offset);

/*
 * How many bytes may be taken from the file, once unpacked: up to `limit`, and in proportion to the
 * room that it takes on its disk. A sparse or tightly packed file costs its owner nothing.
 */
uint64_t target_file_allowance(const struct target_file *file, uint64_t limit);

/* Whether an error means only that there is no such file. */
bool target_file_is_absent(int error);

/* An error in words that can follow the file's name. */
const char *target_file_problem(int error);

#endif
