/* Gives a profile the instructions of its functions. */
#ifndef PMTOP_SOURCES_SAMPLER_ASSEMBLY_H
#define PMTOP_SOURCES_SAMPLER_ASSEMBLY_H

#include "sources/sampler/profile_builder.h"

struct assembly;

struct assembly *assembly_new(struct profile_builder *builder);
void assembly_free(struct assembly *self);

/* For a profile that the builder has just reported. The rest is as in struct request. */
void assembly_report(struct assembly *self, struct profile *profile, const char *lines_of,
		     const char *assembly_of);

#endif
