/* uthash, set up to end the program when memory runs out, as base/alloc.h does. */
#ifndef PMTOP_BASE_HASH_H
#define PMTOP_BASE_HASH_H

#include <stdlib.h>

#include "pmtop/base/alloc.h"

#define uthash_malloc(size) xcalloc(1, size)

#include <uthash.h>

/* Frees a table whose items are single allocations with a handle named hh. */
#define HASH_FREE(head)                                                                            \
	do {                                                                                       \
		__typeof__(head) item_ = (head), next_;                                            \
		HASH_CLEAR(hh, head);                                                              \
		for (; item_; item_ = next_) {                                                     \
			next_ = item_->hh.next;                                                    \
			free(item_);                                                               \
		}                                                                                  \
	} while (0)

#endif
