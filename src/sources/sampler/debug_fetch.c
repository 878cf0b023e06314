#include "sources/sampler/debug_fetch.h"

/* PLACEHOLDER */
struct debug_fetch *debug_fetch_new(UNUSED struct profile_builder *builder)
{
	return NULL;
}

void debug_fetch_free(UNUSED struct debug_fetch *self)
{
}

void debug_fetch_allow(UNUSED struct debug_fetch *self, UNUSED bool allowed)
{
}

void debug_fetch_work(UNUSED struct debug_fetch *self, UNUSED bool waits)
{
}

void debug_fetch_report(UNUSED struct debug_fetch *self, UNUSED struct profile *profile)
{
}
