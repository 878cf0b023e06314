/* The objects that a profile's frames were found in. Zero-initialize the struct. */
#ifndef PMTOP_SOURCES_SAMPLER_SAMPLED_OBJECTS_H
#define PMTOP_SOURCES_SAMPLER_SAMPLED_OBJECTS_H

#include "pmtop/model/stack_table.h"
#include "pmtop/symbols/object.h"

/* A path has several if its file was replaced, or if processes with other rights run it. */
struct sampled_object {
	struct object *object; /* it is unloaded once it has long been unmapped */
	char *path;	       /* as in a profile */
	char *build_id;	       /* or NULL */
	bool has_debug_info;
	double share; /* these two are as of sampled_objects_weigh() */
	uint64_t samples;
	UT_hash_handle hh; /* its `next` goes through them all */
};

struct sampled_objects {
	struct sampled_object *items;
	/* Private. */
	size_t kept; /* by the last sweep */
};

void sampled_objects_free(struct sampled_objects *self);

/* For an object that is loaded, and has a frame whose object is `path`. */
void sampled_objects_note(struct sampled_objects *self, struct object *object, const char *path);

/* After an object has been loaded again. */
void sampled_objects_update(struct sampled_objects *self, struct object *object);

/* The object behind a path; NULL if it has none, or several versions. It may need to be loaded. */
struct object *sampled_objects_find(const struct sampled_objects *self, const char *path);

/* Gives each the share of the stacks that have a frame of its path, for the event where it is most.
 */
void sampled_objects_weigh(struct sampled_objects *self, const struct stack_table *table);

/* Fills in the `objects` of a profile that has its names. */
void sampled_objects_report(const struct sampled_objects *self, struct profile *profile);

/* Forgets those that are no longer mapped, and that the table lacks. */
void sampled_objects_sweep(struct sampled_objects *self, const struct stack_table *table);

#endif
