/* Turns the kernel's accounts and the tally of samples into findings. */
#ifndef PMTOP_SOURCES_WHY_FINDINGS_H
#define PMTOP_SOURCES_WHY_FINDINGS_H

#include "sources/why/watched.h"

/*
 * Fills in the findings of a `why` that has its span, with its numbers of threads and its idle and
 * busy time. `since` is when that span began.
 */
void findings_make(struct why *why, struct watch *watch, uint64_t since);

#endif
