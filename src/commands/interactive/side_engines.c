#include "commands/interactive/side_engines.h"

#include "commands/why_set.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/metric_library.h"
#include "pmtop/sources/fixed/one_task.h"
#include "pmtop/sources/pertask/pertask.h"
#include "pmtop/sources/sampler/profile_source.h"
#include "pmtop/sources/tasks/thread_list.h"
#include "pmtop/sources/why/why_source.h"
#include "pmtop/view/table/trends.h"

/* A side engine's first frame comes soon, and the rest at least this often, whatever -d says. */
#define FIRST_INTERVAL_NS (200 * NS_PER_MS)
#define INTERVAL_MAX_NS NS_PER_S

/* Each of these returns the source, and changes its copy of the table's orders to suit it. */
static struct source *open_profile(const struct side_request *request, const struct run *run,
				   struct orders *orders, UNUSED struct error *error)
{
	struct profiler_options options = { .exact_set = request->set,
					    .rate = run->options->rate,
					    .detail = { .stacks = true,
							.off_cpu = request->off_cpu,
							.no_inline = run->options->no_inline,
							.lines = !request->off_cpu } };

	if (request->set) {
		eventset_unref(orders->request.set);
		orders->request.set = eventset_ref(request->set);
	}
	return profile_source_new(&request->target, &options);
}

static struct source *open_topdown(const struct side_request *request, const struct run *run,
				   struct orders *orders, struct error *error)
{
	for (size_t i = 0; i < request->metric_count; i++)
		if (!metric_library_add(&run->config->sets, request->set, request->metrics[i],
					error))
			return NULL;
	eventset_unref(orders->request.set);
	orders->request.set = eventset_ref(request->set);
	orders->settings.by = BY_PROCESS;
	return one_task_new(request->task);
}

static struct source *open_threads(const struct side_request *request, UNUSED const struct run *run,
				   struct orders *orders, UNUSED struct error *error)
{
	orders_copy(orders, &(struct orders){
				    .settings = { .by = BY_THREAD,
						  .interval_ns = orders->settings.interval_ns } });
	return thread_list_new(request->task);
}

/* An answer is read rather than glanced at, so it doesn't change faster under a short -d. */
static struct source *open_why(const struct side_request *request, const struct run *run,
			       struct orders *orders, UNUSED struct error *error)
{
	struct eventset *set =
		request->counts ? why_set_new(&run->config->sets) : eventset_new("why");

	orders_copy(orders, &(struct orders){ .request = { .set = set,
							   .user_only = orders->request.user_only },
					      .settings.interval_ns = INTERVAL_MAX_NS });
	eventset_unref(set);
	return why_source_new(&(struct why_target){ .no_inline = run->options->no_inline,
						    .tasks = request->target.tasks,
						    .count = request->target.count,
						    .window_ns = WHY_WINDOW_NS });
}

/* The table's orders, for one process. They follow its row, which keeps the PID in memory. */
static void order_process(struct orders *orders, const struct run *run, struct row *row)
{
	struct orders wanted = { .request = run->orders.request,
				 .settings = run->orders.settings,
				 .viewport.followed = row_ref(row) };

	wanted.request.selection = (struct selection){ .pids = &row->task->pid, .pid_count = 1 };
	wanted.request.threads = wanted.request.cgroup_usage = false;
	wanted.request.all_details = true;
	wanted.settings.selection = wanted.request.selection;
	wanted.settings.by = BY_PROCESS;
	orders_copy(orders, &wanted);
	row_unref(row);
}

static struct source *open_process(const struct side_request *request, const struct run *run,
				   struct orders *orders, UNUSED struct error *error)
{
	order_process(orders, run, request->row);
	return pertask_new(NULL);
}

static void clear_result(struct side_result *result)
{
	frame_unref(result->frame);
	if (result->history)
		history_free(result->history);
	*result = (struct side_result){ 0 };
}

/*
 * The worker that must end before a side's next one starts, as it holds counters, or rings that
 * count as locked memory. A profile and an answer both sample, and are never open together.
 */
static struct worker *take_earlier(struct side_engines *self, enum side side)
{
	enum side rival = side == SIDE_WHY ? SIDE_PROFILE : side == SIDE_PROFILE ? SIDE_WHY : side;
	struct side_engine *engine = &self->items[self->items[side].worker ? side : rival];
	struct worker *worker = engine->worker;

	engine->worker = NULL;
	return worker;
}

bool side_engines_start(struct side_engines *self, enum side side,
			const struct side_request *request, struct error *error)
{
	static typeof(open_profile) *const openers[SIDE_COUNT] = {
		[SIDE_PROFILE] = open_profile, [SIDE_TOPDOWN] = open_topdown,
		[SIDE_THREADS] = open_threads, [SIDE_WHY] = open_why,
		[SIDE_PROCESS] = open_process,
	};
	struct side_engine *engine = &self->items[side];
	struct engine_options options = { .first_interval_ns = FIRST_INTERVAL_NS,
					  .for_history = side == SIDE_PROCESS };
	struct orders orders = { 0 };

	orders_copy(&orders, &self->run->orders);
	orders.settings.interval_ns = MIN(orders.settings.interval_ns, INTERVAL_MAX_NS);

	struct source *source = openers[side](request, self->run, &orders, error);

	if (source) {
		struct worker *earlier = take_earlier(self, side);

		orders_copy(&engine->orders, &orders);
		engine->worker =
			worker_start(engine_new(source, &options), &engine->orders,
				     &(struct worker_options){ self->wake, .owns_engine = true,
							       .earlier = earlier });
		clear_result(&self->results[side]);
		self->results[side].history =
			options.for_history ? history_new(TREND_MAX, 0) : NULL;
	}
	orders_free(&orders);
	return source;
}

void side_engines_stop(struct side_engines *self, enum side side)
{
	if (self->items[side].worker)
		worker_stop(self->items[side].worker);
}

void side_engines_apply(struct side_engines *self, const struct tui_orders *wanted)
{
	struct side_engine *profile = &self->items[SIDE_PROFILE],
			   *process = &self->items[SIDE_PROCESS];

	if (profile->worker) {
		profile->orders.request.rate_steps = wanted->rate_steps;
		text_copy(profile->orders.request.lines_of, PATH_MAX,
			  wanted->lines_of ? wanted->lines_of : "");
		text_copy(profile->orders.request.assembly_of, PATH_MAX,
			  wanted->assembly_of ? wanted->assembly_of : "");
		profile->orders.request.debuginfod =
			wanted->debuginfod || self->run->config->settings.debuginfod;
		worker_order(profile->worker, &profile->orders);
	}
	if (process->worker) {
		order_process(&process->orders, self->run, process->orders.viewport.followed);
		worker_order(process->worker, &process->orders);
	}
}

void side_engines_take(struct side_engines *self)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct worker *worker = self->items[side].worker;
		struct update update = worker ? worker_take(worker) : (struct update){ 0 };
		struct side_result *result = &self->results[side];

		table_free(update.table);
		for (size_t i = 0; i < update.queue.count; i++)
			history_add(result->history, update.queue.frames[i]);
		frame_queue_clear(&update.queue);
		if (update.frame) {
			frame_unref(result->frame);
			result->frame = update.frame;
		}
		if (update.frame && update.frame->why && update.frame->why->exited)
			worker_stop(worker);
		if (update.failure.kind)
			result->failure = update.failure;
	}
}

void side_engines_free(struct side_engines *self)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		worker_free(self->items[side].worker);
		orders_free(&self->items[side].orders);
		clear_result(&self->results[side]);
	}
}
