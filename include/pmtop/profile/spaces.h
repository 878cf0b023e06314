/* The code that each process has mapped, followed through its records. Start from all zeros. */
#ifndef PMTOP_PROFILE_SPACES_H
#define PMTOP_PROFILE_SPACES_H

#include "pmtop/profile/object.h"
#include "pmtop/profile/record.h"

struct spaces {
	struct space *by_pid;
	struct object **objects;
	size_t object_count;
};

void spaces_free(struct spaces *spaces);

/* Takes what a process had mapped before its records began. */
void spaces_read(struct spaces *spaces, pid_t pid);

/* The same from the text of a maps file. */
void spaces_parse(struct spaces *spaces, pid_t pid, FILE *file);

/* Follows a map, an exec, a fork or an exit. */
void spaces_follow(struct spaces *spaces, const struct record *record);

/* Forgets the processes that have gone, and rereads the files of JITs. */
void spaces_update(struct spaces *spaces);

/* A sample's object, with its symbols loaded, and the sample's place in it. */
struct object *spaces_locate(struct spaces *spaces, const struct record *sample, uint64_t *place);

#endif
