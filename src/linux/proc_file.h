/* The files of one task in /proc. A tid of 0 stands for the whole process. */
#ifndef PMTOP_LINUX_PROC_FILE_H
#define PMTOP_LINUX_PROC_FILE_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define TASK_PATH_MAX 64

/* -errno, with -ESRCH for a task that no longer exists. */
int proc_file_failure(void);

const char *proc_file_path(char path[TASK_PATH_MAX], pid_t pid, pid_t tid, const char *name);

/* One read returns the whole of a small file. `owner` may be NULL. Returns 0 or a failure. */
int proc_file_read(pid_t pid, pid_t tid, const char *name, char *out, size_t size, uid_t *owner);

/* For one that may be long. Returns NULL on failure. */
FILE *proc_file_open(pid_t pid, pid_t tid, const char *name);

/*
 * The text after `key` and its colon, or "0". They use the last match, because some files start
 * with the task's name, which could contain the key.
 */
const char *proc_file_value(const char *text, const char *key);
uint64_t proc_file_count(const char *text, const char *key);

/* /proc gives times in clock ticks. */
uint64_t proc_ticks_to_ns(uint64_t ticks);

#endif
