/* Opens an event on pmtop itself to find out whether it can be counted, and in which modes. */
#ifndef PMTOP_EVENTS_PMU_PROBE_H
#define PMTOP_EVENTS_PMU_PROBE_H

#include "pmtop/events/pmu/diagnose.h"
#include "pmtop/events/pmu/encode.h"

/* The counters in /proc that can replace an event that perf_event can't count. */
enum proc_counter {
	PROC_NONE,
	PROC_CPU_TIME,
	PROC_FAULTS,
	PROC_MINOR_FAULTS,
	PROC_MAJOR_FAULTS,
	PROC_SWITCHES,
	PROC_MIGRATIONS,
	PROC_COUNTER_COUNT
};

struct probe {
	struct probe_result result; /* Whether perf_event can count it. */
	enum scope scope;
	bool restricted;	/* It is limited to user mode for lack of permission. */
	bool host_only;		/* The driver refuses to count guests. */
	bool slots;		/* It is an Intel top-down event on some core type. */
	size_t offline;		/* How many core types are offline, and so untried. */
	enum proc_counter proc; /* The fallback if the result is not STATUS_OK. */
};

struct probe_options {
	bool user_only;
	bool machine;		     /* The event will be counted on CPUs, not on tasks. */
	const struct cpu_list *cpus; /* If not NULL, only on these CPUs. */
	bool sampling;		     /* It must be able to interrupt, and /proc can't replace it. */
	bool ungrouped;		     /* Each event must lead a group of its own. */
	bool nonzero; /* Any running code makes it count, so 0 means it doesn't work. */
};

/*
 * Keeps only the encoding's variants that open, and sets each to the modes (user, kernel or both)
 * in which it opened.
 */
void probe_event(const struct pmus *pmus, struct encoding *encoding,
		 const struct probe_options *options, struct probe *probe);

/* Encodes and then probes. A misspelt event is unsupported. The caller frees the encoding. */
void probe_spec(const struct pmus *pmus, const char *spec, const struct probe_options *options,
		struct encoding *encoding, struct probe *probe);

/* An event that counts nothing, and that anyone who may use perf_event may open. */
union perf_attr probe_dummy(void);

/* Opens the event and closes it again. Returns 0 or -errno. */
int probe_open(const union perf_attr *attr, pid_t tid, int cpu);

#endif
