/* Where the kernel's modules are, from /proc/modules. Zero-initialize it. */
#ifndef PMTOP_SYMBOLS_KERNEL_MODULES_H
#define PMTOP_SYMBOLS_KERNEL_MODULES_H

#include "pmtop/base/util.h"

struct kernel_modules {
	struct kernel_module {
		uint64_t start, size;
		char name[64];
		uint64_t valid_from; /* other code may have been there until then, by clock_now() */
	} * items;
	size_t count;
	uint64_t read_at;
};

/* Returns whether any has come or gone. */
bool kernel_modules_update(struct kernel_modules *self);
void kernel_modules_free(struct kernel_modules *self);

/* NULL if the address is in none. */
const struct kernel_module *kernel_modules_find(const struct kernel_modules *self,
						uint64_t address);

#endif
