/*
 * What the profiler knows about each process: its name, its code, and whether it is part of the
 * target. The records of forks, execs and mmaps keep that current, and /proc fills the gaps.
 */
#ifndef PMTOP_SOURCES_SAMPLER_PROCESSES_H
#define PMTOP_SOURCES_SAMPLER_PROCESSES_H

#include "pmtop/model/profile.h"
#include "pmtop/symbols/runtimes/jit_map.h"
#include "sources/sampler/code_cache.h"
#include "sources/sampler/mappings.h"

struct process {
	pid_t pid;
	/* The process whose events it is sampled with, its own or inherited; 0 for none yet. */
	pid_t root;
	bool was_attached;    /* it has had a root, or was refused one */
	bool is_given;	      /* it is one of the target's given processes, or of their tree */
	unsigned waits_found; /* for missed_waits.c */
	struct task *task;    /* what it was last matched as; NULL if the target doesn't filter */

	/* Private. */
	struct stack_frame *command;
	struct thread_name *threads;
	struct mappings *mappings; /* NULL while they are not followed */
	bool needs_maps;	   /* they should be read from /proc */
	unsigned execs_ahead;	   /* /proc shows a later program than its records have reached */
	struct jit_map *jit;
	uint64_t
		jit_since_ns; /* the wall time at which it left a program that had JIT code; or 0 */
	bool matches;
	uint64_t seen_at, recheck_at;
	bool exited, gone;
	bool loading;  /* it has called exec, and mapped nothing yet */
	bool detached; /* the kernel took its events off it then */
	UT_hash_handle hh;
};

/* Set the first two, and zero the rest. */
struct processes {
	const struct profile_target *target;
	struct object_table objects;

	bool by_thread;	   /* the names of threads are followed */
	bool only_given;   /* others are sampled too, and are no part of the target */
	bool any_detached; /* of the target's, since the last processes_take_detached() */
	struct process *by_pid;
	struct code_cache *code;
	unsigned sweeps;
};

void processes_free(struct processes *self);

/* Finds or adds a process. It is valid until the next sweep. */
struct process *processes_get(struct processes *self, pid_t pid);

/* Each record goes to the first as soon as it is read, and to the second in order of time. */
void processes_note_pending_exec(struct processes *self, const struct perf_record *record);
void processes_follow(struct processes *self, const struct perf_record *record, uint64_t wall_ns);

/*
 * Names the processes that exist now. No record does that, and one may exit or call exec before its
 * samples are handled.
 */
void processes_name_all(struct processes *self);

/*
 * Whether some process of the target has run without its events, after a setuid exec. With
 * `restart`, the next call tells only of those that are still there.
 */
bool processes_take_detached(struct processes *self, bool restart);

/* After records may have been missed. */
void processes_reread(struct processes *self);

/* Reads what JITs have added to their map files. */
void processes_update_jit_maps(struct processes *self);

/*
 * Forgets the processes that had already gone at the last sweep, and the code that only they had.
 */
void processes_sweep(struct processes *self);

bool process_is_in_target(struct processes *self, struct process *process);
struct stack_frame *process_command(struct processes *self, struct process *process);

/* What a thread's stacks start with: its own name with `by_thread`, or else the command. */
struct stack_frame *process_stack_root(struct processes *self, struct process *process, pid_t tid);

/* `tid` is a thread of the process that ran lately. */
struct mappings *process_mappings(struct processes *self, struct process *process, pid_t tid);
struct stack_frame *process_name_jit_code(struct processes *self, struct process *process,
					  const struct perf_record *sample, uint64_t address);

#endif
