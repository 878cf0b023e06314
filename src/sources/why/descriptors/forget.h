/* For the tables that keep what was found for as long as it is asked for. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_FORGET_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_FORGET_H

#include "pmtop/base/hash.h"

/* Takes out each item whose `used_ns` is before a time, and calls `release` on it. */
#define FORGET_UNUSED(head, since_ns, release)                                                     \
	do {                                                                                       \
		__typeof__(head) item_, next_;                                                     \
		HASH_ITER(hh, head, item_, next_) {                                                \
			if (item_->used_ns >= (since_ns))                                          \
				continue;                                                          \
			HASH_DEL(head, item_); /* NOLINT(clang-analyzer-unix.Malloc) */            \
			release(item_);                                                            \
		}                                                                                  \
	} while (0)

#endif
