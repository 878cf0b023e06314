/*
 * A row's waits, without its idle threads. Those are the threads that did less than the row's
 * busier ones: see enum activity. If all of them slept, none is left out.
 */
#ifndef PMTOP_VIEW_TABLE_WAIT_SUMMARY_H
#define PMTOP_VIEW_TABLE_WAIT_SUMMARY_H

#include "pmtop/view/table/cell.h"

struct wait_summary {
	enum activity level; /* a wait below this one is an idle thread's */
	uint64_t reason_ns[WAIT_REASON_COUNT];
	uint64_t idle_ns;

	/* In percent of the time of the threads that are not idle. They add up to 100. */
	double running, queued, throttled, blocked;

	/*
	 * The longest wait for the main reason, or NULL. Stalls come first if they are long enough,
	 * and `waiting` is then in percent of the time of the stalled threads.
	 */
	const struct wait *main;
	double waiting;
	bool stalled;
};

/* Returns false, and leaves all zeros, if the row's waits are not known. */
bool wait_summary_make(const struct frame *frame, const struct row *row,
		       struct wait_summary *summary);

/* The main reason as a word, or "quota" for a row that is throttled. */
struct cell wait_summary_cell(const struct frame *frame, const struct row *row);

/* The time of all the row's threads in one kernel function. */
struct wait_site {
	enum wait_reason reason;
	const char *function; /* borrowed from the row */
	uint64_t ns, idle_ns;
	bool sampled;
};

/* Longest first. The row must have waits. The caller frees the array. */
struct wait_site *wait_summary_sites(const struct frame *frame, const struct row *row,
				     size_t *count);

#endif
