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
		void *map;
		int watcher; /* see cpu_rings_watch_kernel(); or -1 */
	} * items;
	size_t count;
	size_t data_size;
	struct sample_format format;
};

struct ring_needs {
	bool stacks;
	size_t events;
	bool bursts; /* samples may come much faster for a while */
};

/* Tries smaller and smaller rings before it fails. Close them either way. */
bool cpu_rings_open(struct cpu_rings *rings, const struct ring_needs *needs, struct error *error);
void cpu_rings_close(struct cpu_rings *rings);

/* Asks for records of BPF programs and other generated code. Returns whether that is permitted. */
bool cpu_rings_watch_kernel(struct cpu_rings *rings);

/* Gives an event the clock and record layout of the rings. Its CPU must be its ring's too. */
void cpu_rings_conform(const struct cpu_rings *rings, struct perf_event_attr *attr);

struct record_batch {
	struct perf_record *records;
	size_t count;
	size_t bytes;	  /* about how much memory they take */
	bool filled;	  /* a ring was found full */
	uint64_t damaged; /* times that unreadable data was skipped */
};

/* Appends what has been written, unsorted. */
void cpu_rings_drain(const struct cpu_rings *rings, struct record_batch *batch);

#endif
