#include "pmtop/collect/budget.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/sys/clock.h"
#include "pmtop/sys/self.h"

/* For /proc, an anchor, trials of groups and output files. */
#define SPARE_MIN 6
#define SPARE_MAX 160

void budget_init(struct budget *budget)
{
	size_t limit = self_raise_descriptor_limit();
	struct names open;

	file_list("/proc/self/fd", &open);
	*budget = (struct budget){
		.privileged = diagnose_may_watch_others(),
		.capacity =
			subtract_capped(limit, open.count + MIN(SPARE_MIN + limit / 16, SPARE_MAX)),
		.round = 1,
	};
	names_free(&open);
}

static void close_one(struct budget *budget)
{
	struct counters *counters = budget->discarded[--budget->discarded_count];

	budget->used -= counters_descriptors(counters);
	counters_free(counters);
}

void budget_free(struct budget *budget)
{
	while (budget->discarded_count)
		close_one(budget);
	free(budget->discarded);
	free(budget->queue);
	free(budget->sleepers);
}

void budget_reserve(struct budget *budget, size_t descriptors)
{
	budget->capacity = subtract_capped(budget->capacity, descriptors);
}

void budget_unreserve(struct budget *budget, size_t descriptors)
{
	budget->capacity += descriptors;
}

/* Sleepers leave a quarter free, so that a task that wakes seldom has to evict one. */
static size_t share(const struct budget *budget, bool busy)
{
	return busy ? budget->capacity : budget->capacity - budget->capacity / 4;
}

static size_t room(const struct budget *budget, bool busy)
{
	return subtract_capped(share(budget, busy), budget->used);
}

bool budget_covers(const struct budget *budget, size_t threads)
{
	return threads * budget->plan->descriptors <= share(budget, false);
}

struct meter *budget_meter(struct budget *budget, struct watch *watch)
{
	struct meter *meter = watch->meter;

	/* It has called exec or changed user since it was refused. */
	if (meter && meter->attachment.status == STATUS_DENIED && meter->denied_as != watch->task)
		budget_release(budget, watch);
	if (!watch->meter)
		watch->meter = meter_new(budget->plan, watch, budget->privileged);
	return watch->meter;
}

static void discard(struct budget *budget, struct watch *watch, struct counters *counters)
{
	if (counters)
		APPEND(budget->discarded, budget->discarded_count, counters);
	watch->settled = false;
	watch_drop_idle(watch);
}

void budget_detach(struct budget *budget, struct watch *watch, enum status why)
{
	if (watch->meter)
		discard(budget, watch, meter_detach(watch->meter, why));
}

void budget_release(struct budget *budget, struct watch *watch)
{
	discard(budget, watch, watch->meter ? meter_free(watch->meter) : NULL);
	watch->meter = NULL;
}

void budget_change_plan(struct budget *budget, struct watch *const *watches, size_t count,
			const struct plan *plan)
{
	budget->plan = plan;
	for (size_t i = 0; i < count; i++) {
		struct meter *meter = watches[i]->meter;

		budget_change_plan(budget, watches[i]->threads, watches[i]->thread_count, plan);
		if (meter && meter->attachment.counters)
			budget_detach(budget, watches[i], STATUS_PENDING);
		if (meter)
			meter->plan = plan;
	}
}

void budget_clear(struct budget *budget)
{
	budget->queued = budget->next = budget->sleeper_count = budget->sleeper_descriptors = 0;
	budget->sorted = budget->sleepers_known = false;
}

static bool is_busy(const struct budget *budget, const struct watch *watch)
{
	return watch->last_ran >= budget->round;
}

static size_t demand(const struct budget *budget, const struct watch *watch)
{
	size_t threads = MAX(watch->details.threads, watch->meter->attachment.threads);

	return budget->plan->descriptors * (watch->tid ? 1 : MAX(threads, 1));
}

