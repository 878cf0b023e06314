#include "sources/pertask/descriptor_budget.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/kept_files.h"
#include "pmtop/linux/self.h"

/* For /proc, an anchor, trials of groups and output files. */
#define SPARE_MIN 6
#define SPARE_MAX 160

void budget_detach(struct descriptor_budget *budget, struct task_entry *entry, enum status why)
{
	if (!entry->counters)
		return;
	if (entry->counters->attachment.perf)
		APPEND(budget->discarded, budget->discarded_count,
		       entry->counters->attachment.perf);
	entry->counters->attachment = (struct attach_result){ .status = why };
	entry->attach_done = false;
	task_entry_drop_idle(entry);
}

static void release(struct descriptor_budget *budget, struct task_entry *entry)
{
	budget_detach(budget, entry, STATUS_PENDING);
	task_counters_drop_proc(entry->counters);
	free(entry->counters);
	entry->counters = NULL;
}

void budget_init(struct descriptor_budget *budget, struct process_table *table)
{
	size_t limit = self_raise_descriptor_limit();
	struct names open;

	pseudofile_list("/proc/self/fd", &open);
	*budget = (struct descriptor_budget){
		.privileged = diagnose_may_watch_others(),
		.capacity =
			subtract_capped(limit, open.count + MIN(SPARE_MIN + limit / 16, SPARE_MAX)),
		.table = table,
	};
	table->budget = budget;
	table->release_counters = release;
	names_free(&open);
	kept_files_start(limit);
}

static void close_one(struct descriptor_budget *budget)
{
	struct perf_counters *perf = budget->discarded[--budget->discarded_count];

	budget->used -= perf_counters_descriptors(perf);
	perf_counters_free(perf);
}

void budget_free(struct descriptor_budget *budget)
{
	while (budget->discarded_count)
		close_one(budget);
	kept_files_stop();
	free(budget->discarded);
	free(budget->queue);
	free(budget->sleepers);
}

/*
 * Sleeping tasks leave a quarter of the budget free, so that a task that wakes up seldom has to
 * evict one of them.
 */
static size_t share(const struct descriptor_budget *budget, bool busy)
{
	size_t all = subtract_capped(budget->capacity, budget->reserved);

	return busy ? all : all - all / 4;
}

static size_t room(const struct descriptor_budget *budget, bool busy)
{
	return subtract_capped(share(budget, busy), budget->used);
}

bool budget_covers(const struct descriptor_budget *budget, size_t threads)
{
	return threads * budget->plan->descriptors <= share(budget, false);
}

struct task_counters *budget_counters_of(struct descriptor_budget *budget, struct task_entry *entry)
{
	struct task_counters *counters = entry->counters;

	/* It has called exec or changed user since it was refused. */
	if (counters && counters->attachment.status == STATUS_DENIED &&
	    counters->denied_as != entry->task)
		release(budget, entry);
	if (!entry->counters)
		entry->counters = task_counters_new(budget->plan, entry, budget->privileged);
	return entry->counters;
}

void budget_change_plan(struct descriptor_budget *budget, struct task_entry *const *entries,
			size_t count, const struct plan *plan)
{
	budget->plan = plan;
	for (size_t i = 0; i < count; i++) {
		struct task_counters *counters = entries[i]->counters;

		budget_change_plan(budget, entries[i]->threads, entries[i]->thread_count, plan);
		if (counters && counters->attachment.perf)
			budget_detach(budget, entries[i], STATUS_PENDING);
		if (counters)
			counters->plan = plan;
	}
}

void budget_clear(struct descriptor_budget *budget)
{
	budget->queued = budget->next = budget->sleeper_count = budget->sleeper_descriptors = 0;
	budget->sorted = budget->sleepers_known = false;
}

static bool is_busy(const struct descriptor_budget *budget, const struct task_entry *entry)
{
	return entry->last_ran >= budget->table->round;
}

static size_t demand(const struct descriptor_budget *budget, const struct task_entry *entry)
{
	size_t threads = MAX(entry->details.threads, entry->counters->attachment.threads);

	return budget->plan->descriptors * (entry->tid ? 1 : MAX(threads, 1));
}

