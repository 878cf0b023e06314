/* The name of each process, kept up to date from perf records. Zero-initialize the struct. */
#ifndef PMTOP_PROFILE_COMMAND_NAMES_H
#define PMTOP_PROFILE_COMMAND_NAMES_H

#include "pmtop/profile/perf_record.h"

struct command_names {
	struct process_name *by_pid;
	struct shared_name *names;
};

void command_names_free(struct command_names *self);

/* Applies an exec, rename or fork record, and ignores the others. */
void command_names_follow(struct command_names *self, const struct perf_record *record);

/* Equal names have the same address, which stays valid until the struct is freed. */
const char *command_names_find(struct command_names *self, pid_t pid);

#endif
