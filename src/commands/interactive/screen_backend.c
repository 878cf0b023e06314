#include "commands/interactive/screen_backend.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "commands/config/userconfig.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/event_check.h"
#include "pmtop/events/pmu/metric_library.h"
#include "pmtop/events/pmu/topdown_nodes.h"

static unsigned apply(struct tui_backend *backend, const struct tui_orders *wanted)
{
	struct screen_backend *self = (struct screen_backend *)backend;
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
	orders.request.syscalls_of = wanted->extra.syscalls_of;
	orders_copy(&run->orders, &orders);
	run_update_orders(run);
	if (!backend->replay) {
		run->orders.request.syscalls |= wanted->extra.syscalls;
		run->orders.request.all_details |= wanted->extra.all_details;
	}
	if (self->worker)
		worker_order(self->worker, &run->orders);
	side_engines_apply(&self->sides, wanted);
	return run->orders.request.generation;
}

static bool start_side(struct tui_backend *backend, enum side side,
		       const struct side_request *request, struct error *error)
{
	return side_engines_start(&((struct screen_backend *)backend)->sides, side, request, error);
}

static void stop_side(struct tui_backend *backend, enum side side)
{
	side_engines_stop(&((struct screen_backend *)backend)->sides, side);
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

static const struct format *format_of(const char *path)
{
	return text_ends(path, ".gz") || text_ends(path, ".pprof") || text_ends(path, ".prof") ||
			       text_ends(path, ".pb")
		       ? &format_pprof
		       : &format_folded;
}

static const char *export_format(const char *path, struct error *error)
{
	struct stat status;

	if (!text_equal(path, "-") && lstat(path, &status))
		return format_of(path)->name;
	error_fail(error, "%s exists; choose another name", path);
	return NULL;
}

static bool export_profile(const struct profile *profile, size_t event, uint64_t start_ns,
			   const char *path, struct error *error)
{
	struct profile_print print = { .order.column = profile->layout->set->events[event].name,
				       .start_ns = start_ns };
	struct output output;
	struct error closing;

	if (!output_open(&output, format_of(path), path, false, error))
		return false;

	bool written = output_profile(&output, profile, &print, error);

	return output_close(&output, written ? error : &closing) && written;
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
		.no_inline = run->options->no_inline,
		.apply = apply,
		.start_side = start_side,
		.stop_side = stop_side,
		.put_set = put_set,
		.catalog = catalog,
		.topdown_nodes = topdown_nodes_find,
		.save = save,
		.export_format = export_format,
		.export_profile = export_profile,
		.signal = send_signal,
	};
	self->sides = (struct side_engines){ .run = run, .wake = wake, .results = self->tui.sides };
	if (self->tui.replay)
		screen_replay_init(&self->replay, run, wake);
}

void screen_backend_stop(struct screen_backend *self)
{
	worker_free(self->worker);
	event_prober_stop(self->prober);
	side_engines_free(&self->sides);
	setlist_free(&self->tui.uncountable);
	screen_replay_stop(&self->replay);
}
