/* Fetches the debug files of hot objects from a debuginfod server, and has their code named again.
 */
#ifndef PMTOP_SOURCES_SAMPLER_DEBUG_FETCH_H
#define PMTOP_SOURCES_SAMPLER_DEBUG_FETCH_H

#include "sources/sampler/profile_builder.h"

struct debug_fetch;

/* It fetches nothing until it is allowed to. */
struct debug_fetch *debug_fetch_new(struct profile_builder *builder);
void debug_fetch_free(struct debug_fetch *self);
void debug_fetch_allow(struct debug_fetch *self, bool allowed);

/*
 * Starts what is due, and takes in what has come. Call it some times a second, and with `waits`
 * before a report that will have no successor. That wait is limited, ends at a signal, and shows
 * its progress on a terminal.
 */
void debug_fetch_work(struct debug_fetch *self, bool waits);

/* Fills in the `fetches` of a profile that the builder has just reported, and notes failures. */
void debug_fetch_report(struct debug_fetch *self, struct profile *profile);

#endif
