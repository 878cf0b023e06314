/*
 * The executable mappings of each process, kept up to date from perf records. Zero-initialize the
 * struct.
 */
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

/* Reads /proc/PID/maps, to learn what a process had mapped before profiling began. */
void address_maps_read(struct address_maps *maps, pid_t pid);

/* Does the same from an open file in that format. */
void address_maps_parse(struct address_maps *maps, pid_t pid, FILE *file);

/* Applies an mmap, exec, fork or exit record. */
void address_maps_follow(struct address_maps *maps, const struct perf_record *record);

/* Forgets the processes that have exited, and rereads the JITs' perf-PID.map files. */
void address_maps_update(struct address_maps *maps);

/*
 * Returns the object that a sample hit, with its symbols loaded, and sets *offset to the sample's
 * offset in it. The object belongs to `maps`.
 */
struct object *address_maps_locate(struct address_maps *maps, const struct perf_record *sample,
				   uint64_t *offset);

#endif
