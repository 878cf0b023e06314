/*
 * One task over one interval. It never changes once the engine has given out a frame with it, so
 * the row of a sleeping task is shared by all frames until the task runs.
 */
#ifndef PMTOP_MODEL_ROW_H
#define PMTOP_MODEL_ROW_H

#include "pmtop/base/pressure.h"
#include "pmtop/model/call_list.h"
#include "pmtop/model/reading.h"
#include "pmtop/model/row_detail.h"
#include "pmtop/model/task.h"
#include "pmtop/model/waits.h"

enum row_kind {
	ROW_TASK,
	ROW_TREE,      /* a launched command with all its descendants */
	ROW_SUM,       /* of other rows */
	ROW_CGROUP,    /* what a cgroup's own files say; see model/cgroup_row.h */
	ROW_REMAINDER, /* the part of a known total that is in no task's row */
	/* The remaining kinds come only from counting the whole machine. */
	ROW_CPU,
	ROW_IDLE,
	ROW_OUTSIDE, /* tasks outside this PID namespace */
	ROW_KIND_COUNT
};

/* What the field table reads from /proc/PID/stat. Reach the values through model/field.h. */
struct stat_values {
	uint64_t items[4];
};

struct row {
	atomic_uint references;
	enum row_kind kind;
	bool ran, exited;
	bool partial;	      /* counted for only part of the interval */
	bool stale;	      /* it ran, and its state and memory have not been read since */
	bool cpu_unknown;     /* there is no interval yet, or it exited with no counter on it */
	bool cpu_lower_bound; /* part of its CPU time is unknown */
	bool moved;	      /* it ran, and changed cgroup in this interval */
	bool rss_summed;     /* over several processes, so that shared pages count more than once */
	bool lacks_sleepers; /* a sum of recorded rows, without the memory of tasks that slept */
	bool stuck; /* it did not run, though it has work to do: it is queued, stalled or deadlocked
		     */
	bool from_bpf; /* its accounts are those that the BPF program saved when it exited */
	char state;
	/*
	 * In a row that frames share: how many threads are blocked throughout. See row_reading().
	 */
	uint32_t sleepers;
	int cpu; /* the number of a CPU's row */
	uint16_t slot_count, core_count;
	struct task *task;
	uint64_t cpu_ns;
	struct stat_values stat;
	uint64_t memory_bytes;	  /* of a cgroup: all that is charged to it; 0 if unknown */
	uint64_t tasks;		  /* in a sum: how many processes ran */
	uint64_t asleep_since_ns; /* with `sleepers`: elapsed_ns when its totals were last right */
	union {			  /* each is NULL unless it was read */
		struct {
			struct waits *waits;
			struct pressure *pressure; /* of a cgroup */
			struct call_list *syscalls, *files;
		};
		void *details[DETAIL_COUNT];
	};

	struct reading readings[]; /* followed by the core shares */
};

/* What one core type of a hybrid CPU added to a reading. */
struct core_share {
	uint64_t raw, running_ns;
	uint64_t enabled_ns; /* CPU time on this core type; 0 if the type lacks the event */
};

void core_share_add(struct core_share *sum, const struct core_share *added);

/*
 * Scales each of the core types whose bit is set in `types` by its own coverage, and adds them up.
 * Returns the sum of their shares, and the estimate in *count.
 */
struct core_share core_shares_estimate(const struct core_share *shares, size_t core_count,
				       unsigned types, uint64_t *count);

/* A slot's shares, one for each of the layout's core types. */
static inline struct core_share *row_shares(const struct row *row, size_t slot)
{
	return (struct core_share *)(row->readings + row->slot_count) + slot * row->core_count;
}

/* In bytes, without what it points to. */
size_t row_size(size_t slot_count, size_t core_count);

/* All else is zeros. */
struct row *row_allocate(size_t slot_count, size_t core_count, enum row_kind kind,
			 struct task *task);

/* Every reading has this status, unless the layout gives one of higher precedence. */
struct row *row_new(const struct layout *layout, enum row_kind kind, struct task *task,
		    enum status status);
struct row *row_new_remainder(const struct layout *layout, enum status status);
struct row *row_copy(const struct row *row);
struct row *row_ref(struct row *row);
void row_unref(struct row *row);

