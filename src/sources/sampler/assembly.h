/* Gives a profile the instructions of its functions. Each is disassembled once. */
#ifndef PMTOP_SOURCES_SAMPLER_ASSEMBLY_H
#define PMTOP_SOURCES_SAMPLER_ASSEMBLY_H

#include "pmtop/sources/sampler/sampling_plan.h"
#include "sources/sampler/profile_builder.h"

struct assembly;

/* Both must outlive it. */
struct assembly *assembly_new(struct profile_builder *builder,
			      const struct profiler_options *options);
void assembly_free(struct assembly *self);

/* For a profile that the builder has just reported. The rest is as in struct request. */
void assembly_report(struct assembly *self, struct profile *profile, const char *lines_of,
		     const char *assembly_of);

#endif
