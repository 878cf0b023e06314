#include "sources/sampler/assembly.h"

/* PLACEHOLDER */
struct assembly *assembly_new(UNUSED struct profile_builder *builder)
{
	return NULL;
}

void assembly_free(UNUSED struct assembly *self)
{
}

void assembly_report(UNUSED struct assembly *self, UNUSED struct profile *profile,
		     UNUSED const char *lines_of, UNUSED const char *assembly_of)
{
}
