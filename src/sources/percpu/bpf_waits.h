/* What the BPF program notes about waiting: threads that exited, and who took whose CPU. */
#ifndef PMTOP_SOURCES_PERCPU_BPF_WAITS_H
#define PMTOP_SOURCES_PERCPU_BPF_WAITS_H

#include "pmtop/linux/bpf/accounting.h"
#include "pmtop/model/frame.h"
#include "sources/accounts/task_account.h"
#include "sources/tasks/process_table.h"

struct bpf_waits {
	struct thread_exits exits;
	struct preemption *preemptions;
	size_t preemption_count;
	bool lacks_first_waits; /* see bpf_waits_first_ns() */
};

/*
 * Where hundreds of tasks run, each is queued for moments behind dozens of others, and reading all
 * those pairs is the dearest part of a refresh. Returns how much of each process's queued time need
 * not be blamed on anyone in the next interval, if that is like one in which so many ran.
 */
uint64_t bpf_waits_first_ns(const struct request *request, size_t ran, uint64_t span_ns);

/* Empties the map `side`. `capacity` is its size. */
void bpf_waits_read(struct bpf_waits *self, struct accounting *accounting, unsigned side,
		    size_t capacity);
void bpf_waits_free(struct bpf_waits *self);

/* Gives the rows that have waits their preemptors. The rows of tasks must be in order. */
void bpf_waits_blame(const struct bpf_waits *self, struct frame *frame,
		     const struct process_table *table);

#endif
