#include "pmtop/model/waits.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct waits *waits_new(void)
{
	struct waits *waits = xcalloc(1, sizeof(*waits));

	waits->references = 1;
	return waits;
}

void waits_unref(struct waits *waits)
{
	if (!waits || --waits->references)
		return;
	for (size_t i = 0; i < waits->preemptor_count; i++)
		task_unref(waits->preemptors[i].task);
	task_unref(waits->throttler);
	free(waits->preemptors);
	free(waits->items);
	free(waits);
}

/* A stalled thread is the one that a user looks for, so some of the names are kept for those. */
static bool has_room_for_name(const struct waits *waits, const struct wait *wait)
{
	return wait->tid &&
	       waits->named < (wait->activity == ACTIVITY_STALLED ? WAITS_NAMED_MAX
			       : wait->activity == ACTIVITY_SLEPT ? WAITS_NAMED_MAX / 8
								  : WAITS_NAMED_MAX / 2);
}

void waits_add(struct waits *waits, const struct wait *wait)
{
	struct wait added = *wait;

	if (waits->count >= WAITS_MAX || !has_room_for_name(waits, wait)) {
		added.tid = 0;
		added.name[0] = '\0';
	}
	for (struct wait *old = waits->items; old < waits->items + waits->count; old++) {
		if ((old->tid == added.tid || old->tid == wait->tid) &&
		    old->activity == wait->activity && old->reason == wait->reason &&
		    (text_equal(old->function, wait->function) ||
		     (waits->count >= WAITS_MAX && !*old->function))) {
			old->ns = add_capped(old->ns, wait->ns);
			old->threads += old->tid ? 0 : wait->threads;
			return;
		}
	}
	if (waits->count >= WAITS_MAX)
		added.function[0] = '\0';
	APPEND(waits->items, waits->count, added);
	waits->named += added.tid != 0;
}

void waits_add_preemptor(struct waits *waits, struct task *task, uint64_t ns)
{
	struct preemptor *least = waits->preemptors;

	for (size_t i = 0; i < waits->preemptor_count; i++) {
		struct preemptor *known = &waits->preemptors[i];

		if (known->task->pid == task->pid) {
			known->ns = add_capped(known->ns, ns);
			return;
		}
		least = known->ns < least->ns ? known : least;
	}
	if (waits->preemptor_count < WAITS_MAX) {
		APPEND(waits->preemptors, waits->preemptor_count,
		       (struct preemptor){ task_ref(task), ns });
	} else if (ns > least->ns) {
		task_unref(least->task);
		*least = (struct preemptor){ task_ref(task), ns };
	}
}

void waits_set_throttler(struct waits *waits, struct task *cgroup, uint64_t quota_us,
			 uint64_t period_us)
{
	struct task *old = waits->throttler;

	waits->throttler = task_ref(cgroup);
	waits->quota_us = quota_us;
	waits->period_us = period_us;
	task_unref(old);
}

void waits_merge(struct waits *sum, const struct waits *more, uint64_t asleep_ns)
{
	if (more->throttler && (!sum->throttler || more->throttled_ns > sum->throttled_ns))
		waits_set_throttler(sum, more->throttler, more->quota_us, more->period_us);
	sum->queued_ns = add_capped(sum->queued_ns, more->queued_ns);
	sum->throttled_ns = add_capped(sum->throttled_ns, more->throttled_ns);
	sum->denied |= more->denied;
	sum->incomplete |= more->incomplete;
	sum->preemptors_incomplete |= more->preemptors_incomplete;

	for (size_t i = 0; i < more->count; i++) {
		struct wait wait = more->items[i];

		wait.ns = asleep_ns ? wait.threads * asleep_ns : wait.ns;
		waits_add(sum, &wait);
	}
	for (size_t i = 0; i < more->preemptor_count; i++)
		waits_add_preemptor(sum, more->preemptors[i].task, more->preemptors[i].ns);
}

static int compare_waits(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	int order = a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->tid, b->tid);

	return order ? order : strcmp(a->function, b->function);
}

static int compare_preemptors(const void *left, const void *right)
{
	const struct preemptor *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->task->pid, b->task->pid);
}

void waits_sort(struct waits *waits)
{
	sort_array(waits->items, waits->count, sizeof(*waits->items), compare_waits);
	sort_array(waits->preemptors, waits->preemptor_count, sizeof(*waits->preemptors),
		   compare_preemptors);
	while (waits->preemptor_count > PREEMPTORS_MAX)
		task_unref(waits->preemptors[--waits->preemptor_count].task);
}

const char *activity_name(enum activity activity)
{
	static const char *const names[ACTIVITY_COUNT] = { "slept", "woke", "worked", "stalled" };

	return names[activity];
}
