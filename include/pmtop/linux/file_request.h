/*
 * What the reader of targets' files is asked, and how it answers. It is forked from a program with
 * threads, so this code allocates nothing and takes no lock.
 */
#ifndef PMTOP_LINUX_FILE_REQUEST_H
#define PMTOP_LINUX_FILE_REQUEST_H

#include <limits.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "pmtop/base/util.h"

#define USER_GROUPS_MAX 1024
#define BARRED_MAX 32
#define REQUEST_BYTES_MAX ((size_t)256 << 10)

/* What the kernel checks when a file is opened. */
struct credentials {
	uid_t uid;
	gid_t gid;
	uint32_t capabilities; /* only those that override a file's mode */
	size_t group_count;
	gid_t groups[USER_GROUPS_MAX];
};

bool credentials_equal(const struct credentials *a, const struct credentials *b);

struct file_question {
	const struct credentials *credentials;
	const char *path; /* below the descriptor, which is then a root; NULL for its own file */
	bool no_last_link;
	uint64_t inode; /* if not 0, what the kernel must give for a mapping of the file */
	const uint64_t *addresses; /* if not NULL, the descriptor is of linux/code_digest.h */
	uint64_t offset;
	size_t size; /* to read, up to REQUEST_BYTES_MAX */
};

/* It is in memory that pmtop shares with the reader. */
struct file_request {
	struct file_question question; /* what its pointers point to is copied below */
	struct credentials credentials;
	char path[PATH_MAX];
	int barred[BARRED_MAX]; /* mounts that are not to be asked */
	size_t barred_count;

	_Atomic int mount; /* the one that is being asked */
	int result;	   /* how many bytes were read, or an error of linux/target_file.h */
	struct stat status;
	char bytes[REQUEST_BYTES_MAX];
};

/* Call it once in the reader, before the first request. */
void file_request_prepare(void);

/* Returns an O_PATH descriptor of the file that a path led to, or else -1. */
int file_request_answer(struct file_request *request, int fd);

/* The id of the mount that a descriptor is on, without a word to its file system; or 0. */
int file_request_mount_of(int fd);

#endif
