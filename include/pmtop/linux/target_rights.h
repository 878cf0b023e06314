/*
 * What a watched process may read: its root folder, and its user, groups and capabilities. They
 * stay usable after it has exited. Equal rights have one address. Any thread may call these.
 */
#ifndef PMTOP_LINUX_TARGET_RIGHTS_H
#define PMTOP_LINUX_TARGET_RIGHTS_H

#include <sys/stat.h>

#include "pmtop/linux/file_request.h"

struct target_rights {
	struct credentials credentials;
	uid_t real_uid;
	int root;	 /* an O_PATH descriptor, or -1 */
	char *root_path; /* as pmtop sees it */

	/* Private. */
	int root_mount;
	int mounts; /* the mount namespace, whose mounts would go with its last process; or -1 */
	size_t references;
	struct target_rights *next;
};

/*
 * Reads a thread's rights as they are now. Where /proc doesn't tell, as for a thread that is gone,
 * pmtop's own stand in. *has_root says whether the root is the thread's.
 */
struct target_rights *target_rights_read(pid_t tid, bool *has_root);

/* The same user in pmtop's own root. */
struct target_rights *target_rights_in_own_root(const struct target_rights *self);

/*
 * The rights for what a file names, where `self` may be more than the process had that mapped the
 * file. They are no more than those of whoever could have written it.
 */
struct target_rights *target_rights_of_author(struct target_rights *self, const struct stat *file);

/* Each of the above gives the caller a reference. */
struct target_rights *target_rights_ref(struct target_rights *self);
void target_rights_unref(struct target_rights *self);

/* /proc gives the files of a process in a chroot with the path of its root in front. */
const char *target_rights_path_in_root(const struct target_rights *self, const char *path);

#endif
