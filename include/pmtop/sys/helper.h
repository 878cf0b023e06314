/*
 * Runs another program for its output, apart from any launched command. Any thread may call these.
 */
#ifndef PMTOP_SYS_HELPER_H
#define PMTOP_SYS_HELPER_H

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/*
 * It gets no privilege that pmtop's caller lacks, not even its own file's. `variable` is a
 * NAME=VALUE to set, or a NAME to unset. The caller frees *output. Returns 0, -ENOENT if it is not
 * installed, -ETIME, -EFBIG for more than `limit` bytes, or -EIO if it failed.
 */
int helper_run(char *const argv[], char *variable, size_t limit, char **output);

/* Whether that is the program that helper_run() is running, or ran last. */
bool helper_is(pid_t pid);

/* Reaps any child that has exited. */
void helper_reap(pid_t pid);

/* getrusage(RUSAGE_CHILDREN) counts the helpers too, and this is their part. */
void helper_usage(struct rusage *all, struct rusage *helpers);

#endif
