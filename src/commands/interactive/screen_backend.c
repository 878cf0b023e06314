#include "commands/interactive/screen_backend.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "commands/config/userconfig.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/event_check.h"
#include "pmtop/events/pmu/metric_library.h"
#include "pmtop/events/pmu/topdown_nodes.h"
#include "pmtop/sources/fixed/one_task.h"
#include "pmtop/sources/sampler/profile_source.h"
#include "pmtop/sources/tasks/thread_list.h"

/* A side engine's first frame comes soon, and the rest at least this often, whatever -d says. */
#define FIRST_INTERVAL_NS (200 * NS_PER_MS)
#define INTERVAL_MAX_NS NS_PER_S

static unsigned apply(struct tui_backend *backend, const struct tui_orders *wanted)
{
	struct screen_backend *self = (struct screen_backend *)backend;
	struct side_engine *profile = &self->sides[SIDE_PROFILE];
	struct run *run = self->run;
	struct orders orders = run->orders;

	if (wanted->range_start != orders.range_start)
		screen_replay_drop_range(&self->replay);
	orders.range_start = wanted->range_start;
	orders.paused = wanted->paused;
	orders.viewport = wanted->viewport;
	orders.request.focus = wanted->viewport.focus;
	/* While recording, the table goes on counting that task, and shares its counters. */
	orders.request.topdown_pid = run->recorder ? 0 : wanted->viewport.topdown_pid;
	orders_copy(&run->orders, &orders);
	run_update_orders(run);
	if (self->worker)
		worker_order(self->worker, &run->orders);
	if (profile->worker) {
		profile->orders.request.rate_steps = wanted->rate_steps;
		text_copy(profile->orders.request.lines_of, PATH_MAX,
			  wanted->lines_of ? wanted->lines_of : "");
		worker_order(profile->worker, &profile->orders);
	}
	return run->orders.request.generation;
}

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

/* The engine starts once the earlier one has been freed. If this fails, that one goes on. */
static bool start_side(struct tui_backend *backend, enum side side,
		       const struct side_request *request, struct error *error)
{
	static typeof(open_profile) *const openers[SIDE_COUNT] = {
		[SIDE_PROFILE] = open_profile,
		[SIDE_TOPDOWN] = open_topdown,
		[SIDE_THREADS] = open_threads,
	};
	struct screen_backend *self = (struct screen_backend *)backend;
	struct side_engine *engine = &self->sides[side];
	struct orders orders = self->run->orders;
	struct source *source = openers[side](request, self->run, &orders, error);

	if (!source)
		return false;
	orders.settings.interval_ns = MIN(orders.settings.interval_ns, INTERVAL_MAX_NS);
	orders_copy(&engine->orders, &orders);
	/* The earlier one holds counters, or rings that count as locked memory. */
	engine->worker = worker_start(
		engine_new(source,
			   &(struct engine_options){ .first_interval_ns = FIRST_INTERVAL_NS }),
		&engine->orders,
		&(struct worker_options){ self->wake, .owns_engine = true,
					  .earlier = engine->worker });
	frame_unref(backend->sides[side].frame);
	backend->sides[side] = (struct side_result){ 0 };
	return true;
}

void screen_backend_take_sides(struct screen_backend *self)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct worker *worker = self->sides[side].worker;
		struct update update = worker ? worker_take(worker) : (struct update){ 0 };
		struct side_result *result = &self->tui.sides[side];

		table_free(update.table);
		if (update.frame) {
			frame_unref(result->frame);
			result->frame = update.frame;
		}
		if (update.failure.kind)
			result->failure = update.failure;
	}
}

static void stop_side(struct tui_backend *backend, enum side side)
{
	struct worker *worker = ((struct screen_backend *)backend)->sides[side].worker;

	if (worker)
		worker_stop(worker);
}

