/* The instructions of an object's functions, from the version of its file that was mapped. */
#ifndef PMTOP_SYMBOLS_OBJECT_LISTING_H
#define PMTOP_SYMBOLS_OBJECT_LISTING_H

#include "pmtop/model/listing.h"
#include "pmtop/symbols/object.h"

struct listed_code {
	struct code_range range; /* the addresses that it answers for */
	struct listing *listing; /* without lines */
	bool is_late;		 /* a file system was too slow, so a later try may succeed */
};

/* The function at an address, or why it has no instructions. The object must be loaded. */
struct listed_code object_list_function(struct object *object, const struct profile_name *name,
					uint64_t address);

/* An empty one that has yet to be finished. */
struct listing *object_start_listing(const struct object *object, const struct profile_name *name,
				     uint64_t start);

#endif
