/* All that measures one task under one plan: counters, the /proc fallback, and totals. */
#ifndef PMTOP_COLLECT_METER_H
#define PMTOP_COLLECT_METER_H

#include "pmtop/collect/attach.h"
#include "pmtop/collect/fallback.h"
#include "pmtop/collect/watch.h"

struct meter {
	const struct plan *plan;
	struct attachment attachment;
	struct fallback *fallback;
	const struct task *denied_as; /* compared only: another identity is worth another try */
	uint64_t attached_at_ns;      /* the task's CPU clock then */
	uint64_t seen_ns, unseen_ns;  /* of the last interval's CPU time while attached */
	bool froze;		      /* in the interval before, the counters saw none of it */
	uint64_t totals[];	      /* by slot */
};

/* A task of another user is denied from the start unless `privileged`. */
struct meter *meter_new(const struct plan *plan, const struct watch *watch, bool privileged);

/* Hands over the counters, for the caller to close. May return NULL. */
struct counters *meter_detach(struct meter *meter, enum status why);
struct counters *meter_free(struct meter *meter);

/* Makes the /proc fallback count from now. */
void meter_prime(struct meter *meter, const struct watch *watch);

/* When its next reading would hold more than one interval. */
void meter_drop_fallback(struct meter *meter);

void meter_attach(struct meter *meter, struct watch *watch, bool busy, size_t descriptors);

/* Fills in a row for a task that ran. `cpu_ns` is its CPU clock now. Fails if a read did. */
bool meter_read(struct meter *meter, const struct watch *watch, uint64_t cpu_ns, struct row *row);

/* Whether the last read saw so little of the CPU time that the task should be looked at. */
bool meter_suspicious(const struct meter *meter);

/* Judges such a row once the task's details are fresh. Fails if the counters are dead. */
bool meter_judge(struct meter *meter, const struct watch *watch, struct row *row);

/* Adds a finished row to the totals, and the totals to the row. */
void meter_account(struct meter *meter, struct row *row);

/* Returns whether any was not 0. */
bool meter_clear_totals(struct meter *meter);

#endif
