/* The types that describe an encoded event: its attributes on each PMU, and why it can't open. */
#ifndef PMTOP_PMU_EVENT_H
#define PMTOP_PMU_EVENT_H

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

#endif
