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
};

/* Empties the map `side`. `capacity` is its size. */
void bpf_waits_read(struct bpf_waits *self, struct accounting *accounting, unsigned side,
		    size_t capacity);
void bpf_waits_free(struct bpf_waits *self);

/* Gives the rows that have waits their preemptors. The rows of tasks must be in order. */
void bpf_waits_blame(const struct bpf_waits *self, struct frame *frame,
		     const struct process_table *table);

#endif
