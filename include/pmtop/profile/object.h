/* Something that holds code: a file, the vdso, the kernel, or one process's generated code. */
#ifndef PMTOP_PROFILE_OBJECT_H
#define PMTOP_PROFILE_OBJECT_H

#include <sys/types.h>

#include "pmtop/profile/symtab.h"

enum object_kind {
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_KERNEL,
	OBJECT_JIT,
	OBJECT_UNKNOWN
};

struct object {
	enum object_kind kind;
	char *path;
	uint64_t inode;
	pid_t pid; /* the process that generated the code, for OBJECT_JIT */
	bool loaded;
	struct symtab symbols; /* by file offset; by address for the kernel and generated code */
	off_t jit_size;
	FILE *jit_file; /* kept open, as it goes on growing and may be deleted */
};

/*
 * Loads the symbols, on the first call only. Process `pid` has the object mapped at [start, end).
 */
void object_load(struct object *object, pid_t pid, uint64_t start, uint64_t end);

/* Reads what a JIT has added to its perf-PID.map. */
void object_update(struct object *object);

void object_free(struct object *object);

#endif
