/*
 * Raw counts, times and statuses, or a profile. A frame never changes once the engine has published
 * it, so any thread may read it and hold a reference.
 */
#ifndef PMTOP_MODEL_FRAME_H
#define PMTOP_MODEL_FRAME_H

#include "pmtop/model/profile.h"
#include "pmtop/model/settings.h"
#include "pmtop/model/why.h"

/* The running totals of one kind of aggregate, over the tasks of one selection. */
struct aggregate_totals {
	enum row_by by;
	struct selection selection;
	struct row_list rows; /* by key. Each is of the last interval in which a member ran */
};

enum frame_kind {
	FRAME_INTERVAL,
	FRAME_PROFILE, /* an interval of samples, which has no rows */
	FRAME_WHY,     /* findings, which have no rows either */
	FRAME_TOTAL,   /* many intervals. Its rows are in a table; see view/table/table_total.h */
	FRAME_SUMMARY, /* the whole run of a command, or of pmtop stat */
};

struct frame {
	atomic_uint references;
	struct layout *layout;
	enum frame_kind kind;
	struct multiplexing multiplexing;
	unsigned generation; /* of the request that it answers */
	uint64_t time_ns;    /* wall time at the interval's end */
	uint64_t position;   /* in a replay: its place in the recording; see base/timespan.h */
	uint64_t boot_ns;    /* wall time at boot */
	uint64_t span_ns;    /* 0 for the list of tasks that comes before the first interval */
	uint64_t elapsed_ns; /* as in struct interval */
	uint64_t missed_intervals; /* in a replay: those just before it that were not recorded */
	double load;
	struct pressure pressure;    /* of the machine; read only for a set that has waits */
	struct machine_usage *usage; /* read only for the screen and for recordings; or NULL */
	bool threads;		     /* its rows are threads */
	size_t processes, ran;
	size_t uncounted;   /* processes that ran without counters */
	size_t over_budget; /* those of them that lacked descriptors */
	struct row **rows;  /* tasks, by process and then thread id */
	size_t row_count;
	size_t kept_count;	 /* its last rows, which exited earlier and are kept by --sticky */
	bool has_kept_rows;	 /* it came with such rows, as in some recordings */
	struct row *total;	 /* of the launched tree, the first part, or else all the rows */
	uint64_t unseen_ns;	 /* CPU time that belongs to no row; 0 unless it is large */
	bool overflowed;	 /* with -a: the kernel's map of tasks was full */
	bool within_cgroup;	 /* it was recorded with -G */
	bool lacks_sleepers;	 /* it was recorded without the rows of tasks that did not run */
	struct row_list cgroups; /* by path; see model/cgroup_row.h */
	bool whole_machine;	 /* the frame has CPU rows and a machine row only if this is set */
	bool some_cpus;		 /* only those of -C were counted */
	struct row **cpus;
	size_t cpu_count;
	struct row_list parts; /* of a fixed target: one, or one for each cgroup and CPU */
	struct row *machine;   /* the machine-wide events, if the set has any */
	struct aggregate_totals *aggregate_totals; /* for the views that are shown or recorded */
	size_t aggregate_total_count;
	struct profile *profile; /* only in a FRAME_PROFILE */
	struct why *why;	 /* only in a FRAME_WHY */
	bool details_unread; /* the source left some rows stale, for the engine to choose among */
	enum caveat usage_caveat; /* in a summary: of the command's user and system time */
	int exit_status;	  /* in a summary */
};

struct frame *frame_new(struct layout *layout);
struct frame *frame_ref(struct frame *frame);
void frame_unref(struct frame *frame);

/* A copy of all but its lists of rows, and its profile. Its lists of aggregates are empty. */
struct frame *frame_copy_head(const struct frame *frame);

/* Takes over the caller's reference. */
void frame_add(struct frame *frame, struct row *row);

/* Likewise. The first part is also the frame's total. */
void frame_add_part(struct frame *frame, struct row *row);

/* Orders the rows of tasks by process, thread and start time. */
int frame_compare_rows(const struct row *a, const struct row *b);

/* Puts rows that were added out of order in their place. */
void frame_sort(struct frame *frame);

/* Counts the processes, and sums the rows unless there is a total already. */
void frame_finish(struct frame *frame);

/* Before publishing: blames another program's CPU-wide events for what was not counted. */
void frame_mark_counters_held(struct frame *frame);

/* Given a row of any frame, returns this frame's row for the same task or CPU, or NULL. */
struct row *frame_find(const struct frame *frame, const struct row *wanted);

/* The same tasks with nothing counted yet, to show while another set is being attached. */
struct frame *frame_blank(const struct frame *frame, struct layout *layout);

/* Before publishing: adds the rows that had exited by the frame before, as idle ones. */
void frame_keep_exited(struct frame *frame, const struct frame *before);

static inline struct interval frame_interval(const struct frame *frame)
{
	return (struct interval){ frame->span_ns, frame->elapsed_ns };
}

/* See row_reading(). */
static inline struct reading frame_reading(const struct frame *frame, const struct row *row,
					   size_t slot)
{
	return row_reading(frame->layout, row, slot, frame_interval(frame));
}

/* Whether its rows' waits say who had their CPUs. */
static inline bool frame_has_preemptors(const struct frame *frame)
{
	return frame->whole_machine && frame->layout->accounts & ACCOUNT_BIT(ACCOUNT_QUEUED);
}

static inline bool frame_is_total(const struct frame *frame)
{
	return frame->kind == FRAME_TOTAL;
}

static inline bool frame_is_summary(const struct frame *frame)
{
	return frame->kind == FRAME_SUMMARY;
}

#endif
