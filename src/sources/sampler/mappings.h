/* The executable mappings of a process. A child shares its parent's until either changes them. */
#ifndef PMTOP_SOURCES_SAMPLER_MAPPINGS_H
#define PMTOP_SOURCES_SAMPLER_MAPPINGS_H

#include <stdio.h>

#include "pmtop/symbols/object_table.h"
#include "sources/sampler/perf_record.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;       /* in the file; see `is_copy` */
	struct object *object; /* NULL for generated code */
	bool is_program; /* it is of the file that the process runs, which is never unmapped */
	/*
	 * Its code was copied from the file to anonymous memory, as for huge pages. `offset` is
	 * then its distance from the start of the file's image.
	 */
	bool is_copy;
};

struct mappings {
	size_t references;
	struct mapping *items; /* by address; none overlap */
	size_t count;
	bool has_jit;		/* there has been more generated code than a few stubs */
	struct code_flow *flow; /* what has been learnt from the code; or NULL */
};

struct mappings *mappings_new(void);
struct mappings *mappings_ref(struct mappings *self);
void mappings_unref(struct mappings *self);

/* Applies an mmap record. *self is first replaced by a copy if it is shared. */
void mappings_add(struct mappings **self, struct object_table *objects,
		  const struct perf_record *map, uint64_t wall_ns);

/* Adds those in a file with the format of /proc/PID/maps, of the thread `tid`. */
void mappings_parse(struct mappings **self, struct object_table *objects, pid_t tid, FILE *file);

/* Those that /proc shows for a thread. There are none if it has exited, or is another user's. */
struct mappings *mappings_read(struct object_table *objects, pid_t pid, pid_t tid);

/* All the mappings of a process, of data too. Free `items`. */
struct address_ranges {
	struct address_range {
		uint64_t start, end;
	} * items;
	size_t count;
};

struct address_ranges address_ranges_read(pid_t pid, pid_t tid);

/* The distance from an address to the end of its mapping; 0 if it is in none. */
uint64_t address_ranges_room(const struct address_ranges *self, uint64_t address);

/* NULL if the address is in no code. */
const struct mapping *mappings_find(const struct mappings *self, uint64_t address);

/* The last mapping of a file that starts at or before an address; or NULL. */
const struct mapping *mappings_find_file_before(const struct mappings *self, uint64_t address);

/*
 * Loads the mapping's object, unless it is loaded. `tid` is a thread that has the mapping. Returns
 * false while that goes on in the background.
 */
bool mapping_load(const struct mapping *mapping, pid_t tid);

/* Converts an address in the process to one in the headers of the mapping's loaded object. */
uint64_t mapping_file_address(const struct mapping *mapping, uint64_t address);

#endif
