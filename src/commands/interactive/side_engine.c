#include "commands/interactive/side_engine.h"

#include "pmtop/events/pmu/metric_library.h"
#include "pmtop/sources/fixed/one_task.h"
#include "pmtop/sources/sampler/profile_source.h"
#include "pmtop/sources/tasks/thread_list.h"

/* The first frame comes soon, and later ones at least this often, whatever -d says. */
#define FIRST_INTERVAL_NS (200 * NS_PER_MS)
#define INTERVAL_MAX_NS NS_PER_S

/* Each of these returns the source, and changes a copy of the table's orders to suit it. */
static struct source *open_profile(const struct side_request *request, const struct run *run,
				   struct orders *orders, UNUSED struct error *error)
{
	struct profiler_options options = { .exact_set = request->set,
					    .rate = run->options->rate,
					    .detail = { .stacks = true,
							.off_cpu = request->off_cpu,
							.lines = !request->off_cpu } };

	if (request->set)
		orders->request.set = request->set;
	return profile_source_new(&request->target, &options);
}

static struct source *open_topdown(const struct side_request *request, const struct run *run,
				   struct orders *orders, struct error *error)
{
	for (size_t i = 0; i < request->metric_count; i++)
		if (!metric_library_add(&run->config->sets, request->set, request->metrics[i],
					error))
			return NULL;
	orders->request.set = request->set;
	orders->settings.by = BY_PROCESS;
	return one_task_new(request->task);
}

static struct source *open_threads(const struct side_request *request, const struct run *run,
				   struct orders *orders, UNUSED struct error *error)
{
	*orders =
		(struct orders){ .settings = { .by = BY_THREAD,
					       .interval_ns = run->orders.settings.interval_ns } };
	return thread_list_new(request->task);
}

bool side_engine_start(struct side_engine *self, enum side side, const struct side_request *request,
		       const struct run *run, int wake, struct error *error)
{
	static typeof(open_profile) *const openers[SIDE_COUNT] = {
		[SIDE_PROFILE] = open_profile,
		[SIDE_TOPDOWN] = open_topdown,
		[SIDE_THREADS] = open_threads,
	};
	struct orders orders = run->orders;
	struct source *source = openers[side](request, run, &orders, error);

	if (!source)
		return false;
	orders.settings.interval_ns = MIN(orders.settings.interval_ns, INTERVAL_MAX_NS);
	orders_copy(&self->orders, &orders);
	/* The earlier one holds counters, or rings that count as locked memory. */
	self->worker = worker_start(
		engine_new(source,
			   &(struct engine_options){ .first_interval_ns = FIRST_INTERVAL_NS }),
		&self->orders,
		&(struct worker_options){ wake, .owns_engine = true, .earlier = self->worker });
	return true;
}

void side_engine_take(struct side_engine *self, struct side_result *result)
{
	struct update update = self->worker ? worker_take(self->worker) : (struct update){ 0 };

	table_free(update.table);
	if (update.frame) {
		frame_unref(result->frame);
		result->frame = update.frame;
	}
	if (update.failure.kind)
		result->failure = update.failure;
}

void side_engine_free(struct side_engine *self)
{
	worker_free(self->worker);
	orders_free(&self->orders);
}
