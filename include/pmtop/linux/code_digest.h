/* Tells whether a process's code has changed, by reading its memory through the file reader. */
#ifndef PMTOP_LINUX_CODE_DIGEST_H
#define PMTOP_LINUX_CODE_DIGEST_H

#include "pmtop/linux/target_rights.h"

#define CODE_DIGESTS_MAX (REQUEST_BYTES_MAX / sizeof(uint64_t))

/* Returns a descriptor, -ENOENT if the thread is gone, or another -errno. */
int code_digest_open(pid_t tid);

/*
 * Replaces each address with a digest of the 16 aligned bytes that it is in, or with 0 if they
 * can't be read. Returns 0, or an error of linux/target_file.h.
 */
int code_digest_read(int memory, const struct target_rights *rights, uint64_t *words, size_t count);

#endif
