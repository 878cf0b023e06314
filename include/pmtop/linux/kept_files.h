/*
 * Descriptors for the files of tasks in /proc that are read at every refresh. Opening and closing
 * such a file costs about as much as reading it. Any thread may call these.
 */
#ifndef PMTOP_LINUX_KEPT_FILES_H
#define PMTOP_LINUX_KEPT_FILES_H

#include <sys/types.h>

/* Anyone may open these, so a descriptor gives no more than opening the file again would. */
enum kept_file {
	KEPT_STAT,
	KEPT_STATM,
	KEPT_SCHED,
	KEPT_SCHEDSTAT,
	KEPT_WCHAN, /* the kernel checks the reader's rights at each read */
};

/*
 * Like proc_file_read(). The file stays open from its second reading, if descriptors are plentiful.
 */
int kept_file_read(pid_t pid, pid_t tid, enum kept_file file, char *out, size_t size, uid_t *owner);

/* Until this is called, none is kept. Call it once the descriptor limit has been raised. */
void kept_files_start(size_t descriptor_limit);
void kept_files_stop(void);

/* Counters come first. Given a new one's descriptor, closes the files if descriptors are scarce. */
void kept_files_make_way(int fd);

/* Call it at each refresh. It closes the files that have not been read in the last few. */
void kept_files_sweep(void);

#endif
