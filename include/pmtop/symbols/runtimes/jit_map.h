/*
 * The names of one process's generated code, from its perf-PID.map. A JIT adds to that file as it
 * compiles, writes it anew on request, or writes it only as it exits.
 */
#ifndef PMTOP_SYMBOLS_RUNTIMES_JIT_MAP_H
#define PMTOP_SYMBOLS_RUNTIMES_JIT_MAP_H

#include <stdio.h>
#include <sys/types.h>

#include "pmtop/model/stack_frame.h"
#include "pmtop/symbols/refusals.h"

struct jit_map;

/*
 * `tid` is a thread of the process that still runs. A file that was last written before the wall
 * time `since_ns` is an earlier program's. The first two must outlive the map.
 */
struct jit_map *jit_map_new(struct stack_frames *frames, struct refusals *refusals, pid_t pid,
			    pid_t tid, uint64_t since_ns);

/* Reads the file a last time. */
void jit_map_free(struct jit_map *self);

/* Reads what has changed in the file, and gives the placeholders that it covers their names. */
void jit_map_update(struct jit_map *self);

/*
 * Adds a file's whole lines, from its position on. A line replaces what it overlaps.
 */
void jit_map_parse(struct jit_map *self, FILE *file);

/*
 * The name of what ran at an address at a time of clock_now(), or a placeholder if the file may yet
 * tell. The map keeps the reference.
 */
struct stack_frame *jit_map_name(struct jit_map *self, uint64_t address, uint64_t time);

/*
 * That memory has been mapped anew, so what the file says from now on is not about what ran there.
 */
void jit_map_stop_awaiting(struct jit_map *self, uint64_t start, uint64_t end);

#endif
