/*
 * One ring for each CPU, however many threads write to it. Each belongs to an event of pmtop's own
 * that counts nothing, so it outlives the target.
 */
#ifndef PMTOP_SOURCES_SAMPLER_CPU_RINGS_H
#define PMTOP_SOURCES_SAMPLER_CPU_RINGS_H

#include "pmtop/base/error.h"
#include "sources/sampler/perf_record.h"

struct cpu_rings {
	struct cpu_ring {
		int cpu, fd;
		void *map;   /* a header page, then the data */
		int watcher; /* see cpu_rings_watch_kernel(); or -1 */
	} * items;
	size_t count;
	size_t data_size;  /* a power of two */
	size_t stack_size; /* how much of the user stack is copied; 0 for samples without stacks */
};

/*
 * `busy` is for many events, or for samples that may come much faster for a while. Tries smaller
 * and smaller rings before it fails. Close them either way.
 */
bool cpu_rings_open(struct cpu_rings *rings, bool stacks, bool busy, struct error *error);
void cpu_rings_close(struct cpu_rings *rings);

/* Asks for records of BPF programs and other generated code. Returns whether that is permitted. */
bool cpu_rings_watch_kernel(struct cpu_rings *rings);

/* Gives an event the clock and record layout of the rings. Its CPU must be its ring's too. */
void cpu_rings_conform(const struct cpu_rings *rings, struct perf_event_attr *attr);

/* Appends what has been written, unsorted. */
void cpu_rings_drain(const struct cpu_rings *rings, struct record_batch *batch);

#endif
