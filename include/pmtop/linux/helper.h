/*
 * Children that are no part of a launched command: another program that is run for its output, or
 * a copy of pmtop. Any thread may call these.
 */
#ifndef PMTOP_LINUX_HELPER_H
#define PMTOP_LINUX_HELPER_H

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/*
 * It gets no privilege that pmtop's caller lacks, not even its own file's. `variable` is a
 * NAME=VALUE to set, or a NAME to unset. The caller frees *output. Returns 0, -ENOENT if it is not
 * installed, -ETIME, -EFBIG for more than `limit` bytes, or -EIO if it failed.
 */
int helper_run(char *const argv[], char *variable, size_t limit, char **output);

/*
 * Like fork(), but returns -errno. The child has only the descriptor `kept`, takes no signals, and
 * is seen by no other wait(). It must not allocate memory or take a lock.
 */
pid_t helper_fork(int kept);

/*
 * Runs pmtop's own program, with `channel` as its standard input and no other descriptor of
 * pmtop's. It takes no signals, and exec gives it no privilege. Returns as helper_fork() does, with
 * a child that holds `channel` too and exits when the program has.
 */
pid_t helper_run_self(char *const argv[], int channel);

/* Kills such a child. One that is not waited for stays a zombie until pmtop exits. */
void helper_end(pid_t pid, bool waits);

/* Whether that is such a child or its program, or what helper_run() is running or ran last. */
bool helper_is(pid_t pid);

/* Reaps any child that has exited. */
void helper_reap(pid_t pid);

/* getrusage(RUSAGE_CHILDREN) counts the helpers too, and this is their part. */
void helper_usage(struct rusage *all, struct rusage *helpers);

#endif
