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
};

/* The event on one PMU. */
struct variant {
	union perf_attr attr;
	const struct pmu *pmu; /* NULL where sysfs lists none for it */
};

struct encoding {
	struct variant *variants;
	size_t count;
	enum event_class class;
	bool scoped; /* its spelling chose user or kernel mode */
};

/* Fails only for a wrong spelling. The encoding borrows from `pmus`. Free it either way. */
bool encode_event(const struct pmus *pmus, const char *spec, struct encoding *encoding,
		  struct error *error);
void encoding_free(struct encoding *encoding);

/* Checks the spelling of all a set's events. */
bool encode_check(const struct eventset *set, struct error *error);

#endif
