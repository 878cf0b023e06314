#include "pmtop/collect/pertask.h"

#include <stdlib.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/collect/harvest.h"
#include "pmtop/collect/tree.h"
#include "pmtop/pmu/replan.h"
#include "pmtop/sys/clock.h"

/* Where not every task can have counters: how long to watch for who is busy. */
#define SURVEY_NS (120 * NS_PER_MS)

struct collector {
	struct source source;
	struct request request;
	struct plan *plan; /* NULL while the tree's plan serves */
	struct replan replan, tree_replan;
	struct census census;
	struct budget budget;
	bool begun, surveyed;
	uint64_t sampled_at;

	const struct child *child;
	struct tree *tree;
	bool tree_user_only;
	bool branched; /* the tree has had more than one process */
};

static bool on_tree_plan(const struct collector *self)
{
	return self->tree && !self->plan;
}

/* Groups of its own would only take counters from the tree's, which are counting just that task. */
static bool root_mirrors_tree(const struct collector *self)
{
	return on_tree_plan(self) && !self->branched && !self->request.threads;
}

static void update_counting(struct collector *self)
{
	self->budget.counting =
		!on_tree_plan(self) || (self->request.members && !root_mirrors_tree(self));
}

/* Queues every selected task. Returns how many threads they have. */
static size_t offer_all(struct collector *self)
{
	size_t threads = 0;

	update_counting(self);
	budget_clear(&self->budget);
	for (size_t i = 0; i < self->census.count; i++) {
		struct watch *process = self->census.items[i];

		if (!process->selected || process->ended)
			continue;
		threads += process->details.threads;
		if (!self->request.threads)
			budget_offer(&self->budget, process);
		else if (!process->threads || self->begun)
			watch_list_threads(process);
		for (size_t t = 0; t < process->thread_count; t++)
			if (!process->threads[t]->ended)
				budget_offer(&self->budget, process->threads[t]);
	}
	return threads;
}

static void enable_counters_of(const struct watch *watch, bool enable)
{
	if (watch->meter && watch->meter->attachment.counters)
		counters_enable(watch->meter->attachment.counters, enable);
	for (size_t i = 0; i < watch->thread_count; i++)
		enable_counters_of(watch->threads[i], enable);
}

/* Trials run on pmtop itself, where its own row's counters would be in their way. */
static void enable_own_counters(const struct collector *self, bool enable)
{
	const struct watch *own = census_find(&self->census, getpid());

	if (own)
		enable_counters_of(own, enable);
}

static void release_all(struct collector *self)
{
	budget_clear(&self->budget);
	for (size_t i = 0; i < self->census.count; i++)
		harvest_release(&self->budget, self->census.items[i]);
	plan_free(self->plan);
	self->plan = NULL;
}

static bool start_over(struct collector *self, struct error *error)
{
	const struct request *request = &self->request;
	const struct watch *root =
		self->child ? census_find(&self->census, self->child->pid) : NULL;

	enable_own_counters(self, false);
	release_all(self);
	self->replan = (struct replan){ 0 };
	if (self->tree)
		tree_restart(self->tree);
	if (!self->tree || request->set != tree_plan(self->tree)->layout->set ||
	    request->user_only != self->tree_user_only)
		self->plan = plan_new(request->set,
				      &(struct probe_options){ .user_only = request->user_only });
	if (self->child && !self->tree) {
		if (!root)
			return error_fail(
				error, "the command ended before it could be counted; try again");
		budget_reserve(&self->budget, self->plan->descriptors);
		self->tree = tree_new(self->plan, self->child, root->task);
		self->tree_user_only = request->user_only;
		self->plan = NULL;
	}
	self->budget.plan = self->plan ? self->plan : tree_plan(self->tree);
	self->begun = self->surveyed = false;
	return true;
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct collector *self = (struct collector *)source;
	bool restart = !self->budget.plan || request->generation != self->request.generation;

	self->request = *request;
	/* A tree's total is of all its tasks, whichever are shown. */
	if (self->child)
		self->request.selection = (struct selection){ 0 };
	if (!census_configure(&self->census, &self->request, error) ||
	    (restart && !start_over(self, error)))
		return false;
	if (budget_covers(&self->budget, offer_all(self)))
		self->surveyed = true;
	return true;
}

static void note_branching(struct collector *self)
{
	for (size_t i = 0; !self->branched && i < self->census.count; i++) {
		const struct watch *process = self->census.items[i];

		self->branched = process->in_tree && (process->pid != self->child->pid ||
						      process->details.child_faults);
	}
}

static void sample_tree(struct collector *self, struct snapshot *snapshot)
{
	note_branching(self);
	snapshot->total =
		tree_sample(self->tree, snapshot,
			    self->census.births && (self->branched || self->request.threads));

	if (root_mirrors_tree(self) && snapshot->row_count && snapshot->rows[0]->ran)
		for (size_t slot = 0; slot < snapshot->total->slot_count; slot++)
			if (plan_counts(self->budget.plan, slot))
				row_copy_slot(snapshot->rows[0], snapshot->total, slot);
	update_counting(self);
}

