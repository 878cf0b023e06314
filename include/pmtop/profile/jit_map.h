/*
 * The names of one process's generated code, from its perf-PID.map. A JIT adds to that file as it
 * compiles, writes it anew on request, or writes it only as it exits.
 */
#ifndef PMTOP_PROFILE_JIT_MAP_H
#define PMTOP_PROFILE_JIT_MAP_H

#include <stdio.h>
#include <sys/types.h>

#include "pmtop/model/function_name.h"

struct jit_map;

/* `tid` is a thread of the process that still runs. `names` must outlive the map. */
struct jit_map *jit_map_new(struct function_names *names, pid_t pid, pid_t tid);

/* Reads the file a last time. */
void jit_map_free(struct jit_map *self);

/* Reads what has changed in the file, and gives the placeholders that it covers their names. */
void jit_map_update(struct jit_map *self);

/* Adds a file's whole lines, from its position on. A line replaces earlier ones that it overlaps.
 */
void jit_map_parse(struct jit_map *self, FILE *file);

/* The name that the file has given an address so far, or NULL. The map keeps the reference. */
struct function_name *jit_map_find(struct jit_map *self, uint64_t address);

/* A placeholder for an address that has no name yet. The map keeps the reference. */
struct function_name *jit_map_await(struct jit_map *self, uint64_t address);

#endif
