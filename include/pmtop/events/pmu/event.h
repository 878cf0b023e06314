/* The types that describe an encoded event: its attributes on each PMU, and why it can't open. */
#ifndef PMTOP_EVENTS_PMU_EVENT_H
#define PMTOP_EVENTS_PMU_EVENT_H

#include "pmtop/events/account.h"
#include "pmtop/events/layout.h"
#include "pmtop/events/pmu/sysfs.h"
#include "pmtop/linux/perf.h"

enum event_class {
	CLASS_CORE,	/* It needs one of a core's hardware counters. */
	CLASS_SOFTWARE, /* It always runs, so all such events can share one group. */
	CLASS_OTHER,	/* It is on another PMU that can count for a task. */
	CLASS_MACHINE,	/* It counts for a whole package or device. */
};

#define SUBTRACTED_MAX 3
#define REASON_MAX 512

struct probe_result {
	enum status status;
	char reason[REASON_MAX]; /* "cause; remedy", or "" */
};

/* An event as encoded for one PMU. On a hybrid CPU, an event has a variant for each core type. */
struct variant {
	union perf_attr attr;
	const struct pmu *pmu; /* NULL where sysfs lists none for it */
	bool under_slots;      /* It counts only in a group led by Intel's slots event. */
	/*
	 * The counts of these events are subtracted from this one's. They differ from it only in
	 * their config.
	 */
	uint64_t subtracted[SUBTRACTED_MAX];
	size_t subtracted_count;
};

struct encoding {
	struct variant *variants;
	size_t count;
	enum event_class class;
	enum account account; /* such an event has no variants */
	bool scoped;	      /* Its modifiers or terms chose user or kernel mode. */
	bool guests_chosen;   /* Its modifiers chose the host or guests. */
	bool kernel_only;     /* It occurs in the kernel, so user mode would read a false 0. */
	double scale;	      /* The factor that sysfs gives for its counts, or 0. */
	char unit[24];
	struct probe_result open_error; /* STATUS_OK, or why opening it can't even be tried. */
	char *unknown_name;		/* The name, if encoding failed because no event has it. */
};

#endif
