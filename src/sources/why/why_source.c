#include "pmtop/sources/why/why_source.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* PLACEHOLDER: its owner replaces all of this. */

struct source *why_source_new(const struct why_target *target)
{
	return (struct source *){ 0 };
}