void screen_backend_try_sets(struct screen_backend *self, struct eventset *const *sets,
			     size_t count)
{
	struct pmus pmus;

	pmus_read(&pmus);
	for (size_t i = 0; i < count; i++)
		if (!event_check_can_count(&pmus, sets[i]))
			setlist_put(&self->tui.uncountable, eventset_ref(sets[i]));
	pmus_free(&pmus);
}

static bool put_set(struct tui_backend *backend, struct eventset *set, const char *metrics,
		    struct error *error)
{
	struct screen_backend *self = (struct screen_backend *)backend;

	if (metrics && !metric_library_add(backend->sets, set, metrics, error))
		return false;
	config_complete_set(self->run->config, set);
	if (!event_check_set(set, error))
		return false;
	screen_backend_try_sets(self, &set, 1);
	setlist_put(backend->sets, eventset_ref(set));
	return true;
}

static struct catalog *catalog(struct tui_backend *backend)
{
	struct screen_backend *self = (struct screen_backend *)backend;

	if (!self->prober)
		self->prober = event_prober_start(self->run->config, self->wake);
	return event_prober_catalog(self->prober, self->run->orders.request.set);
}

static char *save(struct tui_backend *backend, struct error *error)
{
	const struct run *run = ((struct screen_backend *)backend)->run;
	char *path = userconfig_path(run->options);

	if (!path)
		error_fail(error, "Not saved: HOME is not set; start pmtop with --config FILE");
	else if (userconfig_save(run->config, run->options, path, error))
		return path;
	free(path);
	return NULL;
}

static const char *export_profile(const struct profile *profile, size_t event, const char *path,
				  struct error *error)
{
	bool pprof = text_ends(path, ".gz") || text_ends(path, ".pprof") ||
		     text_ends(path, ".prof") || text_ends(path, ".pb");
	const struct format *format = pprof ? &format_pprof : &format_folded;
	struct output output;
	struct error closing;
	struct stat status;

	if (text_equal(path, "-") || !lstat(path, &status)) {
		error_fail(error, "%s exists; choose another name", path);
		return NULL;
	}
	if (!output_open(&output, format, path, false, error))
		return NULL;

	bool written = output_profile(
		&output, profile,
		&(struct function_order){ .column = profile->layout->set->events[event].name },
		error);

	return output_close(&output, written ? error : &closing) && written ? format->name : NULL;
}

static bool is_gone(const struct task *task)
{
	struct proc_stat stat;
	int result = proc_stat(task->pid, task->tid, &stat);

	if (result)
		return result == -ESRCH;
	return stat.start_ns != task->start_ns || proc_stat_has_exited(&stat, false);
}

static bool send_signal(const struct task *task, int number, struct error *error)
{
	if (!number)
		return !is_gone(task);
	return signals_send(task->pid, task->tid, task->start_ns, number, error);
}

void screen_backend_init(struct screen_backend *self, struct run *run, int wake)
{
	*self = (struct screen_backend){ .run = run, .wake = wake };
	self->tui = (struct tui_backend){
		.settings = &run->config->settings,
		.sets = &run->config->sets,
		.output = run->child.pid ? &self->output : NULL,
		.replay = engine_file(run->engine) ? &self->replay.tui : NULL,
		.apply = apply,
		.start_side = start_side,
		.stop_side = stop_side,
		.put_set = put_set,
		.catalog = catalog,
		.topdown_nodes = topdown_nodes_find,
		.save = save,
		.export_profile = export_profile,
		.signal = send_signal,
	};
	if (self->tui.replay)
		screen_replay_init(&self->replay, run, wake);
}

void screen_backend_stop(struct screen_backend *self)
{
	worker_free(self->worker);
	event_prober_stop(self->prober);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		worker_free(self->sides[side].worker);
		orders_free(&self->sides[side].orders);
		frame_unref(self->tui.sides[side].frame);
	}
	setlist_free(&self->tui.uncountable);
	screen_replay_stop(&self->replay);
}
