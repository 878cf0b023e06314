/*
 * Opens the file that a process has mapped. Its path may by now name another file, or be valid only
 * in another mount namespace; and the file itself may have been overwritten.
 */
#ifndef PMTOP_SYMBOLS_MAPPED_FILE_H
#define PMTOP_SYMBOLS_MAPPED_FILE_H

#include "pmtop/symbols/elf_copy.h"

struct mapped_file {
	char *path;
	/* As the mapping gives them. On overlayfs, stat() may give others. */
	uint64_t device, inode;
	bool is_vdso;
};

/* Where it was seen mapped. */
struct file_user {
	pid_t tid;
	uint64_t start, end;
	uint64_t mapped_ns; /* the wall time of that */
};

/* What tells one version of a file's contents from another. */
struct file_version {
	uint64_t size, modified_ns;
	uint32_t checksum; /* of its first page, which holds any build id */
	bool is_elf;
};

bool file_version_equal(const struct file_version *a, const struct file_version *b);

struct file_version file_version_of(const struct target_file *file);

/*
 * Opens the file as it was when it was mapped; or a version that is known, whatever has been done
 * to the file's name since. *still_mapped says whether it was reached through the process, which
 * then has not called exec since. Fails as in linux/target_file.h.
 */
int mapped_file_open(const struct mapped_file *file, const struct file_user *user,
		     struct target_rights *rights, const struct file_version *version,
		     struct target_file **opened, bool *still_mapped);

/* pmtop's own vDSO. Every process of the same word size has the same one. */
struct elf_source mapped_file_vdso(void);

#endif
