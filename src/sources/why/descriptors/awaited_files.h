/* The files that a thread, or any thread of a process, sleeps on. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_AWAITED_FILES_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_AWAITED_FILES_H

#include "sources/why/descriptors/wait_sets.h"

struct awaited_files {
	uint64_t *keys; /* of file_key(), sorted; the caller frees it */
	size_t count;
	bool partial; /* a thread runs, or could not be read */
};

bool call_awaits(struct wait_sets *sets, const struct descriptor_call *call, uint64_t key);

struct awaited_files awaited_files_of(struct wait_sets *sets, struct search_budget *budget,
				      pid_t pid);
bool awaited_files_have(const struct awaited_files *files, uint64_t key);

#endif