void row_set_task(struct row *row, struct task *task);

/* Takes a copy. `pressure` may be NULL. */
void row_set_pressure(struct row *row, const struct pressure *pressure);

/* Gives a bytewise copy of a row its own references to the details. Returns whether it has any. */
bool row_share_details(struct row *copy);
void row_clear_details(struct row *row);

/* The memory of its details, in bytes. */
size_t row_details_size(const struct row *row);

/*
 * Adds a row's details to a sum over time, or else to a sum of tasks. Returns a bit for each detail
 * whose lack leaves a gap in the sum.
 */
unsigned row_add_details(struct row *sum, const struct row *row, uint64_t span_ns, bool over_time);

/* `intervals` is 0 for a sum of tasks. `lacking` has bits from row_add_details(). */
void row_finish_details(struct row *sum, size_t intervals, unsigned lacking);

/* Gives the copy of a sum details of its own, so that it can be finished while the sum goes on. */
void row_unshare_details(struct row *copy);

/* An interval, among those that have been counted with one layout. */
struct interval {
	uint64_t span_ns;
	uint64_t elapsed_ns; /* the sum of the spans, up to and with this one */
};

/*
 * A slot's reading in an interval. Use it for any row that is shown or added up, because wall time
 * passes without the row changing: duration_time is in no row, and neither is a sleeper's
 * blocked-time. The coverage of a lower bound is of all the row's CPU time.
 */
struct reading row_reading(const struct layout *layout, const struct row *row, size_t slot,
			   struct interval interval);

/* Likewise, the time of one of its waits. */
static inline uint64_t row_wait_ns(const struct row *row, const struct wait *wait, uint64_t span_ns)
{
	return row->sleepers ? multiply_capped(wait->threads, span_ns) : wait->ns;
}

/*
 * For a pass over thousands of rows, which are seldom cached: asks for those that come soon after
 * rows[index]. The readings of a sleeper are left, as they are seldom read.
 */
static inline void rows_prefetch(struct row *const *rows, size_t index, size_t count)
{
	const size_t far = 6, near = 3, line = 64;

	if (index + far >= count)
		return;

	const struct row *soon = rows[index + near];

	__builtin_prefetch(rows[index + far]);
	if (!soon->ran)
		return;
	__builtin_prefetch(soon->task);
	for (const char *at = (const char *)soon + line;
	     at < (const char *)(soon->readings + soon->slot_count); at += line)
		__builtin_prefetch(at);
}

/* Whether it has something to show: it ran, or it should have. */
static inline bool row_is_active(const struct row *row)
{
	return row->ran || row->stuck;
}

/* From a row of the same layout. */
void row_copy_slot(struct row *row, const struct row *from, size_t slot);

/*
 * Stores a sum of readings in a slot. The accumulator and the row's core shares must have been made
 * from the same readings.
 */
void row_store_sum(struct row *row, size_t slot, const struct accumulator *accumulator);

/* Blames another program's CPU-wide events for the time that its events were not counted. */
void row_mark_counters_held(struct row *row);

/* For a sum that may lack the time of sleeping tasks, as a recording left them out. */
void row_mark_unrecorded_sleep(const struct layout *layout, struct row *row);

/* Gives a slot a status without a count, unless it has one of higher precedence. */
void row_set_status(struct row *row, size_t slot, enum status status);

const char *row_kind_name(enum row_kind kind);

/* Whether the row is listed among the tasks but stands for no task, as [idle] does. */
bool row_is_pseudo(const struct row *row);

/* Whether any slot has it. */
bool row_has_status(const struct row *row, enum status status);

/* Whether it ran with no counter on it. */
bool row_uncounted(const struct row *row);

/* Whether it ran, and some count that this machine can give is missing or only a lower bound. */
bool row_is_incomplete(const struct row *row);

/* Whether two rows, perhaps of different intervals, are about the same thing. */
bool row_same(const struct row *a, const struct row *b);

/* Some rows, with a reference to each. */
struct row_list {
	struct row **items;
	size_t count;
};

void row_list_free(struct row_list *list);

#endif
