#include "pmtop/view/table/wait_summary.h"

#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* Shares of the interval, as divisors. */
#define BUSY_SHARE 10
#define STALL_SHARE 5

/* A reason for less of the time than this is not worth a place in the table. */
#define SHOWN_PERCENT_MIN 2
#define THROTTLED_PERCENT_MIN 10

static enum activity choose_level(const struct frame *frame, const struct row *row)
{
	const struct waits *waits = row->waits;
	enum activity level =
		add_capped(row->cpu_ns, waits->queued_ns) >= frame->span_ns / BUSY_SHARE
			? ACTIVITY_WORKED
			: ACTIVITY_SLEPT;

	for (size_t i = 0; i < waits->count; i++)
		level = MAX(level, MIN(waits->items[i].activity, ACTIVITY_WORKED));
	return level;
}

static enum wait_reason longest_reason(const uint64_t *ns, bool skip_locks)
{
	enum wait_reason longest = WAIT_OTHER;

	for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
		if (ns[reason] > ns[longest] && !(skip_locks && reason == WAIT_LOCK))
			longest = reason;
	return skip_locks && !ns[longest] ? WAIT_LOCK : longest;
}

static bool is_counted_earlier(const struct waits *waits, const struct wait *wait)
{
	for (const struct wait *other = waits->items; wait->tid && other < wait; other++)
		if (other->tid == wait->tid && other->activity == wait->activity &&
		    other->reason == wait->reason)
			return true;
	return false;
}

/* Finds the longest of the reason's waits from a level up. Returns how many threads have them. */
static double find_main(const struct waits *waits, enum wait_reason reason, enum activity level,
			struct wait_summary *summary)
{
	double threads = 0;

	for (const struct wait *wait = waits->items; wait < waits->items + waits->count; wait++) {
		if (wait->reason != reason || wait->activity < level)
			continue;
		threads += is_counted_earlier(waits, wait) ? 0 : wait->threads;
		if (!summary->main || wait->ns > summary->main->ns)
			summary->main = wait;
	}
	return threads;
}

bool wait_summary_make(const struct frame *frame, const struct row *row,
		       struct wait_summary *summary)
{
	const struct waits *waits = row->waits;
	uint64_t stalled_ns[WAIT_REASON_COUNT] = { 0 };
	double blocked_ns = 0;

	*summary = (struct wait_summary){ 0 };
	if (!waits || !frame->span_ns)
		return false;
	summary->level = choose_level(frame, row);
	for (const struct wait *wait = waits->items; wait < waits->items + waits->count; wait++) {
		uint64_t ns = row_wait_ns(row, wait, frame->span_ns);
		uint64_t *sum = wait->activity < summary->level ? &summary->idle_ns
								: &summary->reason_ns[wait->reason];

		*sum = add_capped(*sum, ns);
		blocked_ns += wait->activity < summary->level ? 0 : (double)ns;
		if (wait->activity == ACTIVITY_STALLED)
			stalled_ns[wait->reason] = add_capped(stalled_ns[wait->reason], ns);
	}

	double percent = 100 / MAX((double)row->cpu_ns + (double)waits->queued_ns + blocked_ns, 1);
	enum wait_reason reason = longest_reason(stalled_ns, false);

	summary->running = percent * (double)row->cpu_ns;
	summary->throttled = percent * (double)MIN(waits->throttled_ns, waits->queued_ns);
	summary->queued = percent * (double)waits->queued_ns - summary->throttled;
	summary->blocked = percent * blocked_ns;
	summary->stalled = stalled_ns[reason] > frame->span_ns / STALL_SHARE;
	if (summary->stalled) {
		double threads = find_main(waits, reason, ACTIVITY_STALLED, summary);

		summary->waiting = MIN(100 * (double)stalled_ns[reason] /
					       (MAX(threads, 1) * (double)frame->span_ns),
				       100);
		return true;
	}
	/*
	 * Where all threads sleep, those on futexes wait for the one that waits for something else.
	 */
	reason = longest_reason(summary->reason_ns, summary->level == ACTIVITY_SLEPT);
	find_main(waits, reason, summary->level, summary);
	summary->waiting = percent * (double)summary->reason_ns[reason];
	return true;
}

/* Why a row has no waits: the same as for its blocked-time. */
static enum status status_without_waits(const struct frame *frame, const struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (layout_account(frame->layout, slot) == ACCOUNT_BLOCKED)
			return row->readings[slot].status;
	return STATUS_UNSUPPORTED;
}

static struct cell word_cell(const char *word, double percent, bool estimate)
{
	return (struct cell){ .status = STATUS_OK,
			      .value = percent,
			      .text = word,
			      .text_length = strlen(word),
			      .coverage = 1,
			      .estimate = estimate };
}

struct cell wait_summary_cell(const struct frame *frame, const struct row *row)
{
	struct cell cell = cell_of_status(STATUS_OK);
	struct wait_summary summary;

	if (!wait_summary_make(frame, row, &summary)) {
		cell.status = status_without_waits(frame, row);
	} else if (summary.throttled >
		   MAX(THROTTLED_PERCENT_MIN, summary.stalled ? summary.waiting : 0)) {
		cell = word_cell("quota", summary.throttled, true);
		cell.level = LEVEL_WARN;
	} else if (!summary.main ||
		   (summary.level == ACTIVITY_WORKED && summary.waiting < SHOWN_PERCENT_MIN)) {
		cell.text = "";
	} else if (!wait_reason_is_known(summary.main->reason, summary.main->function)) {
		cell.status = row->waits->denied ? STATUS_DENIED : STATUS_UNSEEN;
	} else {
		cell = word_cell(wait_reason_name(summary.main->reason), summary.waiting,
				 row->ran && summary.main->activity != ACTIVITY_SLEPT);
		cell.weak =
			(summary.level < ACTIVITY_WORKED && !row->stuck) || row->waits->incomplete;
		cell.level = summary.stalled ? LEVEL_WARN : LEVEL_PLAIN;
	}
	return cell;
}

static int compare_sites(const void *left, const void *right)
{
	const struct wait_site *a = left, *b = right;

	return a->ns != b->ns		  ? COMPARE(b->ns, a->ns)
	       : a->idle_ns != b->idle_ns ? COMPARE(b->idle_ns, a->idle_ns)
					  : strcmp(a->function, b->function);
}

struct wait_site *wait_summary_sites(const struct frame *frame, const struct row *row,
				     size_t *count)
{
	const struct waits *waits = row->waits;
	struct wait_site *sites = xcalloc(waits->count, sizeof(*sites));
	enum activity level = choose_level(frame, row);

	*count = 0;
	for (const struct wait *wait = waits->items; wait < waits->items + waits->count; wait++) {
		struct wait_site *site = sites;

		while (site < sites + *count && (site->reason != wait->reason ||
						 !text_equal(site->function, wait->function)))
			site++;
		if (site == sites + *count)
			sites[(*count)++] = (struct wait_site){ .reason = wait->reason,
								.function = wait->function };

		uint64_t *sum = wait->activity < level ? &site->idle_ns : &site->ns;

		*sum = add_capped(*sum, row_wait_ns(row, wait, frame->span_ns));
		site->sampled |=
			waits->incomplete || (row->ran && wait->activity != ACTIVITY_SLEPT);
	}
	sort_array(sites, *count, sizeof(*sites), compare_sites);
	return sites;
}
