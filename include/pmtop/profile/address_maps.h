/* The code that each process has mapped, followed through its records. Start from all zeros. */
#ifndef PMTOP_PROFILE_ADDRESS_MAPS_H
#define PMTOP_PROFILE_ADDRESS_MAPS_H

#include "pmtop/profile/object.h"
#include "pmtop/profile/perf_record.h"

struct address_maps {
	struct address_space *by_pid;
	struct object **objects;
	size_t object_count;
};

void address_maps_free(struct address_maps *maps);

/* Takes what a process had mapped before its records began. */
void address_maps_read(struct address_maps *maps, pid_t pid);

/* The same from the text of a maps file. */
void address_maps_parse(struct address_maps *maps, pid_t pid, FILE *file);

/* Follows a map, an exec, a fork or an exit. */
void address_maps_follow(struct address_maps *maps, const struct perf_record *record);

/* Forgets the processes that have gone, and rereads the files of JITs. */
void address_maps_update(struct address_maps *maps);

/* A sample's object, with its symbols loaded, and the sample's place in it. */
struct object *address_maps_locate(struct address_maps *maps, const struct perf_record *sample,
				   uint64_t *offset);

#endif