static bool wants_counters(const struct budget *budget, const struct meter *meter)
{
	return budget->counting && budget->plan->descriptors && !meter->attachment.counters;
}

void budget_offer(struct budget *budget, struct watch *watch)
{
	const struct meter *meter = budget_meter(budget, watch);
	bool wants_fallback = budget->plan->proc_mask && !meter->fallback;

	watch->settled = meter->attachment.status == STATUS_DENIED ||
			 (!wants_fallback && !wants_counters(budget, meter));
	if (watch->settled)
		return;
	if (wants_fallback || is_busy(budget, watch) ||
	    demand(budget, watch) <= room(budget, false) ||
	    meter->attachment.status != STATUS_OVER_BUDGET)
		APPEND(budget->queue, budget->queued, watch);
}

/* The latest to run first; among them, those that used the most CPU time. */
static int compare_urgency(const void *left, const void *right)
{
	const struct watch *a = *(struct watch *const *)left, *b = *(struct watch *const *)right;

	if (a->last_ran != b->last_ran)
		return COMPARE(b->last_ran, a->last_ran);
	return a->last_used_ns != b->last_used_ns ? COMPARE(b->last_used_ns, a->last_used_ns)
						  : COMPARE(b->pid, a->pid);
}

static void find_sleepers(struct budget *budget, struct watch *const *watches, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct watch *watch = watches[i];

		find_sleepers(budget, watch->threads, watch->thread_count);
		if (watch->meter && watch->meter->attachment.counters && !is_busy(budget, watch)) {
			APPEND(budget->sleepers, budget->sleeper_count, watch);
			budget->sleeper_descriptors +=
				counters_descriptors(watch->meter->attachment.counters);
		}
	}
}

static void evict(struct budget *budget, struct watch *const *processes, size_t count,
		  size_t needed)
{
	if (!budget->sleepers_known) {
		find_sleepers(budget, processes, count);
		sort_array(budget->sleepers, budget->sleeper_count, sizeof(struct watch *),
			   compare_urgency);
		budget->sleepers_known = true;
	}
	if (room(budget, true) + budget->sleeper_descriptors < needed)
		return;
	while (room(budget, true) < needed && budget->sleeper_count) {
		struct watch *victim = budget->sleepers[--budget->sleeper_count];

		budget->sleeper_descriptors -=
			counters_descriptors(victim->meter->attachment.counters);
		budget_detach(budget, victim, STATUS_OVER_BUDGET);
		close_one(budget);
	}
}

static void attach(struct budget *budget, struct watch *watch, struct watch *const *processes,
		   size_t count)
{
	struct meter *meter = watch->meter;
	bool busy = is_busy(budget, watch);

	meter_prime(meter, watch);
	if (!wants_counters(budget, meter))
		return;
	if (busy && demand(budget, watch) > room(budget, true))
		evict(budget, processes, count, demand(budget, watch));
	if (!busy && demand(budget, watch) > room(budget, false)) {
		meter->attachment.status = STATUS_OVER_BUDGET;
		return;
	}
	meter_attach(meter, watch,
		     watch->details.state == 'R' || (busy && watch->details.threads > 1),
		     room(budget, busy));
	budget->used += counters_descriptors(meter->attachment.counters);
	if (meter->attachment.status == STATUS_DENIED)
		watch_drop_idle(watch);
}

bool budget_work(struct budget *budget, struct watch *const *processes, size_t count,
		 uint64_t deadline)
{
	if (!budget->sorted)
		sort_array(budget->queue, budget->queued, sizeof(struct watch *), compare_urgency);
	budget->sorted = true;
	while (budget->discarded_count || budget->next < budget->queued) {
		if (budget->discarded_count)
			close_one(budget);
		else
			attach(budget, budget->queue[budget->next++], processes, count);
		if (clock_now() >= deadline)
			break;
	}
	return budget->discarded_count || budget->next < budget->queued;
}
