#include "commands/interactive/host.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "commands/config/userconfig.h"
#include "commands/interactive/host_replay.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/event_check.h"
#include "pmtop/events/pmu/metric_library.h"
#include "pmtop/events/pmu/topdown_nodes.h"
#include "pmtop/sources/fixed/one_task.h"
#include "pmtop/sources/sampler/profile_source.h"
#include "pmtop/sources/tasks/thread_list.h"

static unsigned apply(void *context, const struct viewport *viewport, bool paused)
{
	struct host *self = context;
	struct run *run = self->run;
	struct orders orders = run->orders;

	orders.viewport = *viewport;
	orders.request.focus = viewport->focus;
	/* While recording, the table goes on counting that task, and shares its counters. */
	orders.request.topdown_pid = run->recorder ? 0 : viewport->topdown_pid;
	orders.paused = paused;
	orders_copy(&run->orders, &orders);
	run_update_orders(run);
	if (self->worker)
		worker_order(self->worker, &run->orders);
	return run->orders.request.generation;
}

static bool complete_set(void *context, struct eventset *set, struct error *error)
{
	const struct host *self = context;

	config_complete_set(self->run->config, set);
	return event_check_set(set, error);
}

static bool holds(const struct setlist *list, const struct eventset *set)
{
	return list->count && setlist_choose(list, set->name) == set;
}

static bool was_tried(const struct host *self, const struct eventset *set)
{
	return holds(&self->countable, set) || holds(&self->uncountable, set);
}

/* It tries all the sets at once, so that the PMUs are read once. */
static bool can_count(void *context, struct eventset *set)
{
	struct host *self = context;
	const struct setlist *sets = &self->run->config->sets;
	struct pmus pmus;

	if (was_tried(self, set))
		return holds(&self->countable, set);
	pmus_read(&pmus);
	for (size_t i = 0; i < sets->count; i++)
		if (!was_tried(self, sets->items[i]))
			setlist_put(event_check_can_count(&pmus, sets->items[i])
					    ? &self->countable
					    : &self->uncountable,
				    eventset_ref(sets->items[i]));
	pmus_free(&pmus);
	return holds(&self->countable, set);
}

static bool add_metrics(void *context, struct eventset *set, const char *names, struct error *error)
{
	return metric_library_add(&((struct host *)context)->run->config->sets, set, names, error);
}

static struct catalog *catalog(void *context)
{
	struct host *self = context;

	if (!self->prober)
		self->prober = event_prober_start(self->run->config, self->wake);
	return event_prober_catalog(self->prober, self->run->orders.request.set);
}

static char *save(void *context, struct error *error)
{
	const struct run *run = ((struct host *)context)->run;
	char *path = userconfig_path(run->options);

	if (!path)
		error_fail(error, "Not saved: HOME is not set; start pmtop with --config FILE");
	else if (userconfig_save(run->config, run->options, path, error))
		return path;
	free(path);
	return NULL;
}

/* Loading symbols can take seconds, so a profile has an engine and a worker of its own. */
static void profile_start(void *context, const struct profile_target *target, struct eventset *set,
			  bool off_cpu)
{
	struct host *self = context;
	struct orders orders = self->run->orders;
	struct profiler_options options = {
		.exact_set = set,
		.rate = self->run->options->rate,
		.detail = { .stacks = true, .off_cpu = off_cpu, .lines = !off_cpu }
	};

	orders.request.set = set ? set : orders.request.set;
	side_engine_start(&self->profile, profile_source_new(target, &options), &orders,
			  self->wake);
}

static struct frame *profile_latest(void *context, struct error *error)
{
	return side_engine_latest(&((struct host *)context)->profile, error);
}

static void profile_rate(void *context, bool faster)
{
	struct host *self = context;

	self->profile.orders.request.rate_steps += faster ? 1 : -1;
	worker_order(self->profile.worker, &self->profile.orders);
}

static void profile_lines(void *context, const char *object)
{
	struct host *self = context;

	text_copy(self->profile.orders.request.lines_of, PATH_MAX, object);
	worker_order(self->profile.worker, &self->profile.orders);
}

static const char *profile_export(const struct profile *profile, size_t event, const char *path,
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

static void profile_stop(void *context)
{
	worker_stop(((struct host *)context)->profile.worker);
}

static struct topdown_tree topdown_nodes(void *context)
{
	return topdown_nodes_find(&((struct host *)context)->run->config->sets);
}

static void topdown_count(void *context, struct task *task, struct eventset *set)
{
	struct host *self = context;
	struct orders orders = self->run->orders;

	orders.request.set = set;
	orders.settings.by = BY_PROCESS;
	side_engine_start(&self->topdown, one_task_new(task), &orders, self->wake);
}

static struct frame *topdown_latest(void *context, struct error *error)
{
	return side_engine_latest(&((struct host *)context)->topdown, error);
}

static void topdown_stop(void *context)
{
	worker_stop(((struct host *)context)->topdown.worker);
}

static void threads_start(void *context, struct task *process)
{
	struct host *self = context;
	struct orders orders = { .settings = { .by = BY_THREAD,
					       .interval_ns =
						       self->run->orders.settings.interval_ns } };

	side_engine_start(&self->threads, thread_list_new(process), &orders, self->wake);
}

static struct frame *threads_latest(void *context)
{
	return side_engine_latest(&((struct host *)context)->threads, &(struct error){ 0 });
}

static void threads_stop(void *context)
{
	worker_stop(((struct host *)context)->threads.worker);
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
	return signals_send(task->pid, task->tid, task->start_ns, number, error);
}

static void quit(void *context)
{
	struct host *self = context;
	const struct child *child = &self->run->child;

	self->quit = !child->pid;
	if (child->pid) {
		child_signal(child, self->asked_to_end ? SIGKILL : SIGTERM);
		child_signal(child, SIGCONT);
	}
	self->asked_to_end = true;
}

void host_init(struct host *self, struct run *run, int wake)
{
	*self = (struct host){ .run = run, .wake = wake };
	self->calls = (struct tui_host){
		.context = self,
		.settings = &run->config->settings,
		.sets = &run->config->sets,
		.output = run->child.pid ? &self->output : NULL,
		.apply = apply,
		.complete_set = complete_set,
		.can_count = can_count,
		.add_metrics = add_metrics,
		.catalog = catalog,
		.save = save,
		.profile_start = profile_start,
		.profile_latest = profile_latest,
		.profile_rate = profile_rate,
		.profile_lines = profile_lines,
		.profile_stop = profile_stop,
		.profile_export = profile_export,
		.topdown_nodes = topdown_nodes,
		.topdown_count = topdown_count,
		.topdown_latest = topdown_latest,
		.topdown_stop = topdown_stop,
		.threads_start = threads_start,
		.threads_latest = threads_latest,
		.threads_stop = threads_stop,
		.is_gone = is_gone,
		.signal = send_signal,
		.quit = quit,
	};
	if (run->replay.reader)
		host_replay_init(self);
}

void host_stop(struct host *self)
{
	worker_free(self->worker);
	event_prober_stop(self->prober);
	side_engine_free(&self->profile);
	side_engine_free(&self->topdown);
	side_engine_free(&self->threads);
	setlist_free(&self->countable);
	setlist_free(&self->uncountable);
	host_replay_stop(self);
}
