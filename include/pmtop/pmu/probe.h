/* Finds out, by opening it on pmtop itself, whether and in what scope an event can be counted. */
#ifndef PMTOP_PMU_PROBE_H
#define PMTOP_PMU_PROBE_H

#include "pmtop/pmu/diagnose.h"
#include "pmtop/pmu/encode.h"

/* What /proc can tell in an event's place. */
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
	struct probe_result result; /* of perf_event */
	enum scope scope;
	bool restricted;	/* to user mode, for want of permission */
	bool host_only;		/* the driver refuses to count guests */
	bool slots;		/* it is one of Intel's top-down events, on some core type */
	size_t offline;		/* core types on which it can't be tried yet */
	enum proc_counter proc; /* stands in where the result is not ok */
};

struct probe_options {
	bool user_only;
	bool machine;	/* it will be counted on CPUs, not on tasks */
	bool sampling;	/* it must be able to interrupt, and /proc can't stand in */
	bool ungrouped; /* each event must lead a group of its own */
	bool nonzero;	/* any running code makes it count */
};

/* Leaves the encoding with the variants that open, set to the scope that they open in. */
void probe_event(const struct pmus *pmus, struct encoding *encoding,
		 const struct probe_options *options, struct probe *probe);

/* Encodes first; a wrong spelling is unsupported. The caller frees the encoding. */
void probe_spec(const struct pmus *pmus, const char *spec, const struct probe_options *options,
		struct encoding *encoding, struct probe *probe);

/* An event that counts nothing, and that anyone who may use perf_event may open. */
union perf_attr probe_dummy(void);

/* Opens and closes. Returns 0 or -errno. */
int probe_open(const union perf_attr *attr, pid_t tid, int cpu);

#endif
