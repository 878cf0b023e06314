/*
 * The code of objects, as far as searches for frames have read it from their files, and what they
 * found. All processes that have an object share that. An empty cache is NULL.
 */
#ifndef PMTOP_SOURCES_SAMPLER_CODE_CACHE_H
#define PMTOP_SOURCES_SAMPLER_CODE_CACHE_H

#include "pmtop/symbols/object.h"

struct code_cache;

/* What is known of one address. It starts as zeros. */
struct code_facts {
	struct search_result frames[2]; /* for a call, and for an interrupted instruction */
	bool name_is_checked, is_misnamed;
};

void code_cache_free(struct code_cache **cache);

/* As a code_reader, from an offset in the file of a loaded object. */
bool code_cache_read(struct code_cache **cache, struct object *object, uint64_t offset, void *bytes,
		     size_t size);

/* By an address in the object's headers. NULL if the cache is full. Valid until the next sweep. */
struct code_facts *code_cache_facts(struct code_cache **cache, struct object *object,
				    uint64_t address);

/* Forgets the objects that are unloaded or full. */
void code_cache_sweep(struct code_cache **cache);

#endif
