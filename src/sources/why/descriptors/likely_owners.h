/* Of the processes that have a descriptor, those that are likely to use it. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_LIKELY_OWNERS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_LIKELY_OWNERS_H

#include "sources/why/descriptors/descriptor_wait.h"
#include "sources/why/descriptors/file_owners.h"

/*
 * Fills in wait->others. It leaves out pmtop, and those that only inherited the descriptor or
 * handed it on, unless there are no others.
 */
void likely_owners_name(const struct owners *owners, pid_t waiter, struct descriptor_wait *wait);

/* 0 if it is not known. */
pid_t parent_of(pid_t pid);

#endif