/* The machine's busy time is sampled at ticks, so a small difference means nothing. */
static void note_unseen(struct snapshot *snapshot, uint64_t busy_ns)
{
	uint64_t unseen_ns = subtract_capped(busy_ns, snapshot->total->cpu_ns);

	if (unseen_ns > 40 * NS_PER_MS + snapshot->span_ns / 5 + busy_ns / 20)
		snapshot->unseen_ns = unseen_ns;
}

static struct snapshot *take(struct collector *self, const struct focus *focus)
{
	uint64_t started = clock_since_boot(), busy_ns = self->census.machine.busy_ns;

	census_discover(&self->census);
	census_patrol(&self->census);

	struct harvest harvest = harvest_start(&self->census, &self->budget, &self->request,
					       self->child ? NULL : focus);
	struct snapshot *snapshot = harvest.snapshot;
	uint64_t now = clock_now();

	snapshot->span_ns = MAX(now - self->sampled_at, 1);
	self->sampled_at = now;
	harvest_read(&harvest);
	if (self->tree)
		sample_tree(self, snapshot);
	harvest_finish(&harvest);
	census_end_interval(&self->census, started);
	snapshot_finish(snapshot);
	if (!self->child && selection_is_all(&self->request.selection))
		note_unseen(snapshot, subtract_capped(self->census.machine.busy_ns, busy_ns));
	/* The tree's own groups have counted every task of it. */
	if (on_tree_plan(self) && !row_uncounted(snapshot->total) && !self->request.members)
		snapshot->uncounted = 0;
	return snapshot;
}

static void skip_interval(struct collector *self)
{
	snapshot_unref(take(self, &focus_nothing));
}

static bool prepare(struct source *source, uint64_t deadline)
{
	struct collector *self = (struct collector *)source;

	if (!self->surveyed) {
		self->surveyed = true;
		clock_pause(SURVEY_NS);
		skip_interval(self);
	}
	/* A command's processes are often too short to wait for the next refresh. */
	if (self->tree && self->begun && self->request.members) {
		census_discover(&self->census);
		note_branching(self);
		offer_all(self);
	}
	return budget_work(&self->budget, self->census.items, self->census.count, deadline);
}

static void begin(struct source *source)
{
	struct collector *self = (struct collector *)source;

	skip_interval(self);
	harvest_clear_totals(self->census.items, self->census.count);
	if (self->tree)
		tree_restart(self->tree);
	self->begun = true;
}

static struct plan *better_plan(struct collector *self, struct replan *replan, struct plan *plan,
				const struct row *total)
{
	if (!replan_is_due(replan, plan, total))
		return NULL;
	enable_own_counters(self, false);

	struct plan *better = replan_try(replan, plan);

	enable_own_counters(self, true);
	return better;
}

static void move_tasks_to(struct collector *self, const struct plan *plan)
{
	budget_change_plan(&self->budget, self->census.items, self->census.count, plan);
	offer_all(self);
}

static void review_tree_plan(struct collector *self, const struct row *total)
{
	struct plan *better = better_plan(self, &self->tree_replan, tree_plan(self->tree), total);
	size_t descriptors = tree_descriptors(self->tree);
	struct plan *old = better ? tree_change_plan(self->tree, better, &self->census) : NULL;

	if (old) {
		budget_unreserve(&self->budget, descriptors);
		budget_reserve(&self->budget, tree_descriptors(self->tree));
		if (on_tree_plan(self))
			move_tasks_to(self, better);
	}
	plan_free(old ? old : better);
}

/* Just after a refresh every counter has been read, so they can be replaced at no loss. */
static void review_plans(struct collector *self, struct snapshot *snapshot)
{
	struct plan *better =
		self->plan ? better_plan(self, &self->replan, self->plan, snapshot->total) : NULL;

	if (better) {
		move_tasks_to(self, better);
		plan_free(self->plan);
		self->plan = better;
	}
	if (self->tree)
		review_tree_plan(self, snapshot->total);
	if (self->budget.plan->trials.multiplexing.held && !snapshot->multiplexing.held)
		snapshot_mark_counters_held(snapshot);
}

static struct snapshot *sample(struct source *source, const struct focus *focus)
{
	struct collector *self = (struct collector *)source;

	if (!self->begun)
		return harvest_list(&self->census, &self->budget, &self->request);

	struct snapshot *snapshot = take(self, focus);

	review_plans(self, snapshot);
	return snapshot;
}

static struct snapshot *summarize(struct source *source)
{
	struct collector *self = (struct collector *)source;
	bool survivors = false;

	for (size_t i = 0; i < self->census.count; i++)
		survivors |= self->census.items[i]->in_tree && !self->census.items[i]->ended;
	return tree_summary(self->tree, survivors);
}

static void destroy(struct source *source)
{
	struct collector *self = (struct collector *)source;

	release_all(self);
	budget_free(&self->budget);
	census_free(&self->census);
	tree_free(self->tree);
	proc_allow_keeping(false);
	free(self);
}

struct source *pertask_new(const struct child *child)
{
	struct collector *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ configure, prepare, begin, sample, summarize, destroy };
	self->child = child;
	census_init(&self->census, child ? child->pid : 0);
	budget_init(&self->budget);
	if (self->budget.capacity > 16 * PROC_KEPT_MAX) {
		budget_reserve(&self->budget, PROC_KEPT_MAX);
		proc_allow_keeping(true);
	}
	return &self->source;
}
