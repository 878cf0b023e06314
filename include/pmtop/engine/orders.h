/* What the engine is asked to do. The user's flags and keys make these. */
#ifndef PMTOP_ENGINE_ORDERS_H
#define PMTOP_ENGINE_ORDERS_H

#include "pmtop/model/source.h"
#include "pmtop/view/table/table.h"

struct orders {
	struct request request;	  /* for the source */
	struct settings settings; /* the interval, and how rows are kept and shown */
	struct viewport viewport; /* the rows whose details are wanted */
	uint64_t range_start;	  /* in a replay of profiles: add up from this position; or 0 */
	bool paused;		  /* stops a replay; counting goes on regardless */
};

/* Replaces `to`, which then holds its own references. It must be such a copy, or all zeros. */
void orders_copy(struct orders *to, const struct orders *from);
void orders_free(struct orders *orders);

bool orders_same_request(const struct orders *a, const struct orders *b);

#endif
