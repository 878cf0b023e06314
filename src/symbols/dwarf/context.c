#include "symbols/dwarf/context.h"

#include <errno.h>

#include "pmtop/symbols/elf_copy.h"

#define ALWAYS_ALLOWED (UINT64_C(4) << 20)
#define GROWTH_MAX 16

void context_allow(struct dwarf_context *self, uint64_t size)
{
	self->allowed =
		MIN(MAX(self->allowed, ALWAYS_ALLOWED) + GROWTH_MAX * size, DEBUG_BYTES_MAX);
}

bool context_spend(struct dwarf_context *self, uint64_t size)
{
	bool fits = size <= self->allowed - self->spent;

	self->spent = fits ? self->spent + size : self->allowed;
	return fits || context_fail(self, -EFBIG);
}

bool context_fail(struct dwarf_context *self, int error)
{
	unsigned bit = error == -ENOEXEC ? 1 : error == -ENOTSUP ? 2 : error == -EFBIG ? 4 : 8;

	self->is_late |= error == -ETIME;
	if (!(self->noted & bit))
		refusals_add(self->refusals, self->object, "Some debug information",
			     error == -ENOEXEC	 ? "it is damaged"
			     : error == -ENOTSUP ? "it is in a form that pmtop can't read"
						 : target_file_problem(error));
	self->noted |= bit;
	return false;
}
