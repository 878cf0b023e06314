/* Whether an event has a count, or why not. */
#ifndef PMTOP_EVENTS_STATUS_H
#define PMTOP_EVENTS_STATUS_H

#include "pmtop/base/util.h"

/* Where several apply, a cell shows the one that comes first here. */
enum status {
	STATUS_UNSUPPORTED,
	STATUS_DENIED,
	STATUS_IDLE,
	STATUS_OVER_BUDGET,
	STATUS_PENDING,
	STATUS_UNSEEN,
	STATUS_LOST,
	STATUS_STARVED,
	STATUS_OK,
	STATUS_COUNT
};

const char *status_name(enum status status);
const char *status_reason(enum status status);

/* Of two statuses, the one that takes precedence; and the other one. */
enum status status_first(enum status a, enum status b);
enum status status_last(enum status a, enum status b);

/* Whether the event was open on a running task, so that it has a coverage. */
static inline bool status_has_coverage(enum status status)
{
	return status == STATUS_OK || status == STATUS_STARVED;
}

#endif
