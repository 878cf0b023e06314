/* From an event in perf's syntax to the attributes that the kernel takes. */
#ifndef PMTOP_PMU_ENCODE_H
#define PMTOP_PMU_ENCODE_H

#include "pmtop/base/error.h"
#include "pmtop/model/layout.h"
#include "pmtop/pmu/sysfs.h"
#include "pmtop/sys/perf.h"

enum event_class {
	CLASS_CORE,	/* needs one of a core's counters */
	CLASS_SOFTWARE, /* always runs, so all can share one group */
	CLASS_OTHER,	/* another PMU that counts for a task */
	CLASS_MACHINE,	/* counts for a package or a device */
};

#define SUBTRACTED_MAX 3
#define REASON_MAX 512

struct probe_result {
	enum status status;
	char reason[REASON_MAX]; /* "cause; remedy", or "" */
};

/* The event on one PMU. */
struct variant {
	union perf_attr attr;
	const struct pmu *pmu; /* NULL where sysfs lists none for it */
	bool under_slots;      /* it counts only in a group that Intel's slots event leads */
	/* The configs of events, otherwise like it, whose counts are taken from its own. */
	uint64_t subtracted[SUBTRACTED_MAX];
	size_t subtracted_count;
};

struct encoding {
	struct variant *variants;
	size_t count;
	enum event_class class;
	bool scoped;	    /* its spelling chose user or kernel mode */
	bool guests_chosen; /* its spelling chose the host or guests */
	bool kernel_only;   /* it happens in the kernel, so in user mode it would read a false 0 */
	double scale;	    /* 0 if it has none */
	char unit[24];
	struct probe_result open_error; /* ok, or why it can't even be tried */
	char *unknown_name;		/* set where the failure is a name that nothing here has */
};

/* Fails only for a wrong spelling. The encoding borrows from `pmus`. Free it either way. */
bool encode_event(const struct pmus *pmus, const char *spec, struct encoding *encoding,
		  struct error *error);
void encoding_free(struct encoding *encoding);

/* A generic, cache or raw name. */
bool encode_builtin(const char *name, struct perf_event_attr *attr);

/* Points such an event at one PMU. */
void encode_bind(const struct pmus *pmus, const struct pmu *pmu, struct perf_event_attr *attr);

/* Swaps a generic event for an Arm PMU's own. Before Linux 6.6, hybrids need that for all of them,
 * and cores without pc_write_retired for branches. */
bool encode_native(const struct pmus *pmus, struct variant *variant);

#endif