static bool wants_counters(const struct descriptor_budget *budget,
			   const struct task_counters *counters)
{
	return budget->counting && budget->plan->descriptors && !counters->attachment.perf;
}

void budget_offer(struct descriptor_budget *budget, struct task_entry *entry)
{
	const struct task_counters *counters = budget_counters_of(budget, entry);
	bool wants_proc = budget->plan->proc_mask && !counters->proc;

	if (entry->pid == budget->topdown_pid && budget->plan->trials.multiplexing.groups) {
		if (counters->attachment.perf)
			budget_detach(budget, entry, STATUS_PENDING);
		entry->attach_done = true;
		return;
	}

	entry->attach_done = counters->attachment.status == STATUS_DENIED ||
			     (!wants_proc && !wants_counters(budget, counters));
	if (entry->attach_done)
		return;
	if (wants_proc || is_busy(budget, entry) || demand(budget, entry) <= room(budget, false) ||
	    counters->attachment.status != STATUS_OVER_BUDGET)
		APPEND(budget->queue, budget->queued, entry);
}

/* Tasks that ran most recently come first. Among those, more CPU time comes first. */
static int compare_urgency(const void *left, const void *right)
{
	const struct task_entry *a = *(struct task_entry *const *)left,
				*b = *(struct task_entry *const *)right;

	if (a->last_ran != b->last_ran)
		return COMPARE(b->last_ran, a->last_ran);
	return a->last_used_ns != b->last_used_ns ? COMPARE(b->last_used_ns, a->last_used_ns)
						  : COMPARE(b->pid, a->pid);
}

static void find_sleepers(struct descriptor_budget *budget, struct task_entry *const *entries,
			  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct task_entry *entry = entries[i];

		find_sleepers(budget, entry->threads, entry->thread_count);
		if (entry->counters && entry->counters->attachment.perf &&
		    !is_busy(budget, entry)) {
			APPEND(budget->sleepers, budget->sleeper_count, entry);
			budget->sleeper_descriptors +=
				perf_counters_descriptors(entry->counters->attachment.perf);
		}
	}
}

static void evict(struct descriptor_budget *budget, size_t needed)
{
	if (!budget->sleepers_known) {
		find_sleepers(budget, budget->table->items, budget->table->count);
		sort_array(budget->sleepers, budget->sleeper_count, sizeof(struct task_entry *),
			   compare_urgency);
		budget->sleepers_known = true;
	}
	if (room(budget, true) + budget->sleeper_descriptors < needed)
		return;
	while (room(budget, true) < needed && budget->sleeper_count) {
		struct task_entry *victim = budget->sleepers[--budget->sleeper_count];

		budget->sleeper_descriptors -=
			perf_counters_descriptors(victim->counters->attachment.perf);
		budget_detach(budget, victim, STATUS_OVER_BUDGET);
		close_one(budget);
	}
}

static void attach(struct descriptor_budget *budget, struct task_entry *entry)
{
	struct task_counters *counters = entry->counters;
	bool busy = is_busy(budget, entry);

	task_counters_start_proc(counters, entry);
	if (!wants_counters(budget, counters))
		return;
	if (busy && demand(budget, entry) > room(budget, true))
		evict(budget, demand(budget, entry));
	if (!busy && demand(budget, entry) > room(budget, false)) {
		counters->attachment.status = STATUS_OVER_BUDGET;
		return;
	}
	task_counters_attach(counters, entry,
			     entry->details.state == 'R' || (busy && entry->details.threads > 1),
			     budget->begun, room(budget, busy));
	budget->used += perf_counters_descriptors(counters->attachment.perf);
	if (counters->attachment.status == STATUS_DENIED)
		task_entry_drop_idle(entry);
}

bool budget_work(struct descriptor_budget *budget, uint64_t deadline)
{
	if (!budget->sorted)
		sort_array(budget->queue, budget->queued, sizeof(struct task_entry *),
			   compare_urgency);
	budget->sorted = true;
	while (budget->discarded_count || budget->next < budget->queued) {
		if (budget->discarded_count)
			close_one(budget);
		else
			attach(budget, budget->queue[budget->next++]);
		if (clock_now() >= deadline)
			break;
	}
	return budget->discarded_count || budget->next < budget->queued;
}
