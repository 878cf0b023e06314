/*
 * Finds the file that a path names, for writing. Other users can put links and files of their own
 * in root's way, so root follows none of their links, and writes to none of their files. Anyone
 * else follows a link wherever the kernel would.
 */
#ifndef PMTOP_BASE_SAFE_PATH_H
#define PMTOP_BASE_SAFE_PATH_H

#include <limits.h>
#include <sys/stat.h>

#include "pmtop/base/error.h"

/* Failures are negative errno values, or the negatives of these. */
enum path_refusal {
	PATH_FOREIGN_LINK = 4096,
	PATH_FOREIGN_FILE,
	PATH_FOREIGN_FOLDER,
	PATH_HARD_LINK,
	PATH_IS_RECORDING
};

enum path_flags {
	PATH_KEEP_LAST_LINK = 1, /* a link at the end of the path is not followed */
	PATH_OWN_FOLDER = 2, /* missing folders are made, and root refuses another user's folder */
};

/* The folder is held open, so nobody can redirect later calls by changing the path. */
struct safe_path {
	int folder;
	char name[NAME_MAX + 1];
	bool is_descriptor; /* it is a link in /proc, as /dev/stdout is, which only the kernel can
			       follow */
};

int safe_path_resolve(struct safe_path *self, const char *path, unsigned flags);
void safe_path_close(struct safe_path *self);

/* Describes the file, and refuses one that must not be replaced. Gives -ENOENT if there is none. */
int safe_path_stat(const struct safe_path *self, struct stat *status);

/* Opens the file or makes it, unless it must not be written to. Don't pass O_CREAT or O_TRUNC. */
int safe_path_open(const struct safe_path *self, int flags, mode_t mode);

/* Whether a file in the same folder starts as a recording does. */
bool safe_path_is_recording(const struct safe_path *self, const char *name);

/* Explains a failure as "cannot ACTION PATH: cause; remedy", and returns false. */
bool safe_path_explain(struct error *error, const char *action, const char *path, int result);

#endif
